#include "common/rules/operations/records.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/operations/misplacement.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::rules {
namespace {

using Phase = api::Intent::Phase;
using Outcome = api::SwitchoverResult;
using Ending = api::OperationResult;
using Kind = api::OperationKind;

// How long an overdue drain request is kept, so that the eviction that it stands for gets through.
constexpr Duration kKeepDrainRequest = 5min;
constexpr std::size_t kLongestReply = 300;
constexpr std::size_t kLongestMessage = 600;

// Null for one that is not meant to come back.
const Member* Named(const Group& group, const std::string& name) {
  const auto found = std::ranges::find(group.members, name, &Member::name);
  return found == group.members.end() || found->scaled_away ? nullptr : &*found;
}

void Finish(api::SwitchoverStatus& status, Outcome result, const std::string& message, WallTime now) {
  const api::Intent intent = *std::exchange(status.intent, std::nullopt);
  status.last_attempt = {intent.from, intent.to, intent.cause, result, message.substr(0, kLongestReply), now};
  status.failures = result == Outcome::kSucceeded ? 0 : status.failures + 1;
  if (result == Outcome::kSucceeded || result == Outcome::kOvertaken) status.last_switchover = now;
  if (result == Outcome::kAborted || result == Outcome::kReverted) ++status.reversals;
  if (status.drain && result != Outcome::kSucceeded) status.drain->obstacle = status.last_attempt->message;
}

void Finish(api::OperationStatus& status, Ending result, const std::string& message, WallTime now) {
  const api::Operation ended = *std::exchange(status.current, std::nullopt);
  status.last = {ended.kind, ended.Names(), result, message.substr(0, kLongestMessage), now};
  status.refusals = result == Ending::kRefused ? status.refusals + 1 : 0;
  if (ended.kind != Kind::kRepair || result == Ending::kRefused) return;
  status.failed_moves = result == Ending::kSucceeded ? 0 : status.failed_moves + 1;
  status.movable_since.reset();
}

void GiveUpOn(api::OperationStatus& status, const std::vector<std::string>& uids, const std::string& message,
              WallTime now) {
  const auto refused = [&](const api::Replaced& pod) { return std::ranges::count(uids, pod.uid) > 0; };
  if (std::ranges::all_of(status.current->pods, refused)) return Finish(status, Ending::kRefused, message, now);
  std::erase_if(status.current->pods, refused);
}

void RecordPrimary(api::SwitchoverStatus& status, const Member& primary, WallTime now) {
  if (status.primary != primary.name || !status.primary_since) status.primary_since = now;
  status.primary = primary.name;
  if (primary.node) status.node = primary.node->name;
}

bool Overdue(const api::Intent& intent) { return intent.phase == Phase::kAborting || intent.phase == Phase::kStuck; }

std::optional<std::pair<Outcome, std::string>> EndOf(const api::Intent& intent, const Group& group, WallTime now) {
  const Member* primary = group.Primary();
  const bool shows = group.handover.promoting.has_value();
  const bool pending = group.handover.promoting == intent.to;
  if (primary != nullptr && primary->name == intent.to) return {{Outcome::kSucceeded, ""}};
  if (primary != nullptr && primary->name != intent.from && (!pending || group.handover.leftover))
    return {{Outcome::kOvertaken, primary->name + " became the primary instead"}};
  if (primary != nullptr && !pending) {
    if (shows && intent.phase == Phase::kAborting)
      return {{Outcome::kAborted, "it missed its deadline and was taken back"}};
    if (shows && intent.phase != Phase::kRequesting)
      return {{Outcome::kReverted, "the request was removed from the operator's object"}};
    if (now >= intent.deadline && (shows || primary->Healthy()))
      return {{Outcome::kTimedOut, "the primary had not moved by the deadline"}};
  }
  if (!Overdue(intent) || now < intent.deadline + kStuckTime) return std::nullopt;
  return {{Outcome::kTimedOut, fmt::format("it was still stuck {} after its deadline", FormatDuration(kStuckTime))}};
}

// Whoever wrote the intent may have died before it asked. Ask (again) only if all is still as it was then.
Act Resume(const api::Intent& intent, const Group& group, const OperationContext& context) {
  const Member* target = Named(group, intent.to);
  if (!Enabled(group, intent.cause) || Paused(group, context) || group.handover.unsupported || target == nullptr ||
      Unsettled(group, context.now, intent.cause) || Unfit(group, *target, intent.cause, context))
    return Act::kNothing;
  if (!context.lag_measured) return Act::kMeasureLag;
  return target->lag && !Lagging(PolicyOrDefault(group).switchover, *target->lag) ? Act::kPromote : Act::kNothing;
}

std::string StateOf(const Member& member, const Group& group, const OperationContext& context) {
  if (member.Healthy()) return member.name + " is about to be evicted";
  const auto root = FindRootCause(context.topology, group, member, context.volumes);
  return root ? fmt::format("{} {} ({})", member.name, root->cause, root->remedy) : member.name + " " + member.State();
}

}  // namespace

