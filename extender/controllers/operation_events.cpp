#include "extender/controllers/operation_events.h"

#include <fmt/core.h>

#include <array>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rules/operations/stage.h"

namespace ballast::extender {
namespace {

using Severity = kube::EventRecorder::Type;

// The reasons of the events that follow a condition.
struct ConditionEvents {
  std::string_view condition;
  std::string_view would_start;
  std::string_view blocked;
};
constexpr auto kConditionEvents = std::to_array<ConditionEvents>({
    {rules::kPrimaryPlacedCondition, "SwitchoverWouldStart", "PrimaryMisplaced"},
    {rules::kMembersPlacedCondition, "RepairWouldStart", "RepairBlocked"},
    {rules::kRolledOutCondition, "RolloutWouldStart", "RolloutBlocked"},
});

}  // namespace

OperationEvents::OperationEvents(kube::EventRecorder& events, prometheus::Registry& registry)
    : events_(events),
      attempts_(prometheus::BuildCounter()
                    .Name("ballast_switchovers_total")
                    .Help("Switchovers that have ended, and successful ones that were reverted later.")
                    .Register(registry)),
      durations_(prometheus::BuildHistogram()
                     .Name("ballast_switchover_duration_seconds")
                     .Help("The time from the intent until the role was seen on its target.")
                     .Register(registry)),
      operations_(prometheus::BuildCounter()
                      .Name("ballast_operations_total")
                      .Help("Moves of repairs and steps of rollouts that have ended.")
                      .Register(registry)) {}

void OperationEvents::Announce(const api::ReplicaGroup& before, const api::ReplicaGroup& after) {
  if (const auto& last = after.switchover.last_attempt; last && last != before.switchover.last_attempt)
    AnnounceEnd(before, *last);
  if (const auto& last = after.operations.last; last && last != before.operations.last) AnnounceEnd(before, *last);
  if (const auto& intent = after.switchover.intent; intent && !before.switchover.intent) {
    Tell(after, "Switchover", "Started",
         fmt::format("moving the primary from {} to {} on {} (cause: {})", intent->from, intent->to, intent->node,
                     api::Name(intent->cause)));
  }
  if (const auto& current = after.operations.current; current && !before.operations.current)
    Tell(after, api::Name(current->kind), "Started", "evicting " + JoinSome(current->Names()));
  for (const auto& [condition, would_start, blocked] : kConditionEvents) {
    const api::Condition* was = before.FindCondition(condition);
    const api::Condition* is = after.FindCondition(condition);
    if (is == nullptr || (was != nullptr && was->reason == is->reason)) continue;
    if (is->reason == Name(rules::Stage::kReportOnly))
      events_.Normal(kube::kReplicaGroups, after, would_start, is->message);
    const bool stuck = is->reason == Name(rules::Stage::kStuck);
    if (rules::TakesAPerson(is->reason))
      events_.Warning(kube::kReplicaGroups, after, stuck ? "SwitchoverStuck" : blocked, is->message);
  }
}

void OperationEvents::AnnounceEnd(const api::ReplicaGroup& before, const api::EndedOperation& ended) {
  operations_.Add({{"kind", std::string(Name(ended.kind))}, {"result", std::string(Name(ended.result))}}).Increment();
  Tell(before, Name(ended.kind), ended.result == api::OperationResult::kSucceeded ? "Succeeded" : "Failed",
       fmt::format("replacing {}: {}", JoinSome(ended.members), ended.message.empty() ? "done" : ended.message));
}

void OperationEvents::AnnounceEnd(const api::ReplicaGroup& before, const api::Attempt& attempt) {
  const std::string& profile = before.spec.profile;
  const std::string result(Name(attempt.result));
  attempts_.Add({{"profile", profile}, {"cause", std::string(Name(attempt.cause))}, {"result", result}}).Increment();
  const std::string move = fmt::format("from {} to {}", attempt.from, attempt.to);
  if (attempt.result != api::SwitchoverResult::kSucceeded) {
    return Tell(before, "Switchover", attempt.result == api::SwitchoverResult::kReverted ? "Reverted" : "Failed",
                fmt::format("the switchover {}: {}", move, attempt.message));
  }
  Tell(before, "Switchover", "Succeeded", "the primary has moved " + move);
  if (const auto& intent = before.switchover.intent) {
    durations_.Add({{"profile", profile}}, prometheus::Histogram::BucketBoundaries{1, 2, 5, 10, 20, 60, 120, 300})
        .Observe(Seconds(attempt.finished - intent->started));
  }
}

void OperationEvents::Tell(const api::ReplicaGroup& group, std::string_view kind, std::string_view what,
                           const std::string& message) {
  const std::string reason = fmt::format("{}{}", kind, what);
  log::Info(message, {{"group", group.Key()}, {"event", reason}});
  const bool well = what == "Started" || what == "Succeeded";
  events_.Record(kube::kReplicaGroups, group, well ? Severity::kNormal : Severity::kWarning, reason, message);
}

}  // namespace ballast::extender
