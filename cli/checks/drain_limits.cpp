#include "cli/checks/drain_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::rules {
namespace {

bool CountsAsAvailable(const Group& group, const Member& member) {
  return member.votes && member.Healthy() && !member.scaled_away && !member.settles &&
         group.DisruptionHold(member) == nullptr;
}

// Whether any of its members could stand in for any other, so that only their number matters. An application
// that is asked may have rules of its own.
bool OnlyCounts(const Group& group, const Tally& tally) {
  return !group.probe && group.quorum.one_domain_at_a_time.value_or("").empty() && !group.one_set_at_a_time &&
         tally.may_go < tally.voters &&
         std::ranges::all_of(
             group.members,
             [&](const Member& member) {
               return CountsAsAvailable(group, member) && member.electable && member.up_to_date;
             });
}

// A drain evicts in no fixed order, so each member is judged as the last to go.
Objection MayGoTogether(const Topology& topology, const Group& group, std::span<const NodeId> nodes) {
  Group after = group;
  std::vector<std::size_t> leaving;
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    const auto node = group.members[i].pod ? topology.Find(group.members[i].pod->node) : std::nullopt;
    if (!node || std::ranges::count(nodes, *node) == 0) continue;
    leaving.push_back(i);
    after.members[i].MarkUnhealthy("would be evicted too");
  }
  for (const std::size_t i : leaving) {
    const Health marked = std::exchange(after.members[i].health, group.members[i].health);
    if (Objection objection = MayDisrupt(after, after.members[i])) return objection;
    after.members[i].health = marked;
  }
  return std::nullopt;
}

}  // namespace

bool DrainEvicts(const kube::Pod& pod) {
  return pod.owner_kind != "DaemonSet" && !pod.annotations.Has("kubernetes.io/config.mirror");
}

Objection DrainLimit::Against(std::span<const NodeId> nodes) const {
  std::vector<NodeId> own;
  int taken = 0;
  for (const NodeId node : nodes) {
    const auto weight = weights.find(node);
    if (weight == weights.end()) continue;
    own.push_back(node);
    taken += weight->second;
  }
  if (Objection found = objection && !own.empty() ? objection(own) : std::nullopt) return found;
  if (taken <= capacity) return std::nullopt;
  if (kind == Kind::kBudget) {
    return Refusal{
        Reason::kBudgetWouldRefuse,
        fmt::format("PodDisruptionBudget {} would lose {} pods at once, and allows {} now", subject, taken, capacity)};
  }
  return Refusal{Reason::kQuorumWouldBeLost,
                 fmt::format("group {} would lose {} voters at once, and can spare {} now", subject, taken, capacity)};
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
  const std::optional<Tally> tally = Count(group);
  DrainLimit limit{DrainLimit::Kind::kGroup, group.Key(), {}, tally ? tally->may_go : 0};
  if (!tally || !OnlyCounts(group, *tally)) {
    limit.objection = [&topology, &group](std::span<const NodeId> nodes) {
      return MayGoTogether(topology, group, nodes);
    };
  }
  std::map<NodeId, Refusal> refused;
  for (const Member& member : group.members) {
    const auto node = member.pod ? DrainedFrom(*member.pod) : std::nullopt;
    if (!node) continue;
    limit.weights[*node] += CountsAsAvailable(group, member) ? 1 : 0;
    Objection objection = MayDisrupt(group, member);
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
