#pragma once

#include <cstdint>
#include <string>

namespace ballast::simulation {

// A safeguard to take out, to show that the simulation notices.
enum class Sabotage { kNone, kNoCompareAndSwap, kCachedReads, kHoldsNeverExpire, kNoOffers };

// What a run got round to, so that a simulation in which nothing happens cannot pass.
struct Coverage {
  std::int64_t bindings = 0;
  std::int64_t disruptions = 0;
  std::int64_t refusals = 0;
  std::int64_t conflicts = 0;
  std::int64_t switchovers = 0;
  std::int64_t resizes = 0;
};

// Each throws a Violation when an invariant breaks. The same seed gives the same run.
void SimulateQuorum(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);
void SimulateResize(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);

}  // namespace ballast::simulation
