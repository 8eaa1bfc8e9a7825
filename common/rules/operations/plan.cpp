#include "common/rules/operations/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/operations/misplacement.h"
#include "common/rules/operations/rollout.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/holds.h"

namespace ballast::rules {
namespace {

using Kind = api::OperationKind;
using Ending = api::OperationResult;

constexpr Duration kWhileActive = 1s;
// Nodes, budgets and room change with no event for this group.
constexpr Duration kWhileWaiting = 5s;
constexpr Duration kWhileReporting = 30s;
constexpr Duration kShortestBackoff = 5s;
constexpr Duration kLongestBackoff = 2min;
constexpr std::size_t kLongestMessage = 600;

void End(api::OperationStatus& status, Ending result, const std::string& message, WallTime now) {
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
  if (std::ranges::all_of(status.current->pods, refused)) return End(status, Ending::kRefused, message, now);
  std::erase_if(status.current->pods, refused);
}

api::SwitchoverCause CauseOf(Kind kind) {
  return kind == Kind::kRepair ? api::SwitchoverCause::kRepair : api::SwitchoverCause::kRollout;
}

class OperationPlanner {
 public:
  OperationPlanner(const Group& group, const OperationContext& context, WallTime now)
      : group_(group), context_(context), topology_(context.switchover.topology), now_(now) {
    plan_.status = group.operations;
  }

  OperationPlan Plan() && {
    const bool rolling_out =
        Enabled(Kind::kRollout) && !group_.paused_by && !context_.suspended && HasRolloutWork(group_);
    const Proposal rollout = ProposeRollout(topology_, group_, context_.volumes, context_.budgets);
    const RepairProposal repair =
        ProposeRepair(group_,
                      {topology_, context_.volumes, context_.budgets, context_.rooms,
                       rolling_out ? Progress{Stage::kUnsettled, "a rollout is under way"} : Hindrance(Kind::kRepair)},
                      now_);
    plan_.question = repair.question;
    if (plan_.question) return std::move(plan_);
    Remember(repair);

    SwitchoverContext switchover = context_.switchover;
    const Stage waits = repair.report ? repair.report->stage : Stage::kPlaced;
    const bool repair_is_due = !repair.evict.empty() || waits == Stage::kQueued || waits == Stage::kBackingOff;
    if (Enabled(Kind::kRepair) && repair_is_due) switchover.yields_to = Kind::kRepair;
    if (rolling_out) switchover.yields_to = Kind::kRollout;
    if (rollout.switch_over && rolling_out) {
      switchover.wanted_for = api::SwitchoverCause::kRollout;
    } else if (repair.switch_over && Enabled(Kind::kRepair)) {
      switchover.wanted_for = api::SwitchoverCause::kRepair;
    }
    plan_.switchover = PlanSwitchover(group_, switchover, now_);
    plan_.requeue_after = plan_.switchover.requeue_after;

    plan_.rollout = Decide(Kind::kRollout, rollout);
    plan_.repair = Decide(Kind::kRepair, repair);
    if (group_.operations.current) Pursue();
    if (status_.current) Report(status_.current->kind) = Progress{Stage::kReplacing, DescribeCurrent()};
    // Most groups are never misplaced, and should not pay a status write to say so.
    const bool asked = group_.scheduling_class && group_.scheduling_class->repair;
    if (!asked && repair.complaint.empty() && !status_.current) plan_.repair.reset();
    return std::move(plan_);
  }

 private:
  bool Enabled(Kind kind) const { return AllowsOperation(group_, CauseOf(kind)); }

  std::optional<Progress>& Report(Kind kind) { return kind == Kind::kRepair ? plan_.repair : plan_.rollout; }

  void LookAgain(Duration delay) { plan_.requeue_after = std::min(delay, plan_.requeue_after.value_or(delay)); }

