#include "common/gate/judge.h"
#include "common/gate/ledger.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "tests/unit/gate/objects.h"

// What follows from the way in which a StatefulSet replaces its pods.
namespace ballast::gate {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class NextPodTest : public testing::Test {
 protected:
  // Five outdated pods, of which the first `broken` are not Ready.
  void Start(const std::string& spec, int broken, const std::string& pod_spec = "") {
    cluster.Add(kube::kStatefulSets,
                fmt::format("metadata: {{namespace: shop, name: db}}, spec: {{replicas: 5, selector: {{matchLabels: "
                            "{{app: db}}}}, template: {{metadata: {{labels: {{app: db}}}}, spec: {{{}}}}}, {}}}, "
                            "status: {{updateRevision: new, currentReplicas: 5}}",
                            pod_spec, spec));
    for (int i = 0; i < 5; ++i)
      cluster.AddPod(fmt::format("db-{}", i), "app: db", "StatefulSet", "db", "abcab"[i], i >= broken);
    cluster.AddGroup("db");
  }
  Verdict Ask(Disruption::Kind kind, const std::string& pod) const {
    std::vector groups{groups::Assess(groups::FactsOf(cluster, cluster.Group("shop", "db")))};
    return Judge({kind, {{"shop", pod}}, true}, groups, ContextOf(cluster, "shop"), cluster.Now());
  }
  std::string RefusalOfDelete() const { return Ask(Disruption::Kind::kDelete, "db-4").refusals.at(0).refusal.message; }

  Objects cluster;
};

TEST_F(NextPodTest, ARefusalAdvisesOnlyADeleteThatBringsTheNewTemplate) {
  Start("updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}", 2);
  EXPECT_THAT(RefusalOfDelete(), HasSubstr("kubectl delete pod -n shop db-1"));
  Start("updateStrategy: {type: RollingUpdate}", 2);
  EXPECT_THAT(RefusalOfDelete(), Not(HasSubstr("kubectl delete")));
}

TEST_F(NextPodTest, OneBelowThePartitionComesBackWhateverTheNewTemplateAsks) {
  Start("updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 4}}", 0, "nodeSelector: {no: node}");
  EXPECT_EQ(Ask(Disruption::Kind::kEviction, "db-4").refusals.at(0).refusal.reason, rules::Reason::kNoWayBack);
  EXPECT_EQ(Ask(Disruption::Kind::kEviction, "db-2").Standing(), nullptr);
}

TEST_F(NextPodTest, ARecreateStopsEveryMember) {
  Start("updateStrategy: {type: Recreate}", 4);
  EXPECT_EQ(Ask(Disruption::Kind::kDelete, "db-4").Standing(), nullptr);
  EXPECT_NE(Ask(Disruption::Kind::kEviction, "db-4").Standing(), nullptr);
}

TEST_F(NextPodTest, ADrainIsToldThatAnEarlierPodMustBeReadyFirst) {
  Start("podManagementPolicy: OrderedReady", 1);
  EXPECT_THAT(Ask(Disruption::Kind::kEviction, "db-3").cautions, Contains(HasSubstr("until db-0 is Ready")));
  Start("podManagementPolicy: Parallel", 1);
  EXPECT_THAT(Ask(Disruption::Kind::kEviction, "db-3").cautions, Not(Contains(HasSubstr("is Ready"))));
}

}  // namespace
}  // namespace ballast::gate
