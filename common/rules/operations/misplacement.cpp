#include "common/rules/operations/misplacement.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/text.h"
#include "common/rules/operations/proposal.h"
#include "common/rules/primary/primary.h"

namespace ballast::rules {
namespace {

// Who is in each domain, counted as placement counts.
class Residents {
 public:
  Residents(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of) {
    for (const std::string& key : group.quorum.TopologyKeys()) {
      for (const Member& member : group.members) {
        const bool stays = member.TakesSeat() && !member.scaled_away;
        const auto domain = stays ? DomainOf(topology, member, affinity_of, key) : std::nullopt;
        if (!domain) continue;
        std::vector<const Member*>& members = members_[{key, *domain}];
        if (members.empty() || members.back()->name != member.name) members.push_back(&member);
      }
    }
  }

  // Those of a spread in the node's domain.
  std::vector<std::string> Near(const Spread& spread, const std::string& key, const kube::Node& node) const {
    std::vector<std::string> names;
    const auto domain = node.labels.Find(key);
    const auto found = domain ? members_.find({key, std::string(*domain)}) : members_.end();
    if (found == members_.end()) return names;
    for (const Member* member : found->second) {
      if (spread.Has(*member)) names.push_back(member->name);
    }
    return names;
  }
  int Beside(const Member& member, const Spread& spread, const std::string& key, const kube::Node& node) const {
    const std::vector<std::string> names = Near(spread, key, node);
    return static_cast<int>(std::ssize(names) - std::ranges::count(names, member.name));
  }

 private:
  std::map<std::pair<std::string, std::string>, std::vector<const Member*>> members_;  // by key and domain
};

// Set when the primary is not where it belongs, and no standby is on a better node.
std::optional<SwitchoverGoal> GoalWithoutCandidate(const Group& group) {
  const Member* primary = group.Primary();
  if (group.PrimaryPolicy() == nullptr || primary == nullptr || !primary->node) return std::nullopt;
  auto goal = GoalFor(group, {});
  return goal && goal->cause == api::SwitchoverCause::kAffinity && goal->better.empty() ? goal : std::nullopt;
}

bool IsBetter(const Group& group, const Residents& residents, const Misplacement& misplaced, const kube::Node& node) {
  const Member& member = *misplaced.member;
  if (group.scheduling_class && !group.scheduling_class->Admits(node)) return false;
  bool mends = misplaced.outside_class;
  for (const Spread& spread : SpreadsOf(group, member)) {
    for (const std::string& key : group.quorum.TopologyKeys()) {
      const int here = residents.Beside(member, spread, key, *member.node);
      const int there = residents.Beside(member, spread, key, node);
      if (there > here && there >= spread.cap) return false;
      mends = mends || (there < here && here >= spread.cap);
    }
  }
  if (mends || !misplaced.could_be_candidate) return mends;
  const kube::NodeAffinity& affinity = group.PrimaryPolicy()->affinity;
  return FitOf(affinity, node) > FitOf(affinity, *group.Primary()->node);
}

}  // namespace

std::vector<Misplacement> FindMisplaced(const Topology& topology, const Group& group,
                                        const VolumeAffinities& affinity_of) {
  const Residents residents(topology, group, affinity_of);
  const std::optional<SwitchoverGoal> goal = GoalWithoutCandidate(group);
  std::vector<Misplacement> found;
  for (const Member& member : group.members) {
    if (!member.node || member.scaled_away || member.pod->owner_kind == "Job") continue;
    Misplacement misplaced{&member, group.scheduling_class && !group.scheduling_class->Admits(*member.node)};
    std::vector<std::string> complaints;
    if (misplaced.outside_class) {
      complaints.push_back(fmt::format("{} is on {}, outside SchedulingClass {}", member.name, member.node->name,
                                       group.scheduling_class->name));
    }
    for (const Spread& spread : SpreadsOf(group, member)) {
      for (const std::string& key : group.quorum.TopologyKeys()) {
        if (residents.Beside(member, spread, key, *member.node) < spread.cap) continue;
        misplaced.crowded_by.push_back(key);
        complaints.push_back(fmt::format("{}={} holds {}, and may hold {}{}", key, member.node->labels.Get(key),
                                         JoinSome(residents.Near(spread, key, *member.node)), spread.cap,
                                         spread.need != nullptr ? " of " + spread.need->name : ""));
      }
    }
    misplaced.could_be_candidate = goal && !Leads(member) && member.electable && member.votes;
    if (misplaced.could_be_candidate) complaints.push_back(goal->complaint + ", and no standby is on a better node");
    misplaced.complaint = Join(complaints, "; ");
    if (!complaints.empty()) found.push_back(std::move(misplaced));
  }
  // Among equals the highest ordinal is first, as in a rollout.
  std::ranges::sort(found, {}, [&](const Misplacement& each) {
    return std::tuple(Leads(*each.member), -std::ssize(each.crowded_by) - (each.outside_class ? 1 : 0),
                      group.members.data() - each.member);
  });
  return found;
}

std::vector<NodeId> BetterNodes(const Topology& topology, const Group& group, const Misplacement& misplaced,
                                const VolumeAffinities& affinity_of) {
  const Residents residents(topology, group, affinity_of);
  const Member next = Successor(*misplaced.member);
  const Placement placement(topology, group, next, affinity_of);
  std::vector<NodeId> nodes = Destinations(topology).Suitable(group, *misplaced.member, affinity_of);
  std::erase_if(nodes, [&](NodeId node) {
    return !TakesPods(topology.At(node)) || placement.Check(node) ||
           !IsBetter(group, residents, misplaced, topology.At(node));
  });
  return nodes;
}

bool HasImproved(const Topology& topology, const Group& group, const Member& member, const std::string& before,
                 const VolumeAffinities& affinity_of) {
  const auto old_node = topology.Find(before);
  if (!old_node) return true;
  Group then = group;
  Member& moved = *std::ranges::find(then.members, member.name, &Member::name);
  moved.node = topology.Nodes()[*old_node];
  // The role may have come to it since.
  moved.primary = false;
  const std::vector<Misplacement> faults = FindMisplaced(topology, then, affinity_of);
  const auto own = std::ranges::find(faults, &moved, &Misplacement::member);
  return own == faults.end() || IsBetter(then, Residents(topology, then, affinity_of), *own, *member.node);
}

}  // namespace ballast::rules