Act FollowSwitchover(Group& group, const OperationContext& context) {
  api::SwitchoverStatus& status = group.switchover;
  const Handover& handover = group.handover;
  const Act clean_up = handover.leftover ? Act::kWithdraw : Act::kNothing;
  if (!status.intent) return clean_up;
  api::Intent& intent = *status.intent;
  if (const Member* primary = group.Primary();
      handover.steps_down && primary != nullptr && primary->name != intent.from)
    intent.to = primary->name;
  if (const auto end = EndOf(intent, group, context.now)) {
    if (end->first == Outcome::kSucceeded) RecordPrimary(status, *group.Primary(), context.now);
    Finish(status, end->first, end->second, context.now);
    return clean_up;
  }
  const bool pending = handover.promoting == intent.to;
  if (context.now >= intent.deadline) {
    const bool abort = pending && handover.abortable;
    intent.phase = abort || intent.phase == Phase::kAborting ? Phase::kAborting : Phase::kStuck;
    return abort ? Act::kWithdraw : Act::kNothing;
  }
  if (intent.phase == Phase::kRequesting && pending) intent.phase = Phase::kRequested;
  if (intent.phase != Phase::kRequesting || group.Primary() == nullptr) return Act::kNothing;
  const Act act = Resume(intent, group, context);
  if (act != Act::kNothing || !handover.promoting) return act;
  // Where a request would show, none was made.
  status.intent.reset();
  return clean_up;
}

void FollowEvictions(Group& group, const OperationContext& context) {
  api::OperationStatus& status = group.operations;
  const WallTime now = context.now;
  if (group.paused_by) status.refusals = status.failed_moves = 0;
  if (!status.current) return;
  const api::Operation operation = *status.current;
  std::vector<std::string> unmoved;
  std::vector<std::string> awaited;
  bool overtaken = false;
  for (const api::Replaced& pod : operation.pods) {
    const Member* member = Named(group, pod.name);
    if (member == nullptr) continue;
    const bool old = member->pod && member->pod->uid == pod.uid;
    if (old && !member->pod->deleting && group.DisruptionHold(*member) == nullptr) {
      unmoved.push_back(pod.uid);
    } else if (!old && !member->Healthy() && IsOutdated(*member) && operation.kind == Kind::kRollout) {
      overtaken = true;
    } else if (old || !member->Healthy()) {
      awaited.push_back(StateOf(*member, group, context));
    }
  }
  if (!unmoved.empty()) return GiveUpOn(status, unmoved, "its eviction got no answer, or was never sent", now);
  if (!awaited.empty() && now < operation.deadline) return;
  if (!awaited.empty()) return Finish(status, Ending::kTimedOut, JoinSome(awaited), now);
  if (overtaken) return Finish(status, Ending::kOvertaken, "the pod template changed again", now);
  const std::optional<api::Replaced> move = UnconfirmedMove({operation});
  const Member* moved = move ? Named(group, move->name) : nullptr;
  if (moved == nullptr) return Finish(status, Ending::kSucceeded, "", now);
  const std::string went = fmt::format("{} went from {} to {}", moved->name, move->node, moved->node->name);
  if (moved->node->name != move->node && HasImproved(context.topology, group, *moved, move->node, context.volumes))
    return Finish(status, Ending::kSucceeded, went, now);
  Finish(status, Ending::kFruitless, went + ", which is no better", now);
}

void FollowPrimary(Group& group, WallTime now) {
  api::SwitchoverStatus& status = group.switchover;
  if (group.paused_by) status.failures = status.reversals = 0;
  const api::SwitchoverPolicy& policy = PolicyOrDefault(group).switchover;
  if (status.drain) {
    const WallTime due = status.drain->since + policy.timeout;
    if (now >= due && !policy.required) status.drain->declined = true;
    // One that may not be asked again is forgotten soon, so that a mended login gets its chance.
    if (now >= (policy.required && status.drain->declined ? due : due + kKeepDrainRequest)) status.drain.reset();
  }
  const Member* primary = group.Primary();
  if (primary == nullptr) return;
  if (auto& last = status.last_attempt; last && last->result == Outcome::kSucceeded && status.primary == last->to) {
    const auto still_leads = [&](const Member& each) { return each.name == last->to && Leads(each); };
    // After a drain, it is no matter where an election takes the role.
    const bool could_be_undone = last->cause != api::SwitchoverCause::kDrain || group.handover.by_operator;
    if (now >= last->finished + kLasting) {
      status.reversals = 0;
    } else if (could_be_undone && !group.paused_by && std::ranges::none_of(group.members, still_leads)) {
      last->result = Outcome::kReverted;
      last->message = fmt::format("something else then made {} the primary", primary->name);
      ++status.reversals;
    }
  }
  RecordPrimary(status, *primary, now);
  if (!DrainIsRequested(group, *primary) || !IsDueForRemoval(*primary) || !MovesBeforeRemoval(group))
    status.drain.reset();
}

