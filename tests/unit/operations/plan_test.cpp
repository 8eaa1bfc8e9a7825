#include "common/rules/operations/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/quorum/builders.h"

namespace ballast::rules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Stage;

// Repair and rollout are enabled, every node has room, and db-2 is the primary.
class PlanTest : public testing::Test {
 protected:
  PlanTest() {
    set->name = "db";
    set->on_delete = true;
    set->update_revision = "1";
    rules->name = "db";
    rules->repair = api::RepairPolicy{true, 0s};
    rules->rollout = {true};
  }

  void Start(const std::vector<std::string>& nodes) {
    group = MakeGroup(static_cast<int>(nodes.size()), std::vector<Member>(nodes.size()));
    group.scheduling_class = rules;
    for (std::size_t i = 0; i < nodes.size(); ++i) Replace(i, nodes[i]);
    Lead(2);
  }
  void Replace(std::size_t index, const std::string& node, Health health = Health::kHealthy) {
    Member& member = group.members[index] =
        MakeMember("db-" + std::to_string(index), health, topology.Nodes()[*topology.Find(node)]);
    kube::Pod pod = *member.pod;
    pod.uid = std::to_string(++pods_made);
    pod.owner_kind = "StatefulSet";
    pod.phase = kube::Pod::Phase::kRunning;
    pod.ready = health == Health::kHealthy;
    pod.labels.Set("controller-revision-hash", set->update_revision);
    member.pod = std::make_shared<const kube::Pod>(std::move(pod));
    member.stateful_set = set;
    member.lag = Lag();
    member.domain = node.substr(0, 1);
  }
  void Lead(std::size_t index) {
    for (std::size_t i = 0; i < group.members.size(); ++i) group.members[i].primary = i == index;
  }

  // Plans and stores. Returns the pods to evict.
  std::vector<std::string> Plan(Duration later = 1s) {
    context.now += later;
    HeedStoredHolds(group, {});
    for (plan = PlanOperations(group, context); plan.Asks(); plan = PlanOperations(group, context))
      context.rooms[plan.question.uid] = {topology.At(plan.question.nodes.front()).name};
    group.operations = plan.operations;
    group.switchover = plan.switchover;
    std::vector<std::string> names;
    names.reserve(plan.holds.size());
    for (const api::Hold& hold : plan.holds) names.push_back(group.holds.emplace_back(hold).pod);
    return names;
  }
  // Expects one eviction, and carries it out.
  void ExpectReplaced(std::size_t index, const std::string& node) {
    ASSERT_THAT(Plan(), ElementsAre(group.members[index].name));
    Replace(index, node);
    EXPECT_THAT(Plan(), IsEmpty());
    EXPECT_FALSE(group.operations.current);
  }
  api::SwitchoverCause SwitchOver() {
    EXPECT_THAT(Plan(), IsEmpty());
    const api::Intent intent = group.switchover.intent.value();
    Lead(intent.to.back() - '0');
    EXPECT_THAT(Plan(), IsEmpty());
    return intent.cause;
  }

  const Topology topology = MakeTopology({"a1", "a2", "a3", "b1", "b2", "c1", "c2"});
  const std::shared_ptr<kube::StatefulSet> set = std::make_shared<kube::StatefulSet>();
  const std::shared_ptr<api::SchedulingClass> rules = std::make_shared<api::SchedulingClass>();
  OperationContext context{.topology = topology,
                           .now = WallTime(500'000h),
                           .volumes = AffinityByName,
                           .cannot_grow = [](const std::string&) { return false; },
                           .lag_measured = true};
  Group group;
  OperationPlan plan;
  int pods_made = 0;
};

TEST_F(PlanTest, ARolloutTakesBrokenPodsThenStandbysThenSwitchesOverAndTakesTheOldPrimary) {
  Start({"a1", "b1", "c1"});
  Replace(0, "a1", Health::kNotReady);
  set->update_revision = "2";
  ExpectReplaced(0, "a1");
  ExpectReplaced(1, "b1");
  EXPECT_EQ(SwitchOver(), api::SwitchoverCause::kRollout);
  EXPECT_FALSE(plan.primary) << "the class asks nothing of the primary";
  ExpectReplaced(2, "c1");
  EXPECT_EQ(plan.rollout->stage, kUpToDate);
}

TEST_F(PlanTest, ALaggingStandbyKeepsThePrimaryButAProfileWithoutSwitchoversDoesNot) {
  Start({"a1", "b1", "c1"});
  set->update_revision = "2";
  for (const std::size_t i : {1, 0}) {
    ExpectReplaced(i, group.members[i].node->name);
    group.members[i].lag = Lag{MiB(100)};
  }
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kAwaitingSwitchover);
  EXPECT_THAT(plan.rollout->message, HasSubstr("maxLagBytes")) << "no other condition gives the cause";
  group.handover.unsupported = "no";
  EXPECT_THAT(Plan(), ElementsAre("db-2"));
}

