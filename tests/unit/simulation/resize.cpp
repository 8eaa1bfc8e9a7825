// Two agents of one shared volume, made of the real policy, tracker and decision, with lagging claims and samples.

#include <fmt/core.h>

#include <array>

#include "agent/rules/tracker.h"
#include "tests/unit/simulation/dice.h"
#include "tests/unit/simulation/simulation.h"

namespace ballast::simulation {
namespace {

struct Claim {
  resize::ClaimState state{.bound = true, .request = GiB(4), .capacity = GiB(4)};
  kube::Labels annotations;
};

struct Agent {
  std::optional<resize::Tracker> tracker{10min};
  std::size_t seen = 0;
  std::optional<resize::Sample> sample;
};

}  // namespace

void SimulateResize(std::uint64_t seed, Sabotage sabotage, Coverage& coverage) {
  Dice dice(seed);
  const Bytes limit = MiB(static_cast<std::int64_t>(5000 + dice.Below(20'000)));
  const resize::StorageClass storage_class{"any", {{resize::kEnabledKey, "true"}}, true};
  std::vector<Claim> history(1);
  history[0].annotations = {{resize::kLimitKey, std::to_string(limit.count)},
                            {resize::kIncreaseKey, dice.OneIn(2) ? "30%" : "1Gi"},
                            {resize::kLeadTimeKey, dice.OneIn(2) ? "1m" : ""}};
  const auto next = [&]() -> Claim& { return history.emplace_back(Claim(history.back())); };
  Bytes filesystem = GiB(4);
  Bytes used;
  Duration elapsed{};
  std::array<Agent, 2> agents;

  for (int step = 0; step < 300; ++step) {
    const resize::Moment now{MonoTime(1h) + (elapsed += 200ms), WallTime(500'000h) + elapsed};
    const resize::ClaimState claim = history.back().state;
    Agent& agent = dice.Pick(agents);
    const std::size_t roll = dice.Below(40);
    if (roll < 8) {
      used = std::min(filesystem, Bytes{used.count + MiB(static_cast<std::int64_t>(dice.Below(1000))).count});
    } else if (roll < 16) {
      agent.sample = {{filesystem, {filesystem.count - used.count}, used}, now.mono};
    } else if (roll < 20) {
      agent.seen += dice.Below(history.size() - agent.seen);
    } else if (roll < 22) {
      filesystem = claim.request;
    } else if (roll < 25 && claim.capacity < filesystem) {
      next().state.capacity = filesystem;
    } else if (roll == 25) {
      agent.tracker.emplace(10min);
      agent.sample.reset();
      agent.seen = history.size() - 1;
    } else if (roll == 26 && dice.OneIn(4)) {
      next().state.request.count += GiB(6).count;  // by hand, and maybe past the limit
    } else if (roll > 26) {
      const Claim& seen = history[agent.seen];
      const resize::Policy policy = resize::ReadPolicy(seen.annotations, &storage_class, false);
      const resize::Decision decision =
          resize::Decide(seen.state, policy, agent.tracker->Observe(seen.state, policy, agent.sample, now));
      if (decision.state != resize::State::kResize ||
          (agent.seen + 1 != history.size() && sabotage != Sabotage::kNoCompareAndSwap))
        continue;
      if (decision.request <= claim.request || decision.request > limit || claim.Expanding()) {
        throw Violation(
            fmt::format("a request of {} was followed by one of {}, with a capacity of {} and a limit of {}",
                        claim.request.count, decision.request.count, claim.capacity.count, limit.count));
      }
      Claim& written = next();
      written.state.request = decision.request;
      written.annotations.Set(resize::kPreviousCapacityKey, std::to_string(agent.sample->usage.capacity.count));
      written.annotations.Set(resize::kLastResizeKey, FormatTime(now.wall));
      ++coverage.resizes;
    }
  }
}

}  // namespace ballast::simulation