std::optional<Wait> SwitchoverUnderWay(const Group& group) {
  const auto& intent = group.switchover.intent;
  const auto& last = group.switchover.last_attempt;
  if (!intent) {
    // Ballast has given it up, and the operator has not.
    const bool given_up = last && last->result == Outcome::kTimedOut && group.switchover.failures > 0;
    if (!given_up || group.handover.promoting != last->to) return std::nullopt;
    return Wait{Stage::kStuck, "the operator still has the request to promote " + last->to, kWhileHindered};
  }
  const std::string move = fmt::format("from {} to {}", intent->from, intent->to);
  const std::string deadline = FormatTime(intent->deadline);
  if (!Overdue(*intent)) {
    return Wait{Stage::kSwitchingOver,
                fmt::format("moving the primary {} on {}; the deadline is {}", move, intent->node, deadline),
                kWhileMoving};
  }
  const bool aborts = group.handover.promoting == intent->to && group.handover.abortable;
  return Wait{
      Stage::kStuck,
      fmt::format("the switchover {} missed its deadline of {}. {}. Evictions wait for it until {}", move, deadline,
                  aborts ? "Ballast is taking the request back"
                         : "There is no safe way to abort it, so look at the operator and at both members",
                  FormatTime(intent->deadline + kStuckTime)),
      aborts ? kWhileMoving : kWhileHindered};
}

std::optional<Wait> EvictionsUnderWay(const Group& group, const OperationContext& context, Kind kind) {
  const auto& operation = group.operations.current;
  if (!operation || operation->kind != kind) return std::nullopt;
  std::vector<std::string> states;
  for (const api::Replaced& pod : operation->pods) {
    const Member* member = Named(group, pod.name);
    if (member != nullptr && !member->Healthy()) states.push_back(StateOf(*member, group, context));
  }
  std::string text = "replacing " + JoinSome(operation->Names());
  if (!states.empty()) text += "; no other member goes while " + JoinSome(states);
  if (!states.empty() && kind == Kind::kRollout) text += ". If that lasts, correct the pod template";
  return Wait{Stage::kReplacing, std::move(text), kWhileQueued};
}

api::SwitchoverStatus AfterRequest(const Group& group, api::SwitchoverStatus status, const SwitchoverReply& reply,
                                   WallTime now) {
  if (!status.intent || status.intent->phase != Phase::kRequesting) return status;
  using enum SwitchoverReply::Kind;
  const bool shows = group.handover.promoting.has_value();
  const bool first = !group.switchover.intent;
  // The operator's object changed since it was read. The next plan looks at it again.
  if (shows && reply.kind == kStale) return status;
  // A repeated request may be refused just because the first is being carried out.
  if (reply.kind != kAccepted && reply.kind != kUnclear && (first || shows)) {
    if (status.drain && reply.kind == kDenied) status.drain->declined = true;
    Finish(status, Outcome::kRefused, reply.message, now);
  } else if (reply.kind == kAccepted || !shows) {
    status.intent->phase = Phase::kRequested;
  }
  return status;
}

api::StatusChange AfterRefusal(const api::ReplicaGroup& stored, const std::vector<api::Hold>& refused,
                               const std::string& message, WallTime now) {
  api::StatusChange change{.holds = stored.holds, .operations = stored.operations};
  // An approval for anybody else has renewed the hold, so that one stays.
  std::erase_if(*change.holds, [&](const api::Hold& hold) { return std::ranges::count(refused, hold) > 0; });
  std::vector<std::string> uids(refused.size());
  std::ranges::transform(refused, uids.begin(), &api::Hold::uid);
  GiveUpOn(*change.operations, uids, message, now);
  return change;
}

std::optional<api::Replaced> UnconfirmedMove(const api::OperationStatus& status) {
  if (const auto& current = status.current; current && current->kind == Kind::kRepair && !current->pods.empty())
    return current->pods.front();
  // If the scheduler has stopped, one group after another would otherwise lose a member.
  if (const auto& last = status.last;
      last && last->kind == Kind::kRepair && last->result == Ending::kTimedOut && !last->members.empty())
    return api::Replaced{last->members.front()};
  return std::nullopt;
}

}  // namespace ballast::rules
