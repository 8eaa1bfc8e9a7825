// A stop is of the whole application. Here each voter is a workload of its own, so to stop one is to lose a member.

#include <fmt/core.h>

#include "tests/cluster/deletes/delete_test.h"

namespace ballast::lab {
namespace {

using SeveralWorkloadsTest = DeleteTest;

TEST_F(SeveralWorkloadsTest, ScalingOneStatefulSetToZeroWaitsUnlessItIsOverridden) {
  SetQuorum("");
  for (const char* name : {"db", "db-b", "db-c"})
    Apply(
        StatefulSetYaml(name, {.replicas = 1, .scheduling_class = "guarded", .annotations = "ballast.dev/group: db"}));
  AwaitHealthy("db", 3);
  Break("db-b-0");
  EXPECT_THAT(TryScale(0), testing::AllOf(IsRefusedFor("QuorumWouldBeLost"), IsRefusedWith("takes the override")));

  Annotate(kube::kStatefulSets, "db", "ballast.dev/allow-disruption-until", FormatTime(WallNow() + 1h));
  Await("the override", [&] { return static_cast<bool>(TryScale(0)); });
  AwaitNoPods();
  Delete(kube::kStatefulSets, "db-c");
  Await("a deleted workload's pod to go", [&] { return Pods("db-c") == 0; });
}

// As Rook runs Ceph's monitors.
TEST_F(SeveralWorkloadsTest, ThePodOfOneDeploymentThatIsScaledToZeroWaits) {
  SetQuorum("");
  Apply(GroupYaml("db", "className: guarded, replicas: 3"));
  for (const char* name : {"a", "b", "c"}) {
    Apply(fmt::format(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: mon-{0}}}, spec: {{strategy: {{type: Recreate}}, "
        "selector: {{matchLabels: {{mon: {0}}}}}, template: {{metadata: {{labels: {{app: db, mon: {0}}}}}, spec: "
        "{{containers: [{{name: main, image: none}}]}}}}}}}}",
        name));
  }
  AwaitHealthy("db", 3);
  const JsonDocument group = Get(kube::kReplicaGroups, "db");
  const std::string broken = group["status"]["members"].At(0)["name"].String();
  Break(broken);
  Kubectl({"scale", "deployment", "mon-b", "--replicas=0"});
  AwaitEvent(group["status"]["members"].At(1)["name"].String(), "DeleteRefused");
  EXPECT_EQ(Pods(), 3);

  SetReady(broken, "true");
  Await("the pod to go once it can be spared", [&] { return Pods() == 2; });
}

}  // namespace
}  // namespace ballast::lab