TEST_F(PlanTest, ThePrimaryIsNotMovedForItsAffinityInTheMiddleOfARollout) {
  rules->primary = api::PrimaryPolicy{{*AffinityByName("kubernetes.io/hostname=a1")}, "", {true, 0s, 0s}};
  Start({"a1", "b1", "c1"});
  set->update_revision = "2";
  ExpectReplaced(1, "b1");
  ExpectReplaced(0, "a1");
  EXPECT_EQ(SwitchOver(), api::SwitchoverCause::kRollout);
  EXPECT_TRUE(group.members[0].primary);
}

TEST_F(PlanTest, ABadTemplateReachesNoSecondMemberEvenIfThatOneIsDown) {
  Start({"a1", "a2", "b1", "b2", "c1"});
  set->update_revision = "2";
  ASSERT_THAT(Plan(), ElementsAre("db-4"));
  Replace(4, "c1", Health::kStopped);
  group.members[0].health = Health::kStopped;
  EXPECT_THAT(Plan(kOperationTime), IsEmpty());
  EXPECT_EQ(group.operations.last->result, api::OperationResult::kTimedOut);
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kHalted);
}

TEST_F(PlanTest, ATemplateThatMakesNoPodReachesNoSecondMember) {
  Start({"a1", "b1", "c1"});
  Lead(0);
  set->update_revision = "2";
  ASSERT_THAT(Plan(), ElementsAre("db-2"));
  group.members[2] = {.name = "db-2", .health = Health::kAbsent, .stateful_set = set};
  EXPECT_THAT(Plan(kOperationTime), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kHalted);
  group.members[1].health = Health::kStopped;
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kHalted);

  set->update_revision = "3";
  Replace(2, "c1");
  EXPECT_THAT(Plan(), ElementsAre("db-1"));
}

TEST_F(PlanTest, TheNextStepStartsOnlyOnceTheEndOfTheLastIsStored) {
  Start({"a1", "b1", "c1"});
  set->update_revision = "2";
  ASSERT_THAT(Plan(), ElementsAre("db-1"));
  EXPECT_TRUE(plan.starts);
  Replace(1, "b1");
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_FALSE(plan.starts);
  EXPECT_EQ(plan.requeue_after, kWhileMoving);
}

TEST_F(PlanTest, AGroupThatIsAllDownIsReplacedTogether) {
  Start({"a1", "b1", "c1"});
  for (Member& member : group.members) member.health = Health::kStopped;
  set->update_revision = "2";
  EXPECT_THAT(Plan(), ElementsAre("db-0", "db-1", "db-2"));
}

TEST_F(PlanTest, ADomainGoesTogetherOnlyAsFarAsItsBudgetAllows) {
  Start({"a1", "a2", "b1", "b2", "c1"});
  group.quorum.one_domain_at_a_time = kube::kZoneLabel;
  set->update_revision = "2";
  const Group before = group;
  EXPECT_THAT(Plan(), ElementsAre("db-1", "db-0"));
  group = before;
  context.budgets = {
      std::make_shared<const kube::Budget>(kube::Budget{{.name = "one"}, kube::LabelSelector(), true, 1})};
  EXPECT_THAT(Plan(), ElementsAre("db-1"));
}

TEST_F(PlanTest, WarnModeGivesAnOperationNoLeave) {
  Start({"a1", "b1", "c1"});
  group.quorum.enforcement = api::Enforcement::kWarn;
  group.holds = {{group.members[2].pod->uid}};
  set->update_revision = "2";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kCannotSpare);
}

TEST_F(PlanTest, NoNamespaceTakesAllTurns) {
  Start({"a1", "b1", "c1"});
  set->update_revision = "2";
  context.most_moving = 2;
  context.moving = context.moving_beside = 1;
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kQueued);
  context.moving_beside = 0;
  EXPECT_EQ(Plan().size(), 1);
}

TEST_F(PlanTest, NothingStartsInASuspendedNamespace) {
  Start({"a1", "a2", "b1"});
  context.suspended = "namespace shop is suspended";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kPaused);
  set->update_revision = "2";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kPaused);
}

TEST_F(PlanTest, OtherControllersSetsAreLeftAlone) {
  Start({"a1", "b1", "c1"});
  set->update_revision = "2";
  set->owner = "Kafka events";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kNotManaged);
  set->owner = "";
  set->on_delete = false;
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.rollout->stage, kNotManaged);
}

TEST_F(PlanTest, AnEvictionThatWasNeverSentIsPlannedAnewOnceItsHoldHasLapsed) {
  Start({"a1", "a2", "b1"});
  ASSERT_THAT(Plan(), ElementsAre("db-1"));
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_TRUE(group.operations.current);
  group.holds.clear();
  Plan();
  Plan();
  EXPECT_EQ(plan.repair->stage, kBackingOff);
  EXPECT_THAT(Plan(5s), ElementsAre("db-1"));
}

