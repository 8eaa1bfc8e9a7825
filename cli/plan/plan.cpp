#include <fmt/core.h>

#include <algorithm>

#include "cli/cluster/survey.h"
#include "cli/commands.h"
#include "cli/plan/waves.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

// kubeadm's etcd runs in static pods, which no drain evicts and no budget covers. They stop with their nodes.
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

// Everything that has a say in a drain.
class DrainRules {
 public:
  DrainRules(const ClusterView& cluster, const Survey& survey, const std::string& ns)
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
  DrainRules(const DrainRules&) = delete;
  DrainRules& operator=(const DrainRules&) = delete;

  const rules::DrainLimits& Limits() const { return limits_; }

 private:
  const rules::Group etcd_;
  rules::DrainLimits limits_;
};

std::vector<std::string> NamesOf(const rules::Topology& topology, const std::vector<rules::NodeId>& nodes) {
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), [&](rules::NodeId node) { return topology.At(node).name; });
  return names;
}

std::vector<std::string> ObstaclesToWave(const ClusterView& cluster, const rules::DrainLimits& limits,
                                         const std::vector<rules::NodeId>& nodes) {
  std::vector<std::string> obstacles;
  for (const rules::Blocker& blocker : limits.Blockers()) {
    if (std::ranges::binary_search(nodes, blocker.node))
      obstacles.push_back(fmt::format("{}: {}", cluster.Nodes()->At(blocker.node).name, blocker.refusal.message));
  }
  if (!obstacles.empty()) return obstacles;
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (const rules::Objection objection = limit.Against(nodes)) obstacles.push_back(objection->message);
  }
  return obstacles;
}

std::vector<std::string> Unsettled(const ClusterView& cluster, const Survey& survey, const std::string& ns) {
  std::vector<std::string> obstacles;
  const auto examine = [&](const rules::Group& group) {
    std::string state = group.unknown.value_or(rules::DescribeUnavailable(group));
    if (group.unusable) state = group.unusable->message;
    if (state.empty() && group.switchover.intent) state = "it is moving its primary";
    if (state.empty() || group.stopping) return;
    for (const rules::Member& member : group.members) {
      if (const auto root = rules::FindRootCause(*cluster.Nodes(), group, member, cluster.VolumesIn(group.ns)))
        state += fmt::format("; {} {} ({})", member.name, root->cause, root->remedy);
    }
    obstacles.push_back(fmt::format("group {}: {}", group.Key(), state));
  };
  for (const GroupView& view : survey.groups) examine(view.group);
  examine(StaticEtcd(cluster, ns));
  for (const BudgetView& view : survey.budgets) {
    if (!view.pods.empty() && view.spare > 0 && (!view.budget->observed || view.budget->disruptions_allowed <= 0))
      obstacles.push_back(fmt::format("PodDisruptionBudget {} allows no disruption now", view.budget->Key()));
  }
  return obstacles;
}

}  // namespace

Result<PlanReport> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  const rules::Topology& topology = *cluster.Nodes();
  const auto nodes = ChooseNodes(topology, choice);
  if (!nodes) return nodes.error();
  const DrainRules drain_rules(cluster, *survey, ns);
  const rules::WavePlan plan = rules::PlanWaves(topology, drain_rules.Limits(), *nodes, max_nodes);

  PlanReport report{.ns = ns, .lower_bound = plan.lower_bound, .max_nodes = max_nodes, .findings = survey->gaps};
  std::erase_if(report.findings, [](const Finding& gap) { return gap.subject == kube::kStorageClasses.kind; });
  for (const std::vector<rules::NodeId>& wave : plan.waves) report.waves.push_back(NamesOf(topology, wave));
  for (const rules::Blocker& blocker : plan.blocked) {
    const std::string& node = topology.At(blocker.node).name;
    if (report.blocked.empty() || report.blocked.back().node != node) {
      report.blocked.push_back(
          {node, blocker.subject, std::string(Name(blocker.refusal.reason)), blocker.refusal.message});
    } else if (blocker.subject != report.blocked.back().subject) {
      report.blocked.back().others.push_back(blocker.subject);
    }
  }
  for (const rules::WavePlan::Demand& demand : plan.demands) {
    const bool budget = demand.limit->kind == rules::DrainLimit::Kind::kBudget;
    report.limited_by.push_back({demand.limit->subject, budget, demand.waves,
                                 fmt::format("has {} {} on these nodes, and can spare {} at a time", demand.taken,
                                             budget ? "pods" : "voters", demand.limit->capacity)});
  }
  return report;
}

Result<WaitReport> CheckNextWave(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  // A plan can come with a warning. This answer is a bare yes.
  for (const Finding& gap : survey->gaps) {
    if (gap.subject == kube::kBudgets.kind || gap.subject == kube::kReplicaGroups.kind) return Error{gap.message};
  }
  if (choice.Empty()) return WaitReport{{}, Unsettled(cluster, *survey, ns)};
  const auto nodes = ChooseNodes(*cluster.Nodes(), choice);
  if (!nodes) return nodes.error();
  return WaitReport{NamesOf(*cluster.Nodes(), *nodes),
                    ObstaclesToWave(cluster, DrainRules(cluster, *survey, ns).Limits(), *nodes)};
}

}  // namespace ballast::cli
