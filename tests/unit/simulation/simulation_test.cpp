#include "tests/unit/simulation/simulation.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/lab/service.h"
#include "tests/unit/simulation/world.h"

namespace ballast::simulation {
namespace {

using testing::HasSubstr;
using Simulate = void (*)(std::uint64_t, Sabotage, Coverage&);

// Empty if every seed passes.
std::string FirstViolation(Simulate simulate, std::int64_t first, std::int64_t count, Sabotage sabotage,
                           Coverage& coverage) {
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    try {
      simulate(seed, sabotage, coverage);
    } catch (const Violation& violation) {
      return fmt::format("{}; replay with BALLAST_SEED={} BALLAST_SEEDS=1", violation.what(), seed);
    }
  }
  return "";
}

std::string Without(Sabotage sabotage, Simulate simulate = SimulateQuorum) {
  Coverage coverage;
  std::string violation = FirstViolation(simulate, 1, 2000, sabotage, coverage);
  fmt::print("{}\n", violation);
  return violation;
}

TEST(Simulation, NoInterleavingBreaksAnInvariant) {
  const std::int64_t seeds = lab::Setting("BALLAST_SEEDS", 3000);
  Coverage seen;
  for (const Simulate simulate : {SimulateQuorum, SimulateResize}) {
    EXPECT_EQ(FirstViolation(simulate, lab::Setting("BALLAST_SEED", 1), seeds, Sabotage::kNone, seen), "");
  }
  fmt::print("{} seeds: {} bindings, {} disruptions, {} refusals, {} conflicts, {} switchovers, {} resizes\n", seeds,
             seen.bindings, seen.disruptions, seen.refusals, seen.conflicts, seen.switchovers, seen.resizes);
  EXPECT_THAT(
      (std::array{seen.bindings, seen.disruptions, seen.refusals, seen.conflicts, seen.switchovers, seen.resizes}),
      testing::Each(testing::Ge(seeds / 20)));
}

TEST(Simulation, AFailingSeedReplays) { EXPECT_EQ(Without(Sabotage::kCachedReads), Without(Sabotage::kCachedReads)); }

TEST(Simulation, NoticesAMissingCompareAndSwap) {
  EXPECT_THAT(Without(Sabotage::kNoCompareAndSwap), HasSubstr("disrupt"));
  EXPECT_THAT(Without(Sabotage::kNoCompareAndSwap, SimulateResize), HasSubstr("was followed by"));
}

TEST(Simulation, NoticesCachedReads) { EXPECT_THAT(Without(Sabotage::kCachedReads), HasSubstr("disrupt")); }

TEST(Simulation, NoticesHoldsThatNeverExpire) {
  EXPECT_THAT(Without(Sabotage::kHoldsNeverExpire), HasSubstr("did not finish"));
}

TEST(Simulation, NoticesAFilterThatForgetsItsOffers) {
  EXPECT_THAT(Without(Sabotage::kNoOffers), HasSubstr("voters in the zone"));
}

}  // namespace
}  // namespace ballast::simulation
