#include "cli/checks/drain_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.h"
#include "common/rules/primary/switchover.h"
#include "common/rules/quorum/budgets.h"
#include "common/rules/quorum/placement/way_back.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::rules {
namespace {

constexpr const char* kControlPlane = "control-plane";
// To word a refusal, or to find a way back, takes a look at every member. In a larger group that is not done for each.
constexpr std::size_t kSmallGroup = 32;

// Asks for the way back of only one of the members that are placed alike.
class WaysBack {
 public:
  WaysBack(Destinations& destinations, const Group& group, const VolumeAffinities& affinity_of)
      : destinations_(destinations), group_(group), affinity_of_(affinity_of) {
    if (group.members.size() <= kSmallGroup) return;
    for (const Member& member : group.members) {
      if (!member.node || !member.TakesSeat()) continue;
      for (const std::string& key : group.quorum.TopologyKeys()) {
        ++residents_[{key, member.node->labels.Get(key), std::nullopt}];
        if (member.shard) ++residents_[{key, member.node->labels.Get(key), member.shard}];
      }
    }
  }

  Objection None(const Member& member, NodeId own) {
    if (group_.members.size() <= kSmallGroup || !member.node)
      return destinations_.NoWayBack(group_, member, affinity_of_);
    const Likeness likeness = LikenessOf(member, own);
    if (returning_.contains(likeness)) return std::nullopt;
    Objection objection = destinations_.NoWayBack(group_, member, affinity_of_);
    if (!objection && IsMadeAnew(member)) returning_.insert(likeness);
    return objection;
  }

 private:
  // The nodes that suit it (null for its own alone), whether its own is one, and how crowded its domains are.
  using Likeness = std::tuple<const std::vector<NodeId>*, bool, std::vector<int>>;

  Likeness LikenessOf(const Member& member, NodeId own) {
    const std::vector<NodeId>& suitable = destinations_.Suitable(group_, member, affinity_of_);
    const bool suits = std::ranges::find(suitable, own) != suitable.end();
    std::vector<int> crowds{member.TakesSeat() ? 1 : 0};
    for (const std::string& key : group_.quorum.TopologyKeys()) {
      const auto domain = member.node->labels.Find(key);
      crowds.push_back(domain ? residents_[{key, *domain, std::nullopt}] : -1);
      crowds.push_back(domain ? residents_[{key, *domain, member.shard}] : -1);
    }
    return {suits && suitable.size() == 1 ? nullptr : &suitable, suits, std::move(crowds)};
  }

  Destinations& destinations_;
  const Group& group_;
  const VolumeAffinities& affinity_of_;
  // By key, domain and shard.
  std::map<std::tuple<std::string, std::string_view, std::optional<std::string>>, int> residents_;
  std::set<Likeness> returning_;
};

}  // namespace

bool DrainEvicts(const kube::Pod& pod) {
  return pod.owner_kind != "DaemonSet" && !pod.annotations.Has("kubernetes.io/config.mirror");
}

bool HasRole(const kube::Node& node, std::string_view role) {
  return node.labels.Find(role).value_or("false") != "false";
}

bool RunsControlPlane(const kube::Node& node) {
  return std::ranges::any_of(kControlPlaneRoles, [&](std::string_view role) { return HasRole(node, role); });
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
  if (kind == Kind::kGroup) {
    Objection objection = margin->Refuse(Departure::kEviction, MembersOn(nodes));
    if (objection && taken > capacity && capacity > 0)
      objection->message =
          fmt::format("group {} would lose {} voters at once, and can spare {} now", subject, taken, capacity);
    return objection;
  }
  if (taken <= capacity) return std::nullopt;
  if (kind == Kind::kControlPlane) {
    return Refusal{Reason::kQuorumWouldBeLost,
                   fmt::format("the control plane would lose {} nodes at once. Take them one at a time", taken)};
  }
  if (kind == Kind::kStorage) {
    return Refusal{
        Reason::kBudgetWouldRefuse,
        fmt::format("{} may keep a volume's replicas on any {} nodes. Take them one at a time", subject, taken)};
  }
  return Refusal{
      Reason::kBudgetWouldRefuse,
      fmt::format("PodDisruptionBudget {} would lose {} pods at once, and allows {} now", subject, taken, capacity)};
}

