#include <fmt/core.h>

#include <algorithm>

#include "common/base/system/process.h"
#include "tests/lab/provisioner.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kZone = "topology.kubernetes.io/zone";

class NativeAntiAffinityTest : public BallastTest {
 protected:
  void SetClass(const std::string& quorum) const {
    Apply(ClassYaml("apart", fmt::format("quorum: {{topologyKeys: [kubernetes.io/hostname, {}], {}}}", kZone, quorum)));
  }
  void Scale(int replicas) const { Patch(kube::kStatefulSets, "db", fmt::format("spec: {{replicas: {}}}", replicas)); }
  void Restart(const std::string& pod, int voters) const {
    const std::string uid = Get(kube::kPods, pod)["metadata"]["uid"].String();
    Await("the eviction of " + pod, [&] { return static_cast<bool>(Evict(pod)); });
    Await(pod + " to return", [&] {
      const JsonDocument json = Get(kube::kPods, pod);
      return json["metadata"]["uid"].Text() != uid && kube::ConditionIsTrue(json.Root(), "Ready");
    });
    AwaitHealthy("db", voters);
  }
  std::vector<int> Layout() const {
    std::vector<int> counts;
    for (const auto& [zone, count] : Zones("db")) counts.push_back(count);
    std::ranges::sort(counts, std::greater());
    return counts;
  }
  std::string WayOut(const std::string& pod) const {
    AwaitRefusal(pod, "anti-affinity");
    const CommandOutput ran = Must(RunCommand({{BinaryPath("kubectl-ballast"), "explain", pod, "-n", ns, "-o", "json"},
                                               {"KUBECONFIG=" + TheCluster().Kubeconfig()}},
                                              1min));
    return Must(JsonDocument::Parse(ran.output))["findings"].Find("reason", "AntiAffinity")["fix"].String();
  }
};

TEST_F(NativeAntiAffinityTest, TwoMembersPinnedInOneZoneEachReturnToTheirVolume) {
  const Provisioner provisioner(TheCluster(), "zonal", kZone);
  AddNodes({"a1", "a2", "b1"});
  Apply(ClassYaml("apart"));
  StartSet("db", {3, "apart", "zonal"});
  SetClass("nativeAntiAffinity: true");
  AwaitCondition("db", "DomainTolerant", "False");
  for (const char* pod : {"db-0", "db-1", "db-2", "db-0"}) Restart(pod, 3);
  EXPECT_THAT(Layout(), ElementsAre(2, 1));
}

TEST_F(NativeAntiAffinityTest, AScaleFromThreeToFiveInThreeZonesReachesTwoTwoOne) {
  AddNodes({"a1", "a2", "b1", "b2", "c1", "c2"});
  SetClass("nativeAntiAffinity: true");
  StartSet("db", {3, "apart"});
  Scale(5);
  AwaitHealthy("db", 5);
  EXPECT_THAT(Layout(), ElementsAre(2, 2, 1));
  for (const char* pod : {"db-0", "db-1", "db-2"}) Restart(pod, 5);
  EXPECT_THAT(Layout(), ElementsAre(2, 2, 1));
}

TEST_F(NativeAntiAffinityTest, AMemberWithoutADomainIsRefusedByTheSchedulerItselfAlsoBesideAdoptedMembers) {
  AddNodes({"a1", "a2", "b1"});
  SetClass("");
  StartSet("db", {2, "apart"});
  SetClass("nativeAntiAffinity: true");
  StartExtender();
  Scale(3);
  AwaitRefusal("db-2", "anti-affinity");

  // Turning it off frees the next pod, whatever terms its siblings have.
  AddNodes({"c1"});
  AwaitHealthy("db", 3);
  Restart("db-0", 3);
  Restart("db-1", 3);
  Apply(ClassYaml("apart", "quorum: {maxPerDomain: 1}"));
  StartExtender();
  Kubectl({"cordon", "c1"});
  Restart("db-2", 3);
}

// An autoscaler adds a node only where the scheduler's own rules leave a pod without one.
TEST_F(NativeAntiAffinityTest, BesideAnAutoscalerAnEmptyClassShowsItTheCapOfAGroupOfFive) {
  Kubectl({"create", "configmap", "cluster-autoscaler-status", "--namespace=kube-system"});
  StartExtender();
  AddNodes({"a1", "b1"});
  Apply(ClassYaml("apart"));
  Apply(StatefulSetYaml("db", {5, "apart"}));
  Await("the scheduler's own refusal of the fifth", [&] {
    int bound = 0;
    bool refused = false;
    Must(Api().List({kube::kPods, ns}, [&](JsonView pod) {
      const std::string_view why = pod["status"]["conditions"].Find("type", "PodScheduled")["message"].Text();
      bound += pod["spec"]["nodeName"] ? 1 : 0;
      refused = refused || why.find("2 node(s) didn't match pod topology spread") != std::string_view::npos;
    }));
    return bound == 4 && refused;
  });
  Kubectl({"delete", "configmap", "cluster-autoscaler-status", "--namespace=kube-system"});
  AddNodes({"c1"});
  AwaitHealthy("db", 5);
}

TEST_F(NativeAntiAffinityTest, OtherPodsWithTheStatefulSetsLabelsAreNotRepelled) {
  const Service stock = StartScheduler(TheCluster(), {.name = "stock", .extender_port = 0});
  AddNodes({"a1", "b1", "c1"});
  SetClass("nativeAntiAffinity: true");
  StartSet("db", {3, "apart"});
  RemoveWebhooks(TheCluster());
  Apply(PodYaml("web", {.app = "db", .spec = "schedulerName: stock"}));
  AwaitNode("web");
}

TEST_F(NativeAntiAffinityTest, APodThatWaitedForAFourthZoneIsToldToBeMadeAnewOnceTheGroupIsFive) {
  AddNodes({"a1", "a2", "b1", "b2", "c1", "c2"});
  SetClass("nativeAntiAffinity: true");
  StartSet("db", {3, "apart"});
  Scale(4);
  AwaitRefusal("db-3", "anti-affinity");
  Scale(5);
  AwaitHealthy("db", 4);
  EXPECT_THAT(WayOut("db-3"), HasSubstr("delete the waiting pod"));
  Delete(kube::kPods, "db-3");
  AwaitHealthy("db", 5);
}

}  // namespace
}  // namespace ballast::lab
