#include <stdexcept>

#include "cli/commands.h"
#include "common/base/clock.h"

namespace ballast::cli {
namespace {

constexpr Duration kShortestPause = 500ms;
// Each look lists the whole cluster, so most of the time must go to pauses.
constexpr int kPausesPerRead = 3;

}  // namespace

Result<WaitReport> Wait(const std::function<Result<WaitReport>()>& look, Duration timeout,
                        const std::function<void(const WaitReport&)>& on_change) {
  const MonoTime deadline = MonoNow() + timeout;
  std::optional<WaitReport> last;
  while (true) {
    const MonoTime start = MonoNow();
    Result<WaitReport> report = Error();
    try {
      report = look();
    } catch (const std::runtime_error& failure) {
      // The API server may be among what is being upgraded. But a first look that fails is more likely a mistake.
      if (!last) throw;
      report = WaitReport{last->nodes, {std::string("the cluster cannot be read: ") + failure.what()}};
    }
    const MonoTime now = MonoNow();
    if (!report || report->obstacles.empty() || now >= deadline) return report;
    if (!last || last->obstacles != report->obstacles) on_change(*report);
    last = *std::move(report);
    const auto pause = std::max<MonoTime::duration>(kShortestPause, (now - start) * kPausesPerRead);
    SleepFor(std::chrono::ceil<Duration>(std::min(pause, deadline - now)), {});
  }
}

}  // namespace ballast::cli
