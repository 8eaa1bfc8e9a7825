#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "common/rules/operations/plan.h"
#include "common/rules/primary/scores.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::rules {
namespace {

using Phase = api::Intent::Phase;
using testing::ElementsAre;
using enum Stage;

kube::NodeSelectorTerm InZone(const std::string& zone) {
  return {{{std::string(kube::kZoneLabel), kube::Requirement::Operator::kIn, {zone}}}};
}

// db-0 on a1 is the primary and belongs in zone b, where db-1 and db-2 are.
class SwitchoverTest : public testing::Test {
 protected:
  SwitchoverTest() {
    policy.affinity.required.terms = {InZone("b")};
    for (NodeId i = 0; i < 3; ++i) {
      group.members.push_back(MakeMember("db-" + std::to_string(i), Health::kHealthy, topology.Nodes()[i]));
      group.members.back().lag = Lag();
    }
    group.scheduling_class = scheduling_class;
    Lead(0);
  }

  void Lead(int index) {
    for (int i = 0; i < 3; ++i) group.members[i].primary = i == index;
  }

  Stage Plan(Duration later = 0s) {
    Step(later);
    return step.primary.value().stage;
  }

  void Start() {
    Plan();
    ASSERT_EQ(Plan(10min), kSwitchingOver);
  }
  void Reply(const SwitchoverReply& reply) {
    group.switchover = AfterRequest(planned_on, group.switchover, reply, now);
  }

  std::string Chosen() {
    group.switchover = {};
    Start();
    return group.switchover.intent.value().to;
  }

  void EditNode(int index, bool kube::Node::* state, bool value = true) {
    auto node = std::make_shared<kube::Node>(*group.members[index].node);
    (*node).*state = value;
    group.members[index].node = node;
  }
  // As the eviction webhook leaves a group that has no class.
  void DrainThePrimary() {
    group.scheduling_class = nullptr;
    EditNode(0, &kube::Node::draining);
    ASSERT_TRUE(IsToBeRequested(group, group.members[0], now));
    group.switchover.drain = {"db-0", now};
  }
  Act Step(Duration later = 0s) {
    now += later;
    planned_on = group;
    step = PlanOperations(group, context);
    group.switchover = step.switchover;
    return step.act;
  }

  void EditPod(int index, const std::function<void(kube::Pod&)>& edit) {
    auto pod = std::make_shared<kube::Pod>(*group.members[index].pod);
    edit(*pod);
    group.members[index].pod = pod;
  }

  // For one member of a group that is not placed yet, on a1, b1, b2 and c1.
  std::vector<int> Scores(int index, const PrimaryCounts& primaries = {}) const {
    const std::vector<NodeId> all{0, 1, 2, 3};
    return Score(Placement(topology, group, group.members[index], AffinityByName), all, primaries);
  }
  void Unplace() {
    for (Member& member : group.members) member = MakeMember(member.name, Health::kUnscheduled);
    group.members[0].likely_primary = true;
  }

