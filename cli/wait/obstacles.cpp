#include "cli/wait/obstacles.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/operations/stage.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

Problem WhyNotWhole(const ClusterView& cluster, const rules::Group& group) {
  constexpr int kMostCausesNamed = 6;
  std::string state = group.unknown.value_or(rules::DescribeUnavailable(group));
  if (group.unusable) state = group.unusable->message;
  if (state.empty() && group.switchover.intent) state = "it is moving its primary";
  if (state.empty() || group.stopping) return std::nullopt;
  for (int named = 0; const rules::Member& member : group.members) {
    const auto root = rules::FindRootCause(*cluster.Nodes(), group, member, cluster.VolumesIn(group.ns));
    if (!root) continue;
    state += fmt::format("; {} {} ({})", member.name, root->cause, root->remedy);
    if (++named == kMostCausesNamed) break;
  }
  return state;
}

}  // namespace

Result<Survey> SurveyFully(const ClusterView& cluster, const std::string& ns) {
  auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey;
  for (const Finding& gap : survey->gaps) {
    if (gap.subject == kube::kBudgets.kind || gap.subject == kube::kReplicaGroups.kind) return Error{gap.message};
  }
  return survey;
}

Obstacles ObstaclesToWave(const rules::Topology& topology, const rules::DrainLimits& limits,
                          const std::vector<rules::NodeId>& nodes) {
  Obstacles obstacles;
  for (const rules::Blocker& blocker : limits.Blockers()) {
    if (std::ranges::binary_search(nodes, blocker.node))
      obstacles.push_back(fmt::format("{}: {}", topology.At(blocker.node).name, blocker.refusal.message));
  }
  if (!obstacles.empty()) return obstacles;
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (const rules::Objection objection = limit.Against(nodes)) obstacles.push_back(objection->message);
  }
  return obstacles;
}

Problem UnfinishedRollout(const rules::Group& group, const api::ReplicaGroup& stored) {
  const api::ClassPtr& scheduling_class = group.scheduling_class;
  if (!scheduling_class || !scheduling_class->rollout || !scheduling_class->rollout->enabled || group.stopping)
    return std::nullopt;
  const api::Condition* said = stored.FindCondition(rules::kRolledOutCondition);
  if (said != nullptr && said->observed_generation < stored.generation)
    return "the extender has not reported on its rollout since the group was changed";
  if (said != nullptr && said->reason == Name(rules::Stage::kNotManaged)) return std::nullopt;
  if (said != nullptr && said->status != true) return "its rollout is not over: " + said->message;
  // A new pod template does not change the group's generation, so the condition may be from before it.
  std::vector<std::string> outdated;
  for (const rules::Member& member : group.members) {
    if (!member.stateful_set || !member.stateful_set->on_delete) continue;
    if (!member.stateful_set->observed) return "the StatefulSet controller has not seen the last change yet";
    if (member.Outdated()) outdated.push_back(member.name);
  }
  return outdated.empty() ? Problem() : "its rollout has yet to replace " + JoinSome(outdated);
}

std::multimap<std::string, std::string> Unsettled(const ClusterView& cluster, const Survey& survey,
                                                  const rules::DrainLimits& limits) {
  std::multimap<std::string, std::string> unsettled;
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (const Problem why = limit.group != nullptr ? WhyNotWhole(cluster, *limit.group) : std::nullopt)
      unsettled.emplace(limit.subject, fmt::format("group {}: {}", limit.subject, *why));
    if (limit.kind != rules::DrainLimit::Kind::kControlPlane) continue;
    for (const auto& [id, weight] : limit.weights) {
      if (const kube::Node& node = cluster.Nodes()->At(id); !node.ready)
        unsettled.emplace(limit.subject, fmt::format("the control plane's node {} is not Ready", node.name));
    }
  }
  for (const GroupView& view : survey.groups) {
    if (const Problem why = view.assumed ? std::nullopt : UnfinishedRollout(view.group, *view.facts.group))
      unsettled.emplace(view.group.Key(), fmt::format("group {}: {}", view.group.Key(), *why));
  }
  for (const BudgetView& view : survey.budgets) {
    const std::string key = view.budget->Key();
    if (!view.pods.empty() && view.spare > 0 && (!view.budget->observed || view.budget->disruptions_allowed <= 0))
      unsettled.emplace(key, fmt::format("PodDisruptionBudget {} allows no disruption now", key));
  }
  return unsettled;
}

}  // namespace ballast::cli
