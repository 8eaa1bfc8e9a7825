#include "common/rules/operations/proposal.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/rules/primary/switchover.h"
#include "common/rules/quorum/budgets.h"
#include "common/rules/quorum/disruption.h"

namespace ballast::rules {

bool ServesOperation(api::SwitchoverCause cause) {
  return cause == api::SwitchoverCause::kRepair || cause == api::SwitchoverCause::kRollout;
}

bool PrecedesRemoval(api::SwitchoverCause cause) {
  return cause == api::SwitchoverCause::kDrain || ServesOperation(cause);
}

bool Enabled(const Group& group, api::SwitchoverCause cause) {
  const api::ClassPtr& rules = group.scheduling_class;
  if (cause == api::SwitchoverCause::kRepair) return rules && rules->repair && rules->repair->enabled;
  if (cause == api::SwitchoverCause::kRollout) return rules && rules->rollout && rules->rollout->enabled;
  return cause == api::SwitchoverCause::kDrain ? MovesBeforeRemoval(group) : PolicyOrDefault(group).switchover.enabled;
}

bool Leads(const Member& member) { return member.primary || member.leads_shard; }

bool CanHandOver(const Group& group, const Member& member) {
  return &member == group.Primary() && !group.handover.unsupported &&
         std::ranges::any_of(GoalToEvict(group).better, &Member::votes);
}

bool IsOutdated(const Member& member) {
  return member.pod && member.stateful_set && !member.scaled_away && member.pod->owner_kind == "StatefulSet" &&
         member.stateful_set->Outdates(*member.pod);
}

Problem Unfit(const Group& group, const Member& member, api::SwitchoverCause cause, const OperationContext& context) {
  if (Problem why = Unpromotable(group, member, cause)) return why;
  const auto full = std::ranges::find_if(member.claims, context.cannot_grow);
  if (full == member.claims.end()) return std::nullopt;
  return fmt::format("mounts {}, which is nearly full and cannot grow", *full);
}

Problem MustStay(const Group& group, const Member& member, const std::vector<kube::BudgetPtr>& budgets) {
  // The group may be a copy of the member's own.
  const Member& own = *group.FindPod(member.pod->uid);
  if (group.DisruptionHold(own) != nullptr) return member.name + " was just cleared for eviction or deletion";
  Objection objection = MayDisrupt(group, own);
  if (!objection) objection = BudgetObjection(*own.pod, budgets);
  if (!objection) return std::nullopt;
  return fmt::format("{} cannot go now: {}", member.name, objection->message);
}

Wait UnderWay(api::OperationKind kind) {
  return {Stage::kUnsettled, fmt::format("a {} is under way", api::Noun(kind)), kWhileHindered};
}

Wait Stopped(Stage stage, const std::string& since) {
  return {stage, fmt::format("Ballast has stopped, since {}. To resume, set the annotation {} and remove it again",
                             since, api::kPauseAnnotation)};
}

std::optional<Wait> Paused(const Group& group, const OperationContext& context) {
  if (context.suspended) return Wait{Stage::kPaused, *context.suspended, kWhileHindered};
  if (!group.paused_by) return std::nullopt;
  return Wait{Stage::kPaused, fmt::format("{} has the annotation {}", *group.paused_by, api::kPauseAnnotation)};
}

std::optional<Wait> Queued(const OperationContext& context) {
  if (context.moving < context.most_moving) return std::nullopt;
  return Wait{
      Stage::kQueued,
      fmt::format("it waits its turn, since the cluster allows {} at a time, repairs and rollouts included; "
                  "those groups have the reason SwitchingOver, Stuck or Replacing",
                  context.most_moving == 1 ? "one switchover" : fmt::format("{} switchovers", context.most_moving)),
      kWhileQueued};
}

std::optional<Wait> Timer(Stage stage, const std::string& what, WallTime end, WallTime now) {
  if (now >= end) return std::nullopt;
  return Wait{stage, fmt::format("{} ends at {}", what, FormatTime(end)), std::chrono::ceil<Duration>(end - now)};
}

Duration PauseAfter(int failures, Duration first, Duration longest) {
  return std::clamp<Duration>(longest, 1s, first * (1 << std::min(failures - 1, 20)));
}

}  // namespace ballast::rules