TEST_F(PlanTest, FiveInOneZoneTakeThreeMovesAndThePrimaryStays) {
  Start({"a1", "a1", "a2", "a2", "a3"});
  ExpectReplaced(4, "b1");
  ExpectReplaced(3, "c1");
  ExpectReplaced(1, "b2");
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kPlaced);
}

TEST_F(PlanTest, ACapThatIsTighterThanQuorumNeedsIsRepairedToo) {
  Start({"a1", "a2", "b1"});
  group.min_healthy = {1};
  EXPECT_THAT(Plan(), IsEmpty());
  group.quorum.max_per_domain = 1;
  EXPECT_THAT(Plan(), ElementsAre("db-1"));
}

TEST_F(PlanTest, APrimaryThatMustMoveHandsOverFirst) {
  Start({"b1", "a1", "a2"});
  group.members[1].claims = {"topology.kubernetes.io/zone=a"};
  EXPECT_EQ(SwitchOver(), api::SwitchoverCause::kRepair);
  ExpectReplaced(2, "c1");
}

TEST_F(PlanTest, APrimaryThatCannotHandOverIsNotEvictedForTheLayout) {
  Start({"b1", "a1", "a2"});
  group.members[1].claims = {"topology.kubernetes.io/zone=a"};
  group.handover.unsupported = "no";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kAwaitingSwitchover);
  EXPECT_FALSE(group.switchover.intent);

  Lead(0);
  group.members[2].leads_shard = true;
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kAwaitingSwitchover);
  group.members[2].leads_shard = false;
  EXPECT_THAT(Plan(), ElementsAre("db-2"));
}

TEST_F(PlanTest, RepairStopsAfterMovesThatDoNotHelpUntilItIsPausedAndResumed) {
  Start({"a1", "a2", "b1"});
  for (int move = 0; move < kMostFailedMoves; ++move) ExpectReplaced(1, move == 0 ? "a3" : "b2");
  EXPECT_THAT(Plan(1h), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kMovesDoNotHelp);
  group.paused_by = "ReplicaGroup db";
  EXPECT_THAT(Plan(), IsEmpty());
  group.paused_by.reset();
  EXPECT_THAT(Plan(), ElementsAre("db-1"));
}

TEST_F(PlanTest, RepairNeitherBringsInANewTemplateNorStopsALoneMember) {
  rules->rollout.reset();
  Start({"a1", "a2", "b1"});
  set->update_revision = "2";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kCannotJudge);

  Start({"a1"});
  rules->node_labels = {{kube::kZoneLabel, "b"}};
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kCannotSpare);
}

TEST_F(PlanTest, AllKindsShareTheCapAndARepairWaitsForAnothersPod) {
  Start({"a1", "a2", "b1"});
  context.moving = 1;
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kQueued);
  context.moving = 0;
  context.landing = true;
  context.stranded = "shop/other-1";
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kQueued);
  EXPECT_THAT(plan.repair->message, HasSubstr(context.stranded));
}

TEST_F(PlanTest, AGroupThatAskedForNothingAndLacksNothingGetsNoCondition) {
  rules->repair.reset();
  rules->rollout.reset();
  set->on_delete = false;
  Start({"a1", "b1", "c1"});
  Plan();
  EXPECT_FALSE(plan.repair || plan.rollout || plan.requeue_after);
  Start({"a1", "a2", "c1"});
  EXPECT_THAT(Plan(), IsEmpty());
  EXPECT_EQ(plan.repair->stage, kReportOnly);
  EXPECT_EQ(plan.operations, api::OperationStatus());
}

TEST(Stages, EachSectionHasItsStatusAndOnlyTheLastTakesAPerson) {
  const auto shown = [](Stage stage) {
    const api::Condition condition = Wait{stage}.AsCondition(kRolledOutCondition);
    return std::tuple(condition.reason, condition.status, TakesAPerson(condition.reason));
  };
  using testing::FieldsAre;
  EXPECT_THAT(shown(kUpToDate), FieldsAre("UpToDate", true, false));
  EXPECT_THAT(shown(kNoPrimary), FieldsAre("NoPrimary", std::nullopt, false));
  EXPECT_THAT(shown(kStateUnknown), FieldsAre("StateUnknown", std::nullopt, false));
  EXPECT_THAT(shown(kReportOnly), FieldsAre("ReportOnly", false, false));
  EXPECT_THAT(shown(kReplacing), FieldsAre("Replacing", false, false));
  EXPECT_THAT(shown(kNoMatchingNode), FieldsAre("NoMatchingNode", false, true));
  EXPECT_THAT(shown(kHalted), FieldsAre("Halted", false, true));
}

}  // namespace
}  // namespace ballast::rules
