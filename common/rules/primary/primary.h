#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/rules/quorum/group.h"

// Where a primary should be.
namespace ballast::rules {

// How well a node suits the primary. Higher is better.
struct Fit {
  bool required = false;
  int weight = 0;

  auto operator<=>(const Fit&) const = default;
};

Fit FitOf(const kube::NodeAffinity& affinity, const kube::Node& node);

// The primaries of a class's other groups, by the value of its spreadBy label. Each domain that holds a possible
// primary is listed, if only with zero. A switchover under way counts as done.
using PrimaryCounts = std::map<std::string, int, std::less<>>;

// The most that an int holds for a node without the label, which therefore ranks last; 0 without spreadBy.
int PrimariesNear(const api::PrimaryPolicy& policy, const PrimaryCounts& counts, const kube::Node& node);

// The node under which a group's primary is counted; empty for none.
std::string SeatOfPrimary(const Group& group);

// A reason to move the primary, and the members that would satisfy it, whatever their state.
struct SwitchoverGoal {
  api::SwitchoverCause cause = api::SwitchoverCause::kAffinity;
  std::string complaint;
  std::vector<const Member*> better;
};

// Nothing when the primary is where it should be. The group needs a primary policy, and a primary on a known node.
std::optional<SwitchoverGoal> GoalFor(const Group& group, const PrimaryCounts& counts);
// Set when the primary is on an outdated node, and a standby is on one that will last longer. Its budget may keep every
// eviction away, so this cannot wait for a drain. `holds_a_primary` is about other groups.
std::optional<SwitchoverGoal> GoalOffOutdatedNode(const Group& group,
                                                  const std::function<bool(const std::string& node)>& holds_a_primary);
// Any other member will do.
SwitchoverGoal GoalToEvict(const Group& group, api::SwitchoverCause cause = api::SwitchoverCause::kDrain);

// The class's, or else the defaults, which ask nothing of the primary's node.
const api::PrimaryPolicy& PolicyOrDefault(const Group& group);

// Why this is no time for a switchover. The more pressing the cause, the less it waits for.
Problem Unsettled(const Group& group, WallTime now, api::SwitchoverCause cause = api::SwitchoverCause::kAffinity);
// Why the member must not be promoted for that cause, lag and volumes aside.
Problem Unpromotable(const Group& group, const Member& member, api::SwitchoverCause cause);
// Why its known lag is too large.
Problem Lagging(const api::SwitchoverPolicy& policy, const Lag& lag);

// The one that will stay longest. Then by preference, fewest primaries nearby, least lag, oldest Ready and name.
// Whoever has just failed comes last.
const Member& BestCandidate(const Group& group, const PrimaryCounts& counts,
                            const std::vector<const Member*>& candidates);

}  // namespace ballast::rules