  const Topology topology = MakeTopology({"a1", "b1", "b2", "c1"});
  std::shared_ptr<api::SchedulingClass> scheduling_class = std::make_shared<api::SchedulingClass>();
  api::PrimaryPolicy& policy = scheduling_class->primary.emplace(api::PrimaryPolicy{.switchover = {.enabled = true}});
  Group group = MakeGroup(3, {});
  Group planned_on;
  OperationContext context{.topology = topology,
                           .now = WallTime() + 1000h,
                           .volumes = AffinityByName,
                           .cannot_grow = [](const std::string&) { return false; },
                           .lag_measured = true};
  WallTime& now = context.now;
  OperationPlan step;
};

TEST_F(SwitchoverTest, TheWindowRestartsWithEachNewPrimary) {
  policy.affinity.required.terms = {InZone("a")};
  Lead(1);
  EXPECT_EQ(Plan(), kObservationWindow);
  Lead(2);
  EXPECT_EQ(Plan(59s), kObservationWindow);
  EXPECT_EQ(step.primary->look_again, 60s);
  EXPECT_EQ(Plan(60s), kSwitchingOver);
  EXPECT_EQ(step.act, Act::kPromote);
}

TEST_F(SwitchoverTest, CandidatesRankByPreferencePrimariesLagAgeAndName) {
  EXPECT_EQ(Chosen(), "db-1");
  EditPod(1, [&](kube::Pod& pod) { pod.ready_since = now; });
  EXPECT_EQ(Chosen(), "db-2");
  group.members[2].lag = {MiB(2)};
  EXPECT_EQ(Chosen(), "db-1");
  policy.spread_by = kube::kHostnameLabel;
  context.primaries = {{"b1", 1}};
  EXPECT_EQ(Chosen(), "db-2");
  policy.affinity.preferred = {{1, {{{std::string(kube::kHostnameLabel), kube::Requirement::Operator::kIn, {"b1"}}}}}};
  EXPECT_EQ(Chosen(), "db-1");
}

TEST_F(SwitchoverTest, RefusalsBackOffUpToTheCooldownAndAlternateCandidates) {
  Start();
  std::vector<std::int64_t> pauses;
  for (int i = 0; i < 7; ++i) {
    EXPECT_EQ(group.switchover.intent.value().to, i % 2 == 0 ? "db-1" : "db-2");
    Reply({SwitchoverReply::Kind::kRefused, "no"});
    ASSERT_EQ(Plan(), kBackingOff);
    pauses.push_back(step.primary->look_again.value() / 1s);
    ASSERT_EQ(Plan(*step.primary->look_again), kSwitchingOver);
  }
  EXPECT_THAT(pauses, ElementsAre(10, 20, 40, 80, 160, 300, 300));
}

TEST_F(SwitchoverTest, SuccessIsTheRoleOnTheTargetAndNotTheReply) {
  Start();
  Reply({});
  EXPECT_EQ(Plan(1s), kSwitchingOver);
  EXPECT_EQ(step.act, Act::kNothing);
  Lead(2);
  Plan(1s);
  EXPECT_EQ(group.switchover.last_attempt.value().result, api::SwitchoverResult::kOvertaken);
}

TEST_F(SwitchoverTest, AnIntentWhoseWriterDiedIsResumedOnlyWhileNothingHasMoved) {
  Start();
  Plan(1s);
  EXPECT_EQ(step.act, Act::kPromote);
  Reply({SwitchoverReply::Kind::kRefused, "leader name does not match"});
  EXPECT_EQ(group.switchover.intent.value().phase, Phase::kRequested);

  group.switchover.intent->phase = Phase::kRequesting;
  group.members[0].MarkUnhealthy("is stopping");
  EXPECT_EQ(Plan(1s), kSwitchingOver);
  EXPECT_EQ(step.act, Act::kNothing);
  EXPECT_EQ(Plan(2min), kStuck);
}

TEST_F(SwitchoverTest, LagIsMeasuredOnlyOnceNothingElseStandsInTheWay) {
  context.lag_measured = false;
  EXPECT_EQ(Plan(), kObservationWindow);
  now += 10min;
  EXPECT_EQ(PlanOperations(group, context).act, Act::kMeasureLag);
}

TEST_F(SwitchoverTest, AnIntentThatCannotBeAbortedIsGivenUpInTimeAndStillShowsAsStuck) {
  Start();
  group.handover.promoting = "db-1";
  EXPECT_EQ(Plan(policy.switchover.timeout), kStuck);
  EXPECT_EQ(Plan(kStuckTime - 1s), kStuck);
  EXPECT_TRUE(group.switchover.intent);
  EXPECT_TRUE(step.requeue_after);
  EXPECT_EQ(Plan(1s), kStuck);
  EXPECT_FALSE(group.switchover.intent);
  EXPECT_EQ(group.switchover.last_attempt.value().result, api::SwitchoverResult::kTimedOut);
  EXPECT_EQ(Plan(1h), kStuck);
  EXPECT_EQ(step.act, Act::kNothing);
  Lead(1);
  group.handover.promoting = "";
  EXPECT_EQ(Plan(), kPlaced);
}

TEST_F(SwitchoverTest, ANewLeaderTriesToAbortBeforeItGivesUp) {
  Start();
  group.handover = {.promoting = "db-1", .abortable = true};
  EXPECT_EQ(Plan(24h), kStuck);
  EXPECT_EQ(step.act, Act::kWithdraw);
  group.handover.promoting = "";
  Plan();
  EXPECT_EQ(group.switchover.last_attempt.value().result, api::SwitchoverResult::kAborted);
}

TEST_F(SwitchoverTest, EveryIntentEndsWhateverTheGroupShows) {
  Start();
  const Group started = group;
  const std::array<Problem, 4> requests{std::nullopt, "", "db-1", "db-2"};
  for (const Phase phase : {Phase::kRequesting, Phase::kRequested, Phase::kAborting, Phase::kStuck}) {
    for (const Problem& request : requests) {
      for (const int leader : {-1, 0, 2}) {
        for (unsigned flags = 0; flags < 32; ++flags) {
          const std::bitset<5> is(flags);
          group = started;
          group.switchover.intent->phase = phase;
          group.handover = {.promoting = request, .abortable = is[0], .leftover = is[1]};
          if (is[2]) group.members[0].MarkUnhealthy("is stopping");
          if (is[3]) group.unusable = Refusal{Reason::kClassUnusable, "broken"};
          if (is[4]) group.paused_by = "ReplicaGroup db";
          Lead(leader);
          now = started.switchover.intent->deadline;
          Plan();
          if (group.switchover.intent) Plan(kStuckTime);
          ASSERT_FALSE(group.switchover.intent) << request.value_or("none") << ' ' << leader << ' ' << is;
        }
      }
    }
  }
}

TEST_F(SwitchoverTest, AHoldOrARollingUpdateKeepsAnIntentFromBeingWritten) {
  Plan();
  group.holds = {{"db-2", "db-2"}};
  EXPECT_EQ(Plan(10min), kUnsettled);
  group.holds.clear();
  for (int i = 0; i < 3; ++i) {
    EditPod(i, [&](kube::Pod& pod) {
      pod.labels = {{"controller-revision-hash", i == 2 ? "new" : "old"}};
      pod.created = now;
    });
  }
  EXPECT_EQ(Plan(1min), kUnsettled);
  EXPECT_EQ(Plan(10min), kSwitchingOver);
}

TEST_F(SwitchoverTest, ReversalsAreForgottenOnceThePrimaryHasBeenInItsPlaceForAnHour) {
  group.switchover.reversals = kMostReversals;
  EXPECT_EQ(Plan(), kKeepsBeingUndone);
  Lead(1);
  EXPECT_EQ(Plan(), kPlaced);
  Plan(59min);
  EXPECT_EQ(group.switchover.reversals, kMostReversals);
  Plan(1min);
  EXPECT_EQ(group.switchover.reversals, 0);
}

TEST_F(SwitchoverTest, AnEvictionWaitsForASwitchoverOnlyWhileOneIsPossibleAndNotOverdue) {
  const Member& primary = group.members[0];
  EXPECT_FALSE(AwaitsSwitchover(group, primary, now)) << "nothing confirms that its node is drained";
  EditNode(0, &kube::Node::draining);
  EXPECT_FALSE(AwaitsSwitchover(group, primary, now, Departure::kDelete)) << "a person does not try again";
  EXPECT_TRUE(AwaitsSwitchover(group, primary, now));
  EXPECT_FALSE(AwaitsSwitchover(group, group.members[1], now));
  group.switchover.drain = {"db-0", now};
  EXPECT_TRUE(AwaitsSwitchover(group, primary, now + 119s));
  EXPECT_FALSE(AwaitsSwitchover(group, primary, now + 120s));
  group.handover.unsupported = "cannot";
  EXPECT_FALSE(AwaitsSwitchover(group, primary, now));
  EXPECT_EQ(Plan(), kUnsupported);
}

TEST_F(SwitchoverTest, ADrainGetsItsSwitchoverWithNoClassNoTurnAndAMemberDown) {
  DrainThePrimary();
  context.moving = context.most_moving;
  group.members[1].MarkUnhealthy("is broken");
  ASSERT_EQ(Step(), Act::kPromote);
  EXPECT_EQ(group.switchover.intent->to, "db-2");
  Lead(2);
  Step(1s);
  EXPECT_FALSE(AwaitsSwitchover(group, group.members[0], now));
  EXPECT_THAT(HowSwitchoverEnded(group, group.members[0], now).value(), testing::HasSubstr("from db-0 to db-2"));
}

TEST_F(SwitchoverTest, ADrainKeepsTryingThroughSilenceLagAndRefusalsUntilTheTimeout) {
  DrainThePrimary();
  group.members[0].health = Health::kUnknown;
  EXPECT_EQ(Step(), Act::kNothing);
  EXPECT_TRUE(AwaitsSwitchover(group, group.members[0], now));
  group.members[0].health = Health::kHealthy;
  group.members[1].lag = group.members[2].lag = {GiB(1)};
  EXPECT_EQ(Step(4s), Act::kNothing);
  group.members[1].lag = Lag();
  ASSERT_EQ(Step(1s), Act::kPromote);
  Reply({SwitchoverReply::Kind::kRefused, "not now"});
  EXPECT_TRUE(AwaitsSwitchover(group, group.members[0], now));
  ASSERT_EQ(Step(1s), Act::kPromote);
  Reply({SwitchoverReply::Kind::kRefused, "not now"});
  EXPECT_EQ(Step(2min), Act::kNothing);
  EXPECT_FALSE(AwaitsSwitchover(group, group.members[0], now));
  EXPECT_THAT(HowSwitchoverEnded(group, group.members[0], now).value(), testing::HasSubstr("not now"));
}

TEST_F(SwitchoverTest, ADrainDoesNotWaitForALoginThatIsMissing) {
  DrainThePrimary();
  ASSERT_EQ(Step(), Act::kPromote);
  Reply({SwitchoverReply::Kind::kDenied, "401"});
  EXPECT_FALSE(AwaitsSwitchover(group, group.members[0], now));
}

TEST_F(SwitchoverTest, AnOperatorsObjectIsWrittenToOnlyWithEnabled) {
  EditNode(0, &kube::Node::draining);
  group.handover.by_operator = true;
  EXPECT_TRUE(AwaitsSwitchover(group, group.members[0], now));
  policy.switchover.enabled = false;
  EXPECT_FALSE(AwaitsSwitchover(group, group.members[0], now));
}

TEST_F(SwitchoverTest, RequiredOutlastsTheTimeoutAndHoldsDeletesToo) {
  policy = {.switchover = {.required = true}};
  EXPECT_TRUE(AwaitsSwitchover(group, group.members[0], now, Departure::kDelete));
  EXPECT_FALSE(IsToBeRequested(group, group.members[0], now));
  EditNode(0, &kube::Node::draining);
  group.switchover.drain = {"db-0", now};
  group.members[1].lag = group.members[2].lag = {GiB(1)};
  EXPECT_EQ(Step(3min), Act::kNothing);
  EXPECT_TRUE(AwaitsSwitchover(group, group.members[0], now));
  group.members[1].lag = Lag();
  EXPECT_EQ(Step(1s), Act::kPromote);
}

TEST_F(SwitchoverTest, ADrainsPrimaryGoesToTheNodeThatLastsLongest) {
  DrainThePrimary();
  const Group before = group;
  const auto chosen = [&](const std::function<void()>& change) {
    group = before;
    change();
    return Step() == Act::kPromote ? group.switchover.intent->to : "";
  };
  EXPECT_EQ(chosen([] {}), "db-1");
  EXPECT_EQ(chosen([&] { EditNode(1, &kube::Node::outdated); }), "db-2");
  EXPECT_EQ(chosen([&] {
              auto node = std::make_shared<kube::Node>(*group.members[1].node);
              node->taints = {{"upgrade", "pending", kube::Taint::Effect::kPreferNoSchedule}};
              group.members[1].node = node;
            }),
            "db-2");
  EXPECT_EQ(chosen([&] {
              for (const int standby : {1, 2}) EditNode(standby, &kube::Node::draining);
              EditNode(1, &kube::Node::leaving);
            }),
            "db-2");
}

TEST_F(SwitchoverTest, APrimaryLeavesAnOutdatedNodeOnceAStandbyIsOnACurrentOneAndDoesNotReturn) {
  policy.affinity.required.terms = {InZone("a")};
  context.holds_a_primary = [](const std::string&) { return false; };
  for (int i = 0; i < 3; ++i) EditNode(i, &kube::Node::outdated);
  EXPECT_EQ(Plan(10min), kPlaced);
  EditNode(2, &kube::Node::outdated, false);
  ASSERT_EQ(Plan(), kSwitchingOver);
  EXPECT_EQ(group.switchover.intent->to, "db-2");
  Lead(2);
  Plan(1s);
  EXPECT_EQ(Plan(1h), kNoCandidate);
}

TEST_F(SwitchoverTest, OfOutdatedNodesThatWaitForEachOtherOneGivesWay) {
  policy.affinity = {};
  context.holds_a_primary = [](const std::string&) { return true; };
  for (int i = 0; i < 3; ++i) EditNode(i, &kube::Node::outdated);
  EXPECT_EQ(Plan(), kSwitchingOver);
  group.switchover = {};
  Lead(2);
  EXPECT_EQ(Plan(), kPlaced);
}

TEST_F(SwitchoverTest, NoneStartsInASuspendedNamespace) {
  Plan();
  now += 10min;
  context.suspended = "namespace shop is suspended";
  EXPECT_EQ(Plan(), kPaused);
  context.suspended.reset();
  EXPECT_EQ(Plan(), kSwitchingOver);
}

TEST_F(SwitchoverTest, AnyLayoutEvensOutInTheFewestMovesWhateverTheOrder) {
  policy = {.spread_by = std::string(kube::kHostnameLabel)};
  std::mt19937 random(1);
  for (int layout = 0; layout < 13 * 13; ++layout) {
    std::array<int, 3> held{layout / 13, layout % 13, 12 - layout / 13 - layout % 13};
    if (held[2] < 0) continue;
    int needed = 0;
    for (const int count : held) needed += std::max(0, count - 4);
    for (int turn = 0; turn < 200; ++turn) {
      const int from = static_cast<int>(random() % 3);
      if (held.at(from) == 0) continue;
      Lead(from);
      PrimaryCounts others{{"a1", held[0]}, {"b1", held[1]}, {"b2", held[2]}};
      --others[group.Primary()->node->name];
      const auto goal = GoalFor(group, others);
      if (!goal) continue;
      --held.at(from);
      ++held.at(&BestCandidate(group, others, goal->better) - group.members.data());
      --needed;
    }
    EXPECT_THAT(held, ElementsAre(4, 4, 4)) << layout;
    EXPECT_EQ(needed, 0) << layout;
  }
}

TEST_F(SwitchoverTest, TheLikelyPrimaryScoresByPreferenceAndThenByFewPrimaries) {
  Unplace();
  EXPECT_THAT(Scores(0), ElementsAre(0, 10, 10, 0));
  policy.affinity = {.preferred = {{10, InZone("a")}, {50, InZone("b")}}};
  EXPECT_THAT(Scores(0), ElementsAre(5, 10, 10, 0));
  policy.spread_by = kube::kHostnameLabel;
  EXPECT_THAT(Scores(0, {{"b1", 3}}), ElementsAre(3, 6, 10, 0));
}

TEST_F(SwitchoverTest, AnEarlyStandbyLeavesTheLastPlaceAndALateOneIsDrawnToIt) {
  Unplace();
  EXPECT_THAT(Scores(1), ElementsAre(10, 0, 0, 10));
  group.members[0].node = topology.Nodes()[0];
  EXPECT_THAT(Scores(1), ElementsAre(0, 10, 10, 5));
  group.members[1].electable = false;
  EXPECT_THAT(Scores(1), ElementsAre(5, 0, 0, 10)) << "an arbiter makes way";
}

}  // namespace
}  // namespace ballast::rules