  void Remember(const RepairProposal& repair) {
    // A new leader has not asked the members yet, and must not start the window anew.
    if (!group_.unknown || !Enabled(Kind::kRepair)) status_.movable_since = repair.movable_since;
    if (group_.paused_by) status_.refusals = status_.failed_moves = 0;
    const bool whole = std::ranges::all_of(group_.members, &Member::Healthy) &&
                       (group_.Primary() != nullptr || group_.PrimaryPolicy() == nullptr);
    if (whole && repair.report && repair.report->stage == Stage::kPlaced) status_.failed_moves = 0;
  }

  // Why an operation that is enabled cannot start, whichever pods it would take.
  std::optional<Progress> Hindrance(Kind kind) const {
    if (group_.paused_by) {
      return Progress{Stage::kPaused,
                      fmt::format("{} has the annotation {}", *group_.paused_by, api::kPauseAnnotation)};
    }
    if (context_.suspended)
      return Progress{Stage::kPaused, fmt::format("namespace {} has the label {}=true", group_.ns, kSuspendedLabel)};
    const api::OperationStatus& stored = group_.operations;
    if (stored.current)
      return Progress{Stage::kUnsettled, fmt::format("a {} is under way", api::Noun(stored.current->kind))};
    // It has its turn already.
    if (group_.switchover.intent) return std::nullopt;
    if (stored.last && stored.refusals > 0) {
      const Duration pause = std::min(kLongestBackoff, kShortestBackoff * (1 << std::min(stored.refusals - 1, 10)));
      if (const WallTime until = stored.last->finished + pause; now_ < until) {
        return Progress{Stage::kBackingOff,
                        fmt::format("Ballast tries again at {}, since {} was not evicted: {}", FormatTime(until),
                                    JoinSome(stored.last->members), stored.last->message)};
      }
    }
    if (Problem why = NoFreeTurn(context_.switchover)) return Progress{Stage::kQueued, *std::move(why)};
    if (kind != Kind::kRepair || !context_.landing) return std::nullopt;
    return Progress{Stage::kQueued,
                    "it waits its turn, since room cannot be judged until a pod that another repair has "
                    "evicted has a node" +
                        (context_.stranded.empty() ? "" : ". Find out why " + context_.stranded + " has none")};
  }

  std::optional<Progress> Decide(Kind kind, const Proposal& proposal) {
    std::optional<Progress> progress = proposal.Acts() ? Attempt(kind, proposal) : proposal.report;
    if (proposal.complaint.empty()) return progress;
    const auto& intent = plan_.switchover.status.intent;
    if (intent && intent->cause == CauseOf(kind) && now_ < intent->deadline)
      progress = {Stage::kSwitchingOver, fmt::format("moving the primary from {} to {}", intent->from, intent->to)};
    progress->message = proposal.complaint + "; " + progress->message;
    const bool soon = progress->stage == Stage::kQueued || progress->stage == Stage::kReplacing;
    LookAgain(soon ? kWhileActive : Enabled(kind) ? kWhileWaiting : kWhileReporting);
    if (proposal.look_again) LookAgain(*proposal.look_again);
    return progress;
  }

  Progress Attempt(Kind kind, const Proposal& proposal) {
    if (!Enabled(kind)) {
      return {Stage::kReportOnly, fmt::format("with {}.enabled in its SchedulingClass, Ballast would {}",
                                              api::Noun(kind), proposal.action)};
    }
    if (std::optional<Progress> hindrance = Hindrance(kind)) return *std::move(hindrance);
    const SwitchoverStep& step = plan_.switchover;
    if (proposal.switch_over && step.progress) {
      return {Stage::kAwaitingSwitchover, fmt::format("{}. To go on without a switchover, evict or delete {} yourself",
                                                      step.progress->message, group_.Primary()->name)};
    }
    if (proposal.switch_over || group_.switchover.intent || step.status.intent ||
        step.act != SwitchoverStep::Act::kNothing)
      return {Stage::kUnsettled, "a switchover is under way"};
    if (status_.current) return {Stage::kUnsettled, "a rollout is under way"};

    status_.current = {kind, {}, now_, now_ + kOperationTime};
    for (const Member* member : proposal.evict) {
      const kube::Pod& pod = *member->pod;
      status_.current->pods.push_back({pod.name, pod.uid, pod.node});
      plan_.holds.push_back({pod.uid, pod.name, api::Hold::Purpose::kEviction, "", now_ + api::kHoldLifetime});
    }
    return {Stage::kReplacing};
  }

