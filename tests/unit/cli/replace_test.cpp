#include <gmock/gmock.h>

#include "cli/replace/safety.h"
#include "common/profiles/readings.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::cli {
namespace {

using rules::Health;

// A Patroni of three whose primary is db-0. Each member's volume is on its node.
class Replacing : public testing::Test {
 protected:
  Replacing() {
    for (const char* node : {"a1", "b1", "c1"}) {
      rules::Member& member = group.members.emplace_back(rules::MakeMember(
          "db-" + std::to_string(group.members.size()), Health::kHealthy, nodes.Nodes()[*nodes.Find(node)]));
      member.stateful_set = std::make_shared<const kube::StatefulSet>(set);
      member.claims = {"data-" + member.name};
    }
    group.members[0].primary = true;
    group.Require({1});
    group.probe = {rules::ProbeState::Kind::kAnswered, "patroni"};
    group.scheduling_class = std::make_shared<const api::SchedulingClass>();
  }

  bool MayLoseData(int member) const { return !DataMustStay(group, group.members[member]); }
  void Behind(const std::string& name) {
    group.needs.clear();
    profiles::NeedSuccessor(group, [&](const rules::Member& member) { return member.name != name; }, "");
  }

  const kube::StatefulSet set{.claim_templates = {"data"}, .ordered = false};
  const rules::Topology nodes = rules::MakeTopology({"a1", "b1", "b2", "c1"});
  rules::Group group = rules::MakeGroup(3, {});
};

TEST_F(Replacing, TakesTheAnswersOfAnApplicationWhosePrimaryHasEverything) {
  EXPECT_TRUE(MayLoseData(1));
  group.needs = {rules::OneAtATime("its /config cannot be read")};
  EXPECT_FALSE(MayLoseData(1));
  group.needs.clear();
  group.probe->profile = "rabbitmq";
  EXPECT_FALSE(MayLoseData(1));
  group.probe = {rules::ProbeState::Kind::kGuessed, "patroni"};
  EXPECT_FALSE(MayLoseData(1));
  group.probe.reset();
  EXPECT_FALSE(MayLoseData(1));
}

TEST_F(Replacing, ASoundMemberStaysWhileAPeerIsDownOrBehind) {
  Behind("db-2");
  EXPECT_FALSE(MayLoseData(1));
  EXPECT_TRUE(MayLoseData(2));
  EXPECT_TRUE(NotCaughtUp(group, group.members[2]));
  EXPECT_FALSE(NotCaughtUp(group, group.members[1]));
  group.needs.clear();
  group.members[2].health = Health::kStopped;
  EXPECT_FALSE(MayLoseData(1));
}

TEST_F(Replacing, ABrokenMemberGoesOnlyWhileAnotherIsAHealthyPrimary) {
  group.members[1].health = group.members[2].health = Health::kStopped;
  EXPECT_TRUE(MayLoseData(1));
  group.members[0].health = Health::kUnknown;
  EXPECT_FALSE(MayLoseData(1));
  group.members[0].health = Health::kStopped;
  group.members[1].health = Health::kHealthy;
  EXPECT_FALSE(MayLoseData(0));
}

TEST_F(Replacing, LeavesAnOperatorsClaimsAndAnOnlyCopyAlone) {
  EXPECT_FALSE(NotReplaceable(group, group.members[1]));
  group.run_by_operator = true;
  EXPECT_TRUE(NotReplaceable(group, group.members[1]));
  group.run_by_operator = false;
  group.members.resize(1);
  EXPECT_TRUE(NotReplaceable(group, group.members[0]));
}

TEST_F(Replacing, NeedsAnotherNodeThatKeepsTheSpread) {
  const auto stranded = [&](int index) {
    const rules::Member& member = group.members[index];
    return NowhereToGo(nodes, group, member, {member.name, member.node->name, {{member.claims[0], "uid"}}},
                       [](const std::string&) { return std::nullopt; });
  };
  group.quorum.max_per_domain = 1;
  EXPECT_FALSE(stranded(1));
  EXPECT_TRUE(stranded(2));
  group.quorum.when_unsatisfiable = api::WhenUnsatisfiable::kScheduleAnyway;
  EXPECT_FALSE(stranded(2));
}

}  // namespace
}  // namespace ballast::cli
