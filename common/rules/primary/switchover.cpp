#include "common/rules/primary/switchover.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/replacement.h"
#include "common/rules/primary/primary.h"

namespace ballast::rules {
namespace {

bool RollsOut(const Member& member) {
  const kube::StatefulSetPtr& set = member.stateful_set;
  if (!member.pod || !set || set->on_delete) return false;
  // The controller deletes its first pod before it stores the revision that outdates it.
  return !set->observed || (member.Outdated() && !set->HoldsBack(*member.pod));
}

bool StillWaits(const Group& group, WallTime now) {
  const auto& request = group.switchover.drain;
  const api::SwitchoverPolicy& policy = PolicyOrDefault(group).switchover;
  return request && !request->declined && (policy.required || now < request->since + policy.timeout);
}

// A primary that has just stopped answering may not show as one.
bool MayLead(const Group& group, const Member& member) {
  return member.primary || member.leads_shard || (DrainIsRequested(group, member) && group.Primary() == nullptr);
}

bool CouldFollow(const Member& leader, const Member& other) {
  return &other != &leader && other.shard == leader.shard && other.votes && !other.scaled_away &&
         (other.electable || !leader.primary);
}

// Why no switchover will be tried.
Problem Hopeless(const Group& group, const Member& member) {
  if (Problem why = NoSwitchover(group)) return why;
  if (!IsDueForRemoval(member)) return "its node is not cordoned. Cordon it, and try again";
  const auto stands_by = [&](const Member& other) {
    return CouldFollow(member, other) && other.node && !other.node->leaving && !other.Down();
  };
  if (std::ranges::none_of(group.members, stands_by)) return "no other member could take over now";
  return std::nullopt;
}

}  // namespace

bool MovesBeforeRemoval(const Group& group) {
  const api::SwitchoverPolicy& policy = PolicyOrDefault(group).switchover;
  return policy.before_drain && (policy.enabled || !group.handover.by_operator);
}

Problem NoSwitchover(const Group& group) {
  if (group.handover.unsupported) return group.handover.unsupported;
  if (!MovesBeforeRemoval(group)) return "its class does not let Ballast move it (switchoverPolicy)";
  if (group.paused_by) return fmt::format("{} has the annotation {}", *group.paused_by, api::kPauseAnnotation);
  if (group.switchover.reversals >= kMostReversals) return "its switchovers keep being undone";
  return std::nullopt;
}

bool IsDueForRemoval(const Member& member) {
  if ((member.node && (member.node->draining || member.node->outdated)) || RollsOut(member)) return true;
  const auto replacement = member.stateful_set ? api::ReplacementOn(*member.stateful_set) : std::nullopt;
  return replacement && replacement->member == member.name;
}

bool DrainIsRequested(const Group& group, const Member& member) {
  return group.switchover.drain && member.pod && group.switchover.drain->uid == member.pod->uid;
}

// A group has one request at a time, so the leaders of several shards take turns.
bool IsToBeRequested(const Group& group, const Member& member, WallTime now) {
  return !DrainIsRequested(group, member) && !StillWaits(group, now) && !Hopeless(group, member);
}

Objection AwaitsSwitchover(const Group& group, const Member& member, WallTime now, Departure departure) {
  if (!MayLead(group, member) || member.Down() || group.stopping) return std::nullopt;
  const auto& request = group.switchover.drain;
  const bool requested = DrainIsRequested(group, member);
  const Problem hopeless = Hopeless(group, member);
  const std::string obstacle = hopeless.value_or(requested ? request->obstacle : "");
  const std::string so_far = obstacle.empty() ? "" : ". It has not moved yet: " + obstacle;
  if (PolicyOrDefault(group).switchover.required) {
    if (departure == Departure::kScaleDown ||
        std::ranges::none_of(group.members, [&](const Member& other) { return CouldFollow(member, other); }))
      return std::nullopt;
    return Refusal{Reason::kSwitchoverInProgress,
                   fmt::format("it is the primary of group {}, and stays until another member is "
                               "(switchoverPolicy.required){}",
                               group.Key(), so_far)};
  }
  // Only drains and controllers try again by themselves.
  const bool patient = departure == Departure::kEviction || (departure == Departure::kDelete && RollsOut(member));
  if (!patient || hopeless || (requested && !StillWaits(group, now))) return std::nullopt;
  return Refusal{Reason::kSwitchoverInProgress,
                 fmt::format("it is the primary of group {}, which Ballast moves to another member first "
                             "(beforeDrain). The drain or rollout goes on by itself afterwards{}",
                             group.Key(), so_far)};
}

std::optional<std::string> HowSwitchoverEnded(const Group& group, const Member& member, WallTime now) {
  const auto& last = group.switchover.last_attempt;
  if (MayLead(group, member) && DrainIsRequested(group, member)) {
    const std::string& obstacle = group.switchover.drain->obstacle;
    return fmt::format("{} goes as the primary, so group {} fails over. There was no switchover: {}", member.name,
                       group.Key(), obstacle.empty() ? "none had ended by switchoverPolicy.timeout" : obstacle);
  }
  if (!last || last->cause != api::SwitchoverCause::kDrain || last->result != api::SwitchoverResult::kSucceeded ||
      last->from != member.name || member.pod->created > last->finished || now > last->finished + 5min)
    return std::nullopt;
  return fmt::format("Ballast has moved the primary of group {} from {} to {}", group.Key(), last->from, last->to);
}

}  // namespace ballast::rules
