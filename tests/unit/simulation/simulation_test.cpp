#include "tests/unit/simulation/simulation.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/lab/service.h"
#include "tests/unit/simulation/batch.h"

namespace ballast::simulation {
namespace {

using Simulate = void (*)(std::uint64_t, Sabotage, Coverage&);

constexpr std::string_view kQuorumLost = "are needed";

// Empty if the seed passes.
std::string ViolationOf(Simulate simulate, std::int64_t seed, Sabotage sabotage, Coverage& coverage) {
  try {
    simulate(seed, sabotage, coverage);
    return "";
  } catch (const Violation& violation) {
    return fmt::format("{}; replay with BALLAST_SEED={} BALLAST_SEEDS=1 BALLAST_TRACE=1", violation.what(), seed);
  }
}

// Whether some seed shows that harm with the sabotage, and none without. Other seeds may show other harm.
testing::AssertionResult Notices(Sabotage sabotage, std::string_view harm, Simulate simulate = SimulateQuorum) {
  Coverage unused;
  for (std::int64_t seed = 1; seed <= 2000; ++seed) {
    const std::string violation = ViolationOf(simulate, seed, sabotage, unused);
    if (violation.find(harm) == std::string::npos) continue;
    if (!ViolationOf(simulate, seed, Sabotage::kNone, unused).empty()) continue;
    fmt::print("seed {}: {}\n", seed, violation.substr(0, violation.find(';')));
    if (ViolationOf(simulate, seed, sabotage, unused) != violation)
      return testing::AssertionFailure() << "the seed does not replay";
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "no seed shows it";
}

TEST(Simulation, NoInterleavingBreaksAnInvariant) {
  const std::int64_t seeds = lab::Setting("BALLAST_SEEDS", 500);
  const std::int64_t first = lab::Setting("BALLAST_SEED", 1);
  Coverage seen;
  int failures = 0;
  for (std::int64_t seed = first; seed < first + seeds; ++seed) {
    for (const Simulate simulate : {SimulateQuorum, SimulateResize}) {
      const std::string violation = ViolationOf(simulate, seed, Sabotage::kNone, seen);
      if (violation.empty()) continue;
      ADD_FAILURE() << violation;
      ASSERT_LT(++failures, 20) << "the other seeds were not tried";
    }
  }
  fmt::print("{} seeds:\n", seeds);
  for (const auto& [name, count] : seen.Named()) {
    fmt::print("{:>10} {}\n", count, name);
    EXPECT_GE(count, seeds / 20) << name;
  }
}

TEST(Simulation, NoOperationCostsAQuorumOverlapsOrGoesOnForEver) {
  const std::int64_t seeds = std::max<std::int64_t>(1, lab::Setting("BALLAST_SEEDS", 500) / 5);
  const std::int64_t first = lab::Setting("BALLAST_SEED", 1);
  Coverage seen;
  for (std::int64_t seed = first; seed < first + seeds; ++seed)
    ASSERT_EQ(ViolationOf(SimulateOperations, seed, Sabotage::kNone, seen), "");
  const auto [moves, steps, handovers, failures] = seen.operations;
  fmt::print("{} seeds: {} moves, {} steps of rollouts, {} switchovers for those, {} operations that failed\n", seeds,
             moves, steps, handovers, failures);
  for (const std::int64_t count : {moves, steps, handovers, failures, seen.deletes.approved, seen.refusals})
    EXPECT_GE(count, seeds / 10);
}

TEST(Simulation, NoticesOperationsWithoutACompareAndSwap) {
  EXPECT_TRUE(Notices(Sabotage::kNoCompareAndSwap, "two operations overlap", SimulateOperations));
}

TEST(Simulation, NoticesOperationsWithoutHolds) {
  EXPECT_TRUE(Notices(Sabotage::kOperationsHoldNothing, kQuorumLost, SimulateOperations));
}

TEST(Simulation, NoApprovalBreaksAnApplicationAndThePluginAgrees) {
  const std::int64_t seeds = lab::Setting("BALLAST_SEEDS", 500);
  const std::int64_t first = lab::Setting("BALLAST_SEED", 1);
  Coverage seen;
  for (std::int64_t seed = first; seed < first + seeds; ++seed)
    ASSERT_EQ(ViolationOf(SimulateApplications, seed, Sabotage::kNone, seen), "");
  const auto [approved, adopted, unreachable, refused] = seen.applications;
  fmt::print(
      "{} seeds: {} approvals, {} adoptions in an outage, {} decisions on a member out of reach; refusals: {} "
      "objections, {} shards, {} successors, {} quorums\n",
      seeds, approved, adopted, unreachable, refused[0], refused[1], refused[2], refused[3]);
  for (const std::int64_t count : {approved, adopted, unreachable, std::ranges::min(refused)})
    EXPECT_GE(count, seeds / 20);
}

TEST(Simulation, NoticesAnswersThatAreNotBelievedInAnOutage) {
  EXPECT_TRUE(Notices(Sabotage::kTrustWaitsForHealth, "without its quorum", SimulateApplications));
}

TEST(Simulation, NoticesAnObjectionThatASidecarSilences) {
  EXPECT_TRUE(Notices(Sabotage::kObjectionNeedsReady, "a member that objects", SimulateApplications));
}

TEST(Simulation, NoticesSilenceTakenForFailure) {
  EXPECT_TRUE(Notices(Sabotage::kSilenceIsDown, "without its quorum", SimulateApplications));
}

TEST(Simulation, NoticesScaleDownsThatKeepOnlyTheQuorum) {
  EXPECT_TRUE(Notices(Sabotage::kScaleDownsKeepOnlyQuorum, "without a shard", SimulateApplications));
  EXPECT_TRUE(Notices(Sabotage::kScaleDownsKeepOnlyQuorum, "without a successor", SimulateApplications));
}

// Few seeds have this order of events, so it is played out after each call in turn.
TEST(Simulation, AHoldThatLapsesDuringTheReadsStillCounts) {
  for (int seed = 0; seed < 48; ++seed) {
    Coverage unused;
    Trial trial{Dice(seed), Sabotage::kNone, unused};
    trial.scenario.late_group = true;
    trial.scenario.overlap = trial.scenario.class_edits = false;
    World world(trial);
    world.MakeGroup();
    Replica replica(trial, world);
    const auto evict = [&](int ordinal, const std::function<void(int)>& before_call) {
      Batch batch(trial, world, replica, {{{Petition::Kind::kEviction, {{kNamespace, MemberName(ordinal)}}}}});
      int call = 0;
      do before_call(call++);
      while (!batch.Advance());
      return batch.Petitions().front().Granted();
    };
    const int spare = world.Now().desired / 2;
    for (int ordinal = 0; ordinal < spare; ++ordinal) ASSERT_TRUE(evict(ordinal, [](int) {}));
    EXPECT_FALSE(evict(spare, [&](int call) {
      if (call != seed % 6) return;
      ASSERT_EQ(std::ssize(replica.HoldsInForce(*world.Group())), spare);
      for (int ordinal = 0; ordinal < spare; ++ordinal) world.Delete(MemberName(ordinal), true);
      world.Pass(api::kHoldLifetime);
    })) << seed;
  }
}

TEST(Simulation, NoticesAMissingCompareAndSwap) {
  EXPECT_TRUE(Notices(Sabotage::kNoCompareAndSwap, kQuorumLost));
  EXPECT_TRUE(Notices(Sabotage::kNoCompareAndSwap, "was followed by", SimulateResize));
}

TEST(Simulation, NoticesCachedReads) { EXPECT_TRUE(Notices(Sabotage::kCachedReads, kQuorumLost)); }

TEST(Simulation, NoticesHoldsThatNeverExpire) { EXPECT_TRUE(Notices(Sabotage::kHoldsNeverExpire, "did not finish")); }

TEST(Simulation, NoticesAFilterThatForgetsItsOffers) {
  EXPECT_TRUE(Notices(Sabotage::kNoOffers, "voters in the zone"));
}

TEST(Simulation, NoticesForeignPodsThatCountAsVoters) { EXPECT_TRUE(Notices(Sabotage::kNoOwnership, kQuorumLost)); }

TEST(Simulation, NoticesAQuorumThatShrinksWithTheMemberList) {
  EXPECT_TRUE(Notices(Sabotage::kNoDesiredSize, kQuorumLost));
}

TEST(Simulation, NoticesClassesAndGroupsFromAStaleCache) {
  EXPECT_TRUE(Notices(Sabotage::kCachedClasses, kQuorumLost));
  EXPECT_TRUE(Notices(Sabotage::kCachedGroups, kQuorumLost));
}

TEST(Simulation, NoticesACrashedSidecarTakenForAStoppedMember) {
  EXPECT_TRUE(Notices(Sabotage::kAnyContainerStops, kQuorumLost));
}

TEST(Simulation, NoticesARefusalThatLeavesAHold) { EXPECT_TRUE(Notices(Sabotage::kGroupsJudgedApart, "left a hold")); }

TEST(Simulation, NoticesDeletesThatDoNotShareHoldsWithEvictions) {
  EXPECT_TRUE(Notices(Sabotage::kDeletesHeldApart, kQuorumLost));
}

TEST(Simulation, NoticesScaleDownsThatDoNotShareHoldsWithEvictions) {
  EXPECT_TRUE(Notices(Sabotage::kScaleDownsHeldApart, kQuorumLost));
}

}  // namespace
}  // namespace ballast::simulation