DrainLimits::DrainLimits(const Topology& topology) : destinations_(topology) {
  DrainLimit limit{DrainLimit::Kind::kControlPlane, kControlPlane, {}, 1};
  std::vector<std::string> away;
  for (NodeId node = 0; node < topology.Nodes().size(); ++node) {
    if (!RunsControlPlane(topology.At(node))) continue;
    limit.weights[node] = 1;
    if (!topology.At(node).ready) away.push_back(topology.At(node).name);
  }
  for (const auto& [node, weight] : limit.weights) {
    if (away.empty() || !topology.At(node).ready) continue;
    blockers_.push_back(
        {node,
         kControlPlane,
         {Reason::kQuorumWouldBeLost,
          fmt::format("the control plane may lose only one node at a time, and these are not Ready: {}. Repair "
                      "or remove them first",
                      JoinSome(away))}});
  }
  if (!limit.weights.empty()) limits_.push_back(std::move(limit));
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
  DrainLimit limit{DrainLimit::Kind::kGroup, group.Key(), {}, margin->MayGo(), &group, margin};
  WaysBack ways_back(destinations_, group, affinity_of);
  std::map<NodeId, Refusal> refused;
  std::map<Reason, std::string> first_refused;
  for (const Member& member : group.members) {
    const auto node = member.pod ? DrainedFrom(*member.pod) : std::nullopt;
    if (!node) continue;
    seats_.try_emplace(member.pod.get(), Seat{&group, &member, affinity_of});
    limit.weights[*node] += member.votes && group.Counts(member) ? 1 : 0;
    limit.members[*node].push_back(&member);
    if (refused.contains(*node)) continue;
    const std::optional<Shortfall> shortfall = margin->Against(Departure::kEviction, std::array{&member});
    if (shortfall && refused.size() >= kSmallGroup && first_refused.contains(shortfall->reason)) {
      refused.emplace(
          *node, Refusal{shortfall->reason, fmt::format("{} cannot go, for the same reason as {} of group {}",
                                                        member.name, first_refused[shortfall->reason], group.Key())});
      continue;
    }
    Objection objection = shortfall ? margin->Refuse(Departure::kEviction, std::array{&member}) : std::nullopt;
    if (!objection && member.Healthy() && DrainEvicts(*member.pod)) objection = ways_back.None(member, *node);
    if (!objection) continue;
    first_refused.try_emplace(objection->reason, member.name);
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

void DrainLimits::AddStorageNode(const std::string& subject, NodeId node) {
  const auto [entry, added] = storage_.try_emplace(subject, limits_.size());
  if (added) limits_.push_back({DrainLimit::Kind::kStorage, subject, {}, 1});
  limits_[entry->second].weights[node] = 1;
}

// Whether a drain gets the pod out from under a budget that would never let it go.
bool DrainLimits::LeavesByItself(const kube::Pod& pod, const kube::Budget& budget) const {
  // KubeVirt answers the eviction by migrating the machine.
  if (pod.labels.Get("kubevirt.io") == "virt-launcher") return true;
  const auto seat = seats_.find(&pod);
  if (seat == seats_.end() || !seat->second.member->primary) return false;
  const Group& group = *seat->second.group;
  bool has_standby = false;
  for (const Member& other : group.members) {
    if (other.primary || !other.pod) continue;
    if (budget.selector && budget.selector->Matches(other.pod->labels)) return false;
    has_standby = has_standby || (other.Healthy() && other.pod->node != pod.node);
  }
  // CloudNativePG and Zalando's operator move a primary off a cordoned node.
  return has_standby && (pod.labels.Has("cnpg.io/cluster") || pod.labels.Has("spilo-role") || !NoSwitchover(group));
}

// A node where the pod could run again while its own is drained. Of a pod in no group, little is known.
std::optional<NodeId> DrainLimits::Refuge(const kube::Pod& pod, const std::map<NodeId, int>& preferred) {
  const Topology& topology = destinations_.Nodes();
  const auto open = [&](NodeId node) { return TakesPods(topology.At(node)) && topology.At(node).name != pod.node; };
  if (const auto seat = seats_.find(&pod); seat != seats_.end()) {
    const auto& [group, member, affinity_of] = seat->second;
    if (!IsMadeAnew(*member)) return std::nullopt;
    const std::vector<NodeId>& suitable = destinations_.Suitable(*group, *member, affinity_of);
    const auto found = std::ranges::find_if(suitable, open);
    return found == suitable.end() ? std::nullopt : std::optional(*found);
  }
  if (pod.owner_kind.View().empty() || (!pod.claims.empty() && !pod.has_ephemeral_volume)) return std::nullopt;
  for (const auto& [node, weight] : preferred) {
    if (open(node)) return node;
  }
  for (NodeId node = 0; node < topology.Nodes().size(); ++node) {
    if (open(node) && kube::NodeRules().ToleratesAll(topology.At(node).taints)) return node;
  }
  return std::nullopt;
}

void DrainLimits::AddBudget(const kube::BudgetPtr& budget, std::span<const kube::PodPtr> pods) {
  DrainLimit limit{DrainLimit::Kind::kBudget, budget->Key(), {}, budget->observed ? budget->disruptions_allowed : 0};
  kube::Budget spent = *budget;
  spent.disruptions_allowed = 0;
  const std::array only{std::make_shared<const kube::Budget>(std::move(spent))};
  std::map<NodeId, std::vector<const kube::Pod*>> drawing;
  for (const kube::PodPtr& pod : pods) {
    const auto node = DrainEvicts(*pod) ? DrainedFrom(*pod) : std::nullopt;
    if (!node) continue;
    // Longhorn removes this budget from a cordoned node, once no volume depends on that node alone.
    if (pod->labels.Get("longhorn.io/component") == "instance-manager") {
      AddStorageNode(kube::Key(pod->ns, "longhorn"), *node);
      continue;
    }
    if (LeavesByItself(*pod, *budget)) continue;
    // It draws on the budget if a spent one would keep it.
    if (BudgetObjection(*pod, only)) {
      ++limit.weights[*node];
      drawing[*node].push_back(pod.get());
    }
    const auto [first, added] = budget_of_.try_emplace(pod.get(), budget);
    if (Objection overlap = added ? std::nullopt : BudgetObjection(*pod, std::array{first->second, budget}))
      Block(*pod, pod->Key(), *std::move(overlap));
  }
  for (const auto& [node, own] : drawing) {
    if (std::ssize(own) <= limit.capacity) continue;
    // A drain gets through these one after the other, if they can come back on a node that is not in its wave.
    std::vector<NodeId> refuges;
    for (const kube::Pod* pod : own) {
      if (const auto refuge = limit.capacity > 0 ? Refuge(*pod, limit.weights) : std::nullopt)
        refuges.push_back(*refuge);
    }
    if (refuges.size() < own.size()) {
      blockers_.push_back({node, limit.subject, *limit.Against(std::array{node})});
      continue;
    }
    limit.weights[node] = limit.capacity;
    for (const NodeId refuge : refuges) limit.weights.try_emplace(refuge, 1);
  }
  limits_.push_back(std::move(limit));
}

}  // namespace ballast::rules
