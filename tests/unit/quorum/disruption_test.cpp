#include "common/rules/quorum/disruption.h"

#include <gmock/gmock.h>

#include "common/gate/hold_clock.h"
#include "common/rules/quorum/budgets.h"
#include "common/rules/quorum/holds.h"
#include "common/rules/quorum/preemption.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::rules {
namespace {

using testing::ElementsAre;

Group Of(const std::vector<Health>& states) {
  Group group = MakeGroup(static_cast<int>(states.size()), {});
  for (const Health health : states)
    group.members.push_back(MakeMember("db-" + std::to_string(group.members.size()), health));
  return group;
}

// Every group of up to five members in three states, for each minHealthy and maxUnavailable.
TEST(DisruptionProperty, ApprovingUntilRefusedTakesExactlyWhatTheGroupCanSpare) {
  constexpr std::array kStates{Health::kHealthy, Health::kNotReady, Health::kAbsent};
  for (int size = 2, layouts = 9; size <= 5; ++size, layouts *= 3) {
    for (int layout = 0; layout < layouts; ++layout) {
      std::vector<Health> states;
      for (int i = 0, rest = layout; i < size; ++i, rest /= 3) states.push_back(kStates.at(rest % 3));
      const auto healthy = static_cast<int>(std::ranges::count(states, Health::kHealthy));
      for (int needed = 1; needed <= size; ++needed) {
        for (int most = 0; most <= size; ++most) {
          Group group = Of(states);
          group.min_healthy.count = needed;
          group.quorum.max_unavailable = most;
          const int promised = Margin(group).MayGo();
          int gone = 0;
          for (const Member& member : group.members) {
            if (!member.Healthy() || MayDisrupt(group, member)) continue;
            SetHold(group.holds, {member.name});
            ++gone;
          }
          int spare = 0;
          while (healthy - spare - 1 >= needed && size - (healthy - spare - 1) <= most) ++spare;
          ASSERT_EQ(gone, spare) << size << " " << layout << " " << needed << " " << most;
          ASSERT_EQ(promised, spare);
        }
      }
    }
  }
}

TEST(Wording, AnEtcdThatWasScaledDownIsToldToForgetTheMembersThatAreGone) {
  Group group = Of({Health::kHealthy, Health::kHealthy, Health::kHealthy});
  group.actual_voters = 5;
  group.probe = {ProbeState::Kind::kAnswered, "etcd"};
  const std::string message = MayDisrupt(group, group.members[0]).value().message;
  EXPECT_TRUE(message.ends_with("etcdctl member remove")) << message;
}

// A ZooKeeper that grows from three to five.
TEST(StaticMemberList, TheOldVotersMayRestartWhileTheNewMembersWaitForThat) {
  Group group = Of({Health::kHealthy, Health::kHealthy, Health::kHealthy, Health::kUnhealthy, Health::kUnhealthy});
  group.actual_voters = 3;
  kube::StatefulSet set;
  set.update_revision = "five";
  for (Member& member : group.members) {
    member.votes = member.Healthy();
    member.joining = !member.votes;
    kube::Pod pod = *member.pod;
    pod.ready = true;
    pod.labels.Set("controller-revision-hash", member.votes ? "three" : "five");
    member.pod = std::make_shared<const kube::Pod>(std::move(pod));
    member.stateful_set = std::make_shared<const kube::StatefulSet>(set);
  }
  EXPECT_EQ(Margin(group).MayGo(), 0) << "a learner may get its vote at any moment";
  group.static_members = true;
  EXPECT_EQ(Margin(group).MayGo(), 1);
}

TEST(BudgetObjection, MirrorsTheApiServer) {
  kube::Pod pod{{.labels = {{"app", "db"}}}};
  pod.phase = kube::Pod::Phase::kRunning;
  pod.ready = true;
  kube::Budget budget{{.name = "pdb"}, kube::LabelSelector(), true, 0, 2, 2};
  const auto refuses = [&](int copies = 1) {
    return BudgetObjection(pod, std::vector(copies, std::make_shared<const kube::Budget>(budget))).has_value();
  };
  EXPECT_TRUE(refuses());
  pod.ready = false;
  EXPECT_FALSE(refuses());
  budget.current_healthy = 1;
  EXPECT_TRUE(refuses());
  budget.always_allows_unhealthy = true;
  EXPECT_FALSE(refuses());
  EXPECT_TRUE(refuses(2));
}

TEST(RankOptions, FollowsTheSchedulerAndOfEqualsSparesMembers) {
  const auto option = [](const std::string& node, std::int32_t priority, bool member, int violations = 0) {
    kube::Pod victim;
    victim.priority = priority;
    return PreemptionOption{node, {std::make_shared<const kube::Pod>(victim)}, violations, member};
  };
  EXPECT_THAT(
      RankOptions({option("a", 0, false, 1), option("b", 5, true), option("c", 5, false), option("d", 1, true)}),
      ElementsAre(3, 2, 1, 0));
}

// The simulation's seed 905.
TEST(SetHold, ARenewalAtTheSameInstantIsStillAChange) {
  const std::vector<api::Hold> before{{"db-0"}};
  std::vector<api::Hold> after = before;
  SetHold(after, before[0]);
  EXPECT_EQ(after.size(), 1);
  EXPECT_NE(after, before);
}

TEST(HoldClock, TimesAHoldFromFirstSightWhateverTimeIsWrittenInIt) {
  gate::HoldClock clock(40s);
  const MonoTime start = MonoTime() + 1h;
  const std::vector<api::Hold> holds{{.uid = "past", .expires = WallTime()},
                                     {.uid = "future", .expires = WallTime::max()}};
  EXPECT_EQ(clock.InForce(holds, start).size(), 2);
  EXPECT_EQ(clock.InForce(holds, start + 39s).size(), 2);
  EXPECT_EQ(clock.InForce(holds, start + 40s).size(), 0);
  EXPECT_EQ(clock.InForce({{.uid = "past", .expires = WallTime() + 1s}}, start + 40s).size(), 1)
      << "a renewal starts afresh";
}

}  // namespace
}  // namespace ballast::rules
