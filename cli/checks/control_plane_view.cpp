#include <algorithm>

#include "cli/checks/checks.h"
#include "cli/checks/drain_rules.h"

namespace ballast::cli {
namespace {

// Where some nodes have etcd's role, the others run none.
std::vector<kube::NodePtr> EtcdNodes(const ClusterView& cluster) {
  std::vector<kube::NodePtr> nodes;
  for (const std::string_view role : rules::kControlPlaneRoles) {
    for (const kube::NodePtr& node : cluster.Nodes()->Nodes()) {
      if (rules::HasRole(*node, role)) nodes.push_back(node);
    }
    if (!nodes.empty()) break;
  }
  return nodes;
}

// OpenShift and kOps run etcd in static pods too, under labels of their own.
std::vector<kube::PodPtr> OtherEtcdPods(const ClusterView& cluster, const std::string& ns) {
  std::vector<kube::PodPtr> pods =
      cluster.PodsMatching("kube-system", kube::LabelSelector::Equals({{"k8s-app", "etcd-manager-main"}}));
  if (!pods.empty() || !ns.empty()) return pods;
  return cluster.PodsMatching("openshift-etcd", kube::LabelSelector::Equals({{"app", "etcd"}}));
}

}  // namespace

std::optional<GroupView> ControlPlaneView(const ClusterView& cluster, const std::string& ns) {
  rules::Group group = StaticEtcd(cluster, ns);
  if (!ns.empty() && ns != group.ns) return std::nullopt;
  for (const kube::PodPtr& pod : group.members.empty() ? OtherEtcdPods(cluster, ns) : std::vector<kube::PodPtr>()) {
    const kube::NodePtr node = cluster.Node(pod->node);
    const bool healthy = pod->ready && node && node->ready;
    group.members.push_back({pod->name, pod, node, healthy ? rules::Health::kHealthy : rules::Health::kNotReady});
  }
  const bool has_pods = !group.members.empty();
  if (!has_pods) group.name = "control-plane";
  for (const kube::NodePtr& node : EtcdNodes(cluster)) {
    // A node that is down may have lost its pod.
    if (has_pods && (node->ready || std::ranges::count(group.members, node, &rules::Member::node) > 0)) continue;
    group.members.push_back(
        {node->name, nullptr, node, node->ready ? rules::Health::kHealthy : rules::Health::kNodeNotReady});
  }
  if (group.members.empty()) return std::nullopt;
  group.desired_voters = static_cast<int>(group.members.size());
  group.Require({});
  group.quorum.topology_keys.emplace();
  const auto named = std::make_shared<const api::ReplicaGroup>(
      api::ReplicaGroup{{.ns = group.ns, .name = group.name}, {.profile = "etcd"}});
  return GroupView{
      .facts = {.group = named, .stored = false}, .group = std::move(group), .assumed = true, .control_plane = true};
}

}  // namespace ballast::cli
