// No operator runs here. The tests make the objects that each one's source makes, under CRDs that take any spec.

#include <fmt/core.h>

#include "common/base/text.h"
#include "tests/cluster/workloads/workload_test.h"

namespace ballast::lab {
namespace {

class PodSetsTest : public WorkloadTest {
 protected:
  void Define(const kube::Resource& kind) const {
    Apply(fmt::format(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {0}.{1}}}, spec: "
        "{{group: {1}, scope: Namespaced, names: {{plural: {0}, kind: {2}}}, versions: [{{name: {3}, served: true, "
        "storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: "
        "true}}}}}}]}}}}",
        kind.plural, kind.Group(), kind.kind, kube::SplitKey(kind.api_version).second));
    Await("the kind to be served", [&] { return static_cast<bool>(Api().List({kind, ns}, [](JsonView) {})); });
  }
  void AddOwner(const kube::Resource& kind, const std::string& name, const std::string& spec) const {
    Apply(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind.api_version, kind.kind,
                      name, spec));
  }
  Status TryDelete(const std::string& pod) const { return Api().Delete(Named(kube::kPods, pod)); }
};

TEST_F(PodSetsTest, StrimzisPoolsArePlacedAndRolledAsOneCluster) {
  constexpr kube::Resource kSets{"core.strimzi.io/v1beta2", "strimzipodsets", "StrimziPodSet"};
  const std::string labels =
      "app: kafka, strimzi.io/cluster: k, strimzi.io/broker-role: 'true', strimzi.io/controller-role: 'true'";
  const std::map<std::string, std::string> pools{{"k-a-0", "k-a"}, {"k-a-1", "k-a"}, {"k-b-2", "k-b"}};
  const auto listed = [&](const char* pod) {
    return fmt::format("{{metadata: {{name: {}, labels: {{{}}}}}}}", pod, labels);
  };
  const auto create = [&](const std::string& pod) {
    Apply(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {}, labels: {{{}}}, ownerReferences: [{{apiVersion: {}, kind: "
        "StrimziPodSet, name: {}, uid: {}, controller: true}}]}}, spec: {{schedulerName: default-scheduler, {}, "
        "containers: [{{name: kafka, image: none}}]}}}}",
        pod, labels, kSets.api_version, pools.at(pod), Get(kSets, pools.at(pod))["metadata"]["uid"].Text(),
        Prefers("a")));
  };
  Define(kSets);
  LabelNamespace();
  AddOwner(kSets, "k-a", fmt::format("pods: [{}, {}]", listed("k-a-0"), listed("k-a-1")));
  AwaitGroups("k-brokers k-controllers");
  AddOwner(kSets, "k-b", fmt::format("pods: [{}]", listed("k-b-2")));
  for (const auto& [pod, pool] : pools) create(pod);
  AwaitHealthy("k-brokers", 3);
  EXPECT_EQ(Zones("kafka").size(), 3);

  for (const auto& [pod, pool] : pools) {
    ASSERT_THAT(TryDelete(pod), IsAllowed());
    Await(pod + " to go", [&, &name = pod] { return !Get(kube::kPods, name)["metadata"]; });
    const std::string peer = pod == "k-b-2" ? "k-a-0" : "k-b-2";
    EXPECT_THAT(Evict(peer), IsRefusedFor("QuorumWouldBeLost"));
    EXPECT_THAT(TryDelete(peer), IsRefusedFor("QuorumWouldBeLost"));
    create(pod);
    AwaitHealthy("k-brokers", 3);
    AwaitHealthy("k-controllers", 3);
  }

  Delete(kSets, "k-b");
  Await("the group to lose that pool", [&] {
    return Get(kube::kReplicaGroups, "k-brokers")["metadata"]["annotations"]["ballast.dev/pod-sets"].Text() == "k-a";
  });
}

TEST_F(PodSetsTest, AMissingPodOfKubeBlocksOrKruiseKeepsItsPeersUntilTheSetStops) {
  LabelNamespace();
  for (const kube::Resource& kind : {kube::Resource{"workloads.kubeblocks.io/v1", "instancesets", "InstanceSet"},
                                     kube::Resource{"apps.kruise.io/v1beta1", "statefulsets", "StatefulSet"}}) {
    const std::string name(kind.plural);
    Define(kind);
    AddOwner(kind, name, "replicas: 3, selector: {matchLabels: {app: db}}");
    // The extender takes a moment to notice a new CRD.
    AwaitGroup(name);
    for (const int ordinal : {0, 1}) {
      Apply(
          fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {0}-{1}, labels: {{app: db}}, ownerReferences: "
                      "[{{apiVersion: "
                      "{2}, kind: {3}, name: {0}, uid: {4}, controller: true}}]}}, spec: {{containers: [{{name: db, "
                      "image: none}}]}}}}",
                      name, ordinal, kind.api_version, kind.kind, Get(kind, name)["metadata"]["uid"].Text()));
    }
    AwaitHealthy(name, 2);
    EXPECT_THAT(Evict(name + "-0"), IsRefusedFor("QuorumWouldBeLost"));
    EXPECT_THAT(TryDelete(name + "-0"), IsRefusedFor("QuorumWouldBeLost"));
    Patch(kind, name, "spec: {replicas: 0}");
    for (const char* ordinal : {"-0", "-1"}) EXPECT_THAT(TryDelete(name + ordinal), IsAllowed());
  }
}

TEST_F(PodSetsTest, RooksMonitorsAreSpreadAndRecreatedOneAtATime) {
  constexpr kube::Resource kClusters{"ceph.rook.io/v1", "cephclusters", "CephCluster"};
  Define(kClusters);
  AddOwner(kClusters, "ceph", "mon: {count: 3}");
  Annotate(kClusters, "ceph", "ballast.dev/scheduling-class", "zones");
  AwaitGroups("rook-ceph-mon");
  const auto deploy = [&](const char* id, const char* image) {
    Apply(fmt::format(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: rook-ceph-mon-{0}}}, spec: {{strategy: {{type: "
        "Recreate}}, selector: {{matchLabels: {{mon: {0}}}}}, template: {{metadata: {{labels: {{app: rook-ceph-mon, "
        "mon: "
        "{0}, app.kubernetes.io/part-of: ceph}}}}, spec: {{{1}, containers: [{{name: mon, image: {2}}}]}}}}}}}}",
        id, Prefers("a"), image));
  };
  const auto member = [&](int place) {
    return Get(kube::kReplicaGroups, "rook-ceph-mon")["status"]["members"].At(place)["name"].String();
  };
  for (const char* id : {"a", "b", "c"}) deploy(id, "old");
  AwaitHealthy("rook-ceph-mon", 3);
  EXPECT_EQ(Zones("rook-ceph-mon").size(), 3);

  std::array pods{member(0), member(1), member(2)};
  std::ranges::sort(pods);
  SetReady(pods[0], "false");
  EXPECT_THAT(Evict(pods[1]), IsRefusedFor("QuorumWouldBeLost"));
  deploy("b", "new");
  Await("the refusal", [&] { return !Events(pods[1], "DeleteRefused").empty(); });
  SetReady(pods[0], "true");
  Await("the old monitor to go", [&] { return !Get(kube::kPods, pods[1])["metadata"]; });
  AwaitHealthy("rook-ceph-mon", 3);
}

}  // namespace
}  // namespace ballast::lab
