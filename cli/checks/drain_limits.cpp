#include "cli/checks/drain_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/rules/quorum/budgets.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::rules {

bool DrainEvicts(const kube::Pod& pod) {
  return pod.owner_kind != "DaemonSet" && !pod.annotations.Has("kubernetes.io/config.mirror");
}

std::vector<const Member*> DrainLimit::MembersOn(std::span<const NodeId> nodes) const {
  std::vector<const Member*> found;
  for (const NodeId node : nodes) {
    if (const auto on = members.find(node); on != members.end())
      std::ranges::copy(on->second, std::back_inserter(found));
  }
  return found;
}

Objection DrainLimit::Against(std::span<const NodeId> nodes) const {
  int taken = 0;
  for (const NodeId node : nodes) taken += weights.contains(node) ? weights.at(node) : 0;
  if (kind == Kind::kBudget) {
    if (taken <= capacity) return std::nullopt;
    return Refusal{
        Reason::kBudgetWouldRefuse,
        fmt::format("PodDisruptionBudget {} would lose {} pods at once, and allows {} now", subject, taken, capacity)};
  }
  Objection objection = margin->Refuse(Departure::kEviction, MembersOn(nodes));
  if (objection && taken > capacity && capacity > 0)
    objection->message =
        fmt::format("group {} would lose {} voters at once, and can spare {} now", subject, taken, capacity);
  return objection;
}

std::optional<NodeId> DrainLimits::DrainedFrom(const kube::Pod& pod) const {
  return destinations_.Nodes().Find(pod.node);
}

void DrainLimits::Block(const kube::Pod& pod, std::string subject, Refusal refusal) {
  if (const auto node = DrainedFrom(pod)) blockers_.push_back({*node, std::move(subject), std::move(refusal)});
}

// A member that a drain leaves in place counts too: the node is drained because it is about to stop.
void DrainLimits::AddGroup(const Group& group, const VolumeAffinities& affinity_of) {
  const Topology& topology = destinations_.Nodes();
  const auto margin = std::make_shared<const Margin>(group);
  DrainLimit limit{DrainLimit::Kind::kGroup, group.Key(), {}, margin->MayGo(), margin};
  std::map<NodeId, Refusal> refused;
  for (const Member& member : group.members) {
    const auto node = member.pod ? DrainedFrom(*member.pod) : std::nullopt;
    if (!node) continue;
    limit.weights[*node] += member.votes && group.Counts(member) ? 1 : 0;
    limit.members[*node].push_back(&member);
    Objection objection = margin->Refuse(Departure::kEviction, std::array{&member});
    if (!objection && member.Healthy() && DrainEvicts(*member.pod))
      objection = destinations_.NoWayBack(group, member, affinity_of);
    if (!objection || refused.contains(*node)) continue;
    NameRootCauses(topology, group, affinity_of, *objection);
    objection->message = fmt::format("{} cannot go: {}", member.name, objection->message);
    refused.emplace(*node, *std::move(objection));
  }
  for (const auto& [node, weight] : limit.weights) {
    Objection objection = refused.contains(node) ? Objection(refused.at(node)) : limit.Against(std::array{node});
    if (objection) blockers_.push_back({node, limit.subject, *std::move(objection)});
  }
  limits_.push_back(std::move(limit));
}

void DrainLimits::AddBudget(const kube::BudgetPtr& budget, std::span<const kube::PodPtr> pods) {
  DrainLimit limit{DrainLimit::Kind::kBudget, budget->Key(), {}, budget->observed ? budget->disruptions_allowed : 0};
  kube::Budget spent = *budget;
  spent.disruptions_allowed = 0;
  const std::array only{std::make_shared<const kube::Budget>(std::move(spent))};
  for (const kube::PodPtr& pod : pods) {
    const auto node = DrainEvicts(*pod) ? DrainedFrom(*pod) : std::nullopt;
    if (!node) continue;
    // It draws on the budget if a spent one would keep it.
    if (BudgetObjection(*pod, only)) ++limit.weights[*node];
    const auto [first, added] = budget_of_.try_emplace(pod.get(), budget);
    if (Objection overlap = added ? std::nullopt : BudgetObjection(*pod, std::array{first->second, budget}))
      Block(*pod, pod->Key(), *std::move(overlap));
  }
  for (const auto& [node, weight] : limit.weights) {
    if (Objection objection = limit.Against(std::array{node}))
      blockers_.push_back({node, limit.subject, *std::move(objection)});
  }
  limits_.push_back(std::move(limit));
}

}  // namespace ballast::rules
