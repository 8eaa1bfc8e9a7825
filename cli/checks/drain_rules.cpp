#include "cli/checks/drain_rules.h"

#include <fmt/core.h>

namespace ballast::cli {

rules::Group StaticEtcd(const ClusterView& cluster, const std::string& ns) {
  rules::Group group{.ns = "kube-system", .name = "etcd", .found_by_namespace = true};
  if (!ns.empty() && ns != group.ns) return group;
  for (const kube::PodPtr& pod : cluster.PodsMatching(group.ns, kube::LabelSelector::Equals({{"component", "etcd"}}))) {
    if (rules::DrainEvicts(*pod)) continue;
    const kube::NodePtr node = cluster.Node(pod->node);
    const bool healthy = pod->ready && node && node->ready;
    group.members.push_back({pod->name, pod, node, healthy ? rules::Health::kHealthy : rules::Health::kNotReady});
  }
  group.desired_voters = static_cast<int>(group.members.size());
  group.quorum.max_unavailable = 1;
  return group;
}

DrainRules::DrainRules(const ClusterView& cluster, const Survey& survey, const std::string& ns)
    : etcd_(StaticEtcd(cluster, ns)), limits_(*cluster.Nodes()) {
  for (const auto* views : {&survey.groups, &survey.lookalikes}) {
    for (const GroupView& view : *views) limits_.AddGroup(view.group, cluster.VolumesIn(view.group.ns));
  }
  limits_.AddGroup(etcd_, cluster.VolumesIn(etcd_.ns));
  for (const BudgetView& view : survey.budgets) limits_.AddBudget(view.budget, view.pods);
  for (const UnjudgedPod& each : survey.unjudged) {
    limits_.Block(*each.pod, each.pod->Key(),
                  {rules::Reason::kStateUnknown, fmt::format("{} cannot be judged: {}", each.pod->name, each.why)});
  }
}

}  // namespace ballast::cli
