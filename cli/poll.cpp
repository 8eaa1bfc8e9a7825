#include "cli/poll.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/base/clock.h"

namespace ballast::cli {

Result<Obstacles> Poll(Session& session, Duration timeout,
                       const std::function<Result<Obstacles>(const ClusterView&)>& look) {
  constexpr Duration kShortestPause = 500ms;
  // Each look lists the whole cluster, so most of the time must go to pauses.
  constexpr int kPausesPerRead = 3;
  constexpr Duration kLongestPause = 30s;
  std::optional<MonoTime> deadline;
  std::string last_said;
  while (true) {
    const ClusterView cluster = session.View();
    const MonoTime start = MonoNow();
    // The time to sign in does not count.
    if (!deadline) deadline = start + timeout;
    Result<Obstacles> obstacles = Error();
    try {
      obstacles = look(cluster);
    } catch (const std::runtime_error& failure) {
      obstacles = Error{failure.what()}.Within("the cluster cannot be read");
    }
    if (!obstacles && obstacles.error().kind == Error::Kind::kDeclined) return obstacles;
    if (!obstacles) obstacles = Obstacles{obstacles.error().message};
    const MonoTime now = MonoNow();
    if (obstacles->empty() || now >= *deadline) return obstacles;
    std::string line = obstacles->front();
    if (obstacles->size() > 1) line += fmt::format(" (and {} more)", obstacles->size() - 1);
    if (line != last_said) session.Note(line, "Waiting");
    last_said = std::move(line);
    const auto pause = std::clamp<MonoTime::duration>((now - start) * kPausesPerRead, kShortestPause, kLongestPause);
    SleepFor(std::chrono::ceil<Duration>(std::min(pause, *deadline - now)), {});
  }
}

}  // namespace ballast::cli
