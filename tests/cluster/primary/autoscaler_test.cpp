#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tests/cluster/primary/primary_test.h"

namespace ballast::lab {
namespace {

constexpr kube::Resource kNodePools{"karpenter.sh/v1", "nodepools", "NodePool"};

struct Rotation {
  const char* name;
  const char* quorum;
  int size;
};

// A stand-in for Karpenter 1.13 with three zones. Like the real one, it knows only the rules in the pods' specs, keeps
// no spare node, passes over a node with a do-not-disrupt pod, and drains all drifted nodes at once.
class AutoscalerTest : public PrimaryTest, public testing::WithParamInterface<Rotation> {
 protected:
  // By name; a node's zone is its first letter.
  using Load = std::map<std::string, int>;

  Load Nodes() const {
    Load load;
    Must(Api().List({kube::kNodes}, [&](JsonView node) {
      if (!node["spec"]["taints"].At(0)) load[node["metadata"]["name"].String()] = 0;
    }));
    Must(Api().List({kube::kPods, ns}, [&](JsonView pod) {
      if (const auto node = load.find(pod["spec"]["nodeName"].String()); node != load.end()) ++node->second;
    }));
    return load;
  }

  static int CapOf(JsonView pod, const char* key) {
    const JsonView spec = pod["spec"];
    if (spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].Find("topologyKey", key))
      return 1;
    for (const JsonView each : spec["topologySpreadConstraints"].Items()) {
      if (each["topologyKey"].Text() == key && each["minDomains"])
        return static_cast<int>(each["maxSkew"].Int().value());
    }
    return INT32_MAX;
  }

  // Adds a node if the pods that are Pending, or on a node that is being removed, do not all fit by their own rules.
  void Provision() {
    Load load = Nodes();
    std::map<char, int> zones{{'a', 0}, {'b', 0}, {'c', 0}};
    for (const auto& [node, pods] : load) zones[node.front()] += pods;
    bool lacks_node = false;
    Must(Api().List({kube::kPods, ns}, [&](JsonView pod) {
      if (load.contains(pod["spec"]["nodeName"].String())) return;
      const auto room = std::ranges::find_if(load, [&](const auto& node) {
        return node.second < CapOf(pod, kHostLabel) && zones[node.first.front()] < CapOf(pod, kZoneLabel);
      });
      lacks_node = lacks_node || room == load.end();
      if (room == load.end()) return;
      ++room->second;
      ++zones[room->first.front()];
    }));
    const auto emptiest = std::ranges::min_element(zones, {}, [](const auto& zone) { return zone.second; });
    if (lacks_node) AddNodes({fmt::format("{}{}", emptiest->first, ++made_)});
  }

  // True once the node is gone.
  bool Retire(const std::string& node) const {
    std::vector<std::string> pods;
    bool kept = false;
    Must(Api().List({kube::kPods, ns, "", "spec.nodeName=" + node}, [&](JsonView pod) {
      pods.push_back(pod["metadata"]["name"].String());
      kept = kept || pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"];
    }));
    if (kept) return false;
    Patch(kube::kNodes, node, "spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}");
    for (const std::string& pod : pods) std::ignore = Evict(pod);
    if (pods.empty()) Delete(kube::kNodes, node);
    return pods.empty();
  }

 private:
  int made_ = 0;
};

TEST_P(AutoscalerTest, AGroupGetsItsNodesFromNoneAndADriftReplacesThemAll) {
  for (const char* node : {"a1", "b1", "c1"}) Delete(kube::kNodes, node);
  Define(kNodePools);
  Apply("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {}}");
  StartExtender();
  scheduler = StartScheduler(TheCluster());
  RegisterWebhooks(TheCluster());
  Apply(ClassYaml("db", fmt::format("quorum: {{{}}}", GetParam().quorum)));
  Apply(StatefulSetYaml("db", {GetParam().size, "db"}));
  const auto whole = [&] {
    Provision();
    int placed = 0;
    for (const auto& [node, pods] : Nodes()) placed += pods;
    return placed == GetParam().size && Group().status.healthy_voters == GetParam().size;
  };
  Await("the group's first nodes", whole);

  Load drifted = Nodes();
  Await(
      "every drifted node to go",
      [&] {
        std::erase_if(drifted, [&](const auto& node) { return Retire(node.first); });
        return whole() && drifted.empty();
      },
      3min);
  AwaitCondition("db", "DomainTolerant", "True");
  EXPECT_TRUE(Events("db", "QuorumLost").empty());
  Delete(kNodePools, "default");
}

INSTANTIATE_TEST_SUITE_P(
    Classes, AutoscalerTest,
    testing::Values(
        Rotation{"Empty", "", 3},
        Rotation{"Signals",
                 "signalAutoscalers: true, topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone]", 3},
        Rotation{"Five", "topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone]", 5}),
    [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace ballast::lab