  // Null once the member is not meant to come back.
  const Member* NowHolding(const api::Replaced& pod) const {
    const auto found = std::ranges::find(group_.members, pod.name, &Member::name);
    return found == group_.members.end() || found->scaled_away ? nullptr : &*found;
  }

  static bool StillThere(const Member& member, const api::Replaced& pod) {
    return member.pod && member.pod->uid == pod.uid;
  }

  void Pursue() {
    LookAgain(kWhileActive);
    const api::Operation operation = *status_.current;
    std::vector<std::string> unmoved;
    std::vector<std::string> awaited;
    bool overtaken = false;
    for (const api::Replaced& pod : operation.pods) {
      const Member* member = NowHolding(pod);
      if (member == nullptr) continue;
      const bool old = StillThere(*member, pod);
      if (old && !member->pod->deleting && group_.DisruptionHold(*member) == nullptr) {
        unmoved.push_back(pod.uid);
      } else if (!old && !member->Healthy() && IsOutdated(*member) && operation.kind == Kind::kRollout) {
        overtaken = true;
      } else if (old || !member->Healthy()) {
        awaited.push_back(StateOf(*member));
      }
    }
    if (!unmoved.empty()) {
      GiveUpOn(status_, unmoved, "its eviction got no answer, or was never sent", now_);
    } else if (!awaited.empty()) {
      if (now_ >= operation.deadline) End(status_, Ending::kTimedOut, JoinSome(awaited), now_);
    } else if (overtaken) {
      End(status_, Ending::kOvertaken, "the pod template changed again", now_);
    } else {
      Conclude(operation);
    }
  }

  void Conclude(const api::Operation& operation) {
    const bool moves = operation.kind == Kind::kRepair && !operation.pods.empty();
    const Member* moved = moves ? NowHolding(operation.pods.front()) : nullptr;
    if (moved == nullptr) return End(status_, Ending::kSucceeded, "", now_);
    const std::string& from = operation.pods.front().node;
    const bool better = moved->node->name != from && HasImproved(topology_, group_, *moved, from, context_.volumes);
    End(status_, better ? Ending::kSucceeded : Ending::kFruitless,
        fmt::format("{} went from {} to {}{}", moved->name, from, moved->node->name,
                    better ? "" : ", which is no better"),
        now_);
  }

  std::string StateOf(const Member& member) const {
    if (member.Healthy()) return member.name + " is about to be evicted";
    const auto root = FindRootCause(topology_, group_, member, context_.volumes);
    return root ? fmt::format("{} {} ({})", member.name, root->cause, root->remedy)
                : member.name + " " + member.State();
  }

  std::string DescribeCurrent() const {
    const api::Operation& operation = *status_.current;
    std::vector<std::string> states;
    for (const api::Replaced& pod : operation.pods) {
      const Member* member = NowHolding(pod);
      if (member != nullptr && !member->Healthy()) states.push_back(StateOf(*member));
    }
    std::string text = fmt::format("replacing {}", JoinSome(operation.Names()));
    if (states.empty()) return text;
    return fmt::format("{}; no other member goes while {}{}", text, JoinSome(std::move(states)),
                       operation.kind == Kind::kRollout ? ". If that lasts, correct the pod template" : "");
  }

  const Group& group_;
  const OperationContext& context_;
  const Topology& topology_;
  const WallTime now_;
  OperationPlan plan_;
  api::OperationStatus& status_ = plan_.status;
};

}  // namespace

OperationPlan PlanOperations(const Group& group, const OperationContext& context, WallTime now) {
  return OperationPlanner(group, context, now).Plan();
}

void HeedStoredHolds(Group& group, const std::vector<api::Hold>& stored) {
  for (const api::Hold& hold : stored) {
    if (std::ranges::count(group.holds, hold) == 0) group.holds.push_back(hold);
  }
  group.holds = OutstandingHolds(group);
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
