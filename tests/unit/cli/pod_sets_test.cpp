#include "tests/unit/cli/saved.h"

namespace ballast::cli {
namespace {

struct PodShape {
  const char* owner;
  const char* labels;
  const char* group;
};

class PodSetDump : public Saved, public testing::WithParamInterface<PodShape> {
 protected:
  void AddMembers(const std::string& nodes) {
    AddNodes("a1 b1 c1");
    for (int i = 0; const std::string& node : Split(nodes, ' ')) {
      Add("v1", "Pod",
          fmt::format("metadata: {{namespace: shop, name: db-{}, labels: {{{}}}, ownerReferences: [{{{}, name: db, "
                      "controller: true}}]}}, spec: {{nodeName: {}, containers: [{{name: main}}]}}, status: {{phase: "
                      "Running, conditions: [{{type: "
                      "Ready, status: 'True'}}]}}",
                      i++, GetParam().labels, GetParam().owner, node));
    }
  }
};

TEST_P(PodSetDump, TwoOfThreeOnOneNodeAreFoundFromThePodsAlone) {
  AddMembers("a1 a1 b1");
  const AuditReport report = Audited();
  ASSERT_EQ(report.groups.size(), 1);
  EXPECT_TRUE(report.groups[0].members.at(0).crowded && report.groups[0].members.at(1).crowded);
  EXPECT_THAT(report.findings, testing::Contains(testing::Field(&Finding::subject, GetParam().group)));
}

TEST_P(PodSetDump, TheirNodesTakeAWaveEach) {
  AddMembers("a1 b1 c1");
  EXPECT_EQ(lab::Must(Planned()).waves.size(), 3);
}

INSTANTIATE_TEST_SUITE_P(
    Owners, PodSetDump,
    testing::Values(PodShape{"apiVersion: core.strimzi.io/v1beta2, kind: StrimziPodSet",
                             "strimzi.io/cluster: k, strimzi.io/controller-role: 'true'", "shop/k-controllers"},
                    PodShape{"apiVersion: core.strimzi.io/v1, kind: StrimziPodSet",
                             "strimzi.io/cluster: k, strimzi.io/broker-role: 'true'", "shop/k-brokers"},
                    PodShape{"apiVersion: workloads.kubeblocks.io/v1alpha1, kind: InstanceSet", "app: db", "shop/db"},
                    PodShape{"apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet", "", "shop/db"},
                    PodShape{"apiVersion: apps/v1, kind: ReplicaSet", "app: rook-ceph-mon", "shop/rook-ceph-mon"}));

}  // namespace
}  // namespace ballast::cli
