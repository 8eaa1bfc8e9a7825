#include "common/rules/primary/switchover.h"

#include <fmt/core.h>

#include <algorithm>

namespace ballast::rules {

bool DrainIsRequested(const Group& group, const Member& member) {
  return group.switchover.drain && member.pod && group.switchover.drain->uid == member.pod->uid;
}

Objection AwaitsSwitchover(const Group& group, const Member& member, WallTime now) {
  const api::PrimaryPolicy* policy = group.PrimaryPolicy();
  if (!member.primary || policy == nullptr || !policy->switchover.enabled || !policy->switchover.before_drain)
    return std::nullopt;
  const api::SwitchoverStatus& status = group.switchover;
  if (DrainIsRequested(group, member) &&
      (status.drain->declined || now >= status.drain->since + policy->switchover.timeout)) {
    return std::nullopt;
  }
  const auto promotable = [](const Member* other) { return !Unpromotable(*other); };
  if (status.intent || status.reversals >= kMostReversals || group.handover.unsupported || group.paused_by ||
      Unsettled(group, now) || std::ranges::none_of(GoalToEvict(group).better, promotable)) {
    return std::nullopt;
  }
  return Refusal{
      Reason::kSwitchoverInProgress,
      fmt::format("it is the primary of group {}, which Ballast moves to another member first (beforeDrain). "
                  "The drain goes on by itself afterwards",
                  group.Key())};
}

}  // namespace ballast::rules
