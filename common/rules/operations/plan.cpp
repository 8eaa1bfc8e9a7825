#include "common/rules/operations/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/holds.h"

namespace ballast::rules {
namespace {

using enum Stage;
using Kind = api::OperationKind;
using Cause = api::SwitchoverCause;

Cause CauseOf(Kind kind) { return kind == Kind::kRepair ? Cause::kRepair : Cause::kRollout; }

bool HasOperation(const Group& group) { return group.switchover.intent || group.operations.current; }

bool WaitsAt(const Next& next, Stage stage) {
  return std::holds_alternative<Wait>(next) && std::get<Wait>(next).stage == stage;
}

// Whether it would evict a primary that can move its role first.
bool HandsOver(const Group& group, const Next& next) {
  const Step* step = std::get_if<Step>(&next);
  return step != nullptr && step->members.front()->Healthy() && CanHandOver(group, *step->members.front());
}

// Why a repair or a rollout that is enabled cannot start, whichever pods it would take.
std::optional<Wait> Hindrance(const Group& group, const OperationContext& context, Kind kind) {
  if (auto paused = Paused(group, context)) return paused;
  const api::OperationStatus& status = group.operations;
  if (status.current) return UnderWay(status.current->kind);
  // It has its turn already.
  if (group.switchover.intent) return std::nullopt;
  if (const auto& last = status.last; last && status.refusals > 0) {
    const std::string what =
        fmt::format("{} was not evicted ({}), and the pause after that", JoinSome(last->members), last->message);
    const WallTime end = last->finished + PauseAfter(status.refusals, 5s, 2min);
    if (auto timer = Timer(kBackingOff, what, end, context.now)) return timer;
  }
  // A bad image holds its turn for minutes.
  if (context.moving_beside >= std::max(1, context.most_moving - 1))
    return Wait{kQueued, "it waits for another group of its namespace, which may not take all of the cluster's turns",
                kWhileQueued};
  if (auto queued = Queued(context); queued || kind != Kind::kRepair || !context.landing) return queued;
  return Wait{kQueued,
              "it waits its turn, since room cannot be judged until a pod that another repair has evicted has a node" +
                  (context.stranded.empty() ? "" : ". Find out why " + context.stranded + " has none"),
              kWhileQueued};
}

// Follows the records in its own copy of the group, asks the planners, and starts at most one of their steps.
class Machine {
 public:
  Machine(const Group& group, const OperationContext& context)
      : group_(group), context_(context), was_busy_(HasOperation(group)) {}

  OperationPlan Run() && {
    plan_.act = FollowSwitchover(group_, context_);
    FollowEvictions(group_, context_);

    const std::optional<Proposal> rollout = ProposeRollout(group_, context_);
    const bool rolling_out =
        rollout && !rollout->complaint.empty() && Enabled(group_, Cause::kRollout) && !Paused(group_, context_);
    const Proposal repair = ProposeRepair(
        group_, context_, rolling_out ? UnderWay(Kind::kRollout) : Hindrance(group_, context_, Kind::kRepair));
    const Step* move = std::get_if<Step>(&repair.next);
    if (move != nullptr && move->act == Act::kFindRoom)
      return {move->act, {move->members.front()->pod->uid, move->nodes}};
    Remember(repair);

    std::optional<Kind> due;
    if (move != nullptr || WaitsAt(repair.next, kQueued) || WaitsAt(repair.next, kBackingOff)) due = Kind::kRepair;
    if (!Enabled(group_, Cause::kRepair)) due.reset();
    if (rolling_out) due = Kind::kRollout;
    if (due && HandsOver(group_, rolling_out ? rollout->next : repair.next)) wanted_for_ = CauseOf(*due);
    plan_.primary = SteerPrimary(due);
    if (plan_.Asks()) return {plan_.act};
    if (plan_.primary) LookAgain(plan_.primary->look_again.value_or(kWhileIdle));
    plan_.rollout = Advance(Kind::kRollout, rollout);
    plan_.repair = Advance(Kind::kRepair, repair);

    // Most groups have asked for nothing, and should not pay a status write to say so.
    const auto& intent = group_.switchover.intent;
    if (group_.PrimaryPolicy() == nullptr && !group_.unusable && (!intent || ServesOperation(intent->cause)))
      plan_.primary.reset();
    const bool asked = group_.scheduling_class && group_.scheduling_class->repair;
    if (!asked && repair.complaint.empty() && !group_.operations.current) plan_.repair.reset();
    plan_.switchover = group_.switchover;
    plan_.operations = group_.operations;
    plan_.starts = !was_busy_ && HasOperation(group_);
    return std::move(plan_);
  }

 private:
  void LookAgain(Duration delay) { plan_.requeue_after = std::min(delay, plan_.requeue_after.value_or(delay)); }

  void Remember(const Proposal& repair) {
    api::OperationStatus& status = group_.operations;
    // A new leader has not asked the members yet, and must not start the window anew.
    if (!group_.unknown || !Enabled(group_, Cause::kRepair)) status.movable_since = repair.movable_since;
    const bool whole = std::ranges::all_of(group_.members, &Member::Healthy) &&
                       (group_.Primary() != nullptr || group_.PrimaryPolicy() == nullptr);
    if (whole && WaitsAt(repair.next, kPlaced)) status.failed_moves = 0;
  }

  std::optional<Wait> SteerPrimary(std::optional<Kind> due) {
    api::SwitchoverStatus& status = group_.switchover;
    if (status.intent) return SwitchoverUnderWay(group_);
    if (group_.unusable && !group_.scheduling_class && !status.primary_since) return std::nullopt;
    if (group_.unusable) return Wait{kClassUnusable, group_.unusable->message};
    // Without a primary policy, the status serves only removals, and their count of reversals.
    const bool steers = group_.PrimaryPolicy() != nullptr || wanted_for_ || status.drain;
    const auto& last = status.last_attempt;
    if (steers || (last && PrecedesRemoval(last->cause) && context_.now < last->finished + kLasting)) {
      FollowPrimary(group_, context_.now);
    } else if (!group_.handover.leftover) {
      status = {};
    }
    if (!steers) return std::nullopt;
    if (auto stuck = SwitchoverUnderWay(group_)) return stuck;

    const bool drains = status.drain && !status.drain->declined;
    if (drains) LookAgain(kWhileQueued);
    const std::optional<SwitchoverGoal> goal = Goal(drains ? Cause::kDrain : wanted_for_);
    const Next next = ProposeSwitchover(group_, context_, goal, due);
    const Step* step = std::get_if<Step>(&next);
    std::optional<Wait> wait = step != nullptr ? Start(*step, goal->cause) : std::get<Wait>(next);
    if (!wait) return SwitchoverUnderWay(group_);
    if (wait->stage == kPlaced) status.failures = 0;
    if (wait->stage == kPlaced && context_.now >= *status.primary_since + kLasting) status.reversals = 0;
    if (!goal || wait->stage == kNoMatchingNode || wait->stage == kDisjointRules) return wait;
    if (drains && plan_.act == Act::kNothing && wait->stage != kBackingOff) status.drain->obstacle = wait->message;
    wait->message = goal->complaint + "; " + wait->message;
    return wait;
  }

  std::optional<SwitchoverGoal> Goal(std::optional<Cause> eviction) const {
    if (group_.Primary() == nullptr || !group_.Primary()->node) return std::nullopt;
    if (eviction) return GoalToEvict(group_, *eviction);
    if (group_.PrimaryPolicy() == nullptr) return std::nullopt;
    const auto goal = GoalOffOutdatedNode(group_, context_.holds_a_primary);
    return goal ? goal : GoalFor(group_, context_.primaries);
  }

  std::optional<Wait> Advance(Kind kind, const std::optional<Proposal>& proposal) {
    std::optional<Wait> wait = proposal ? Attempt(kind, proposal->next) : std::nullopt;
    if (auto replacing = EvictionsUnderWay(group_, context_, kind)) {
      wait = replacing;
    } else if (proposal && !proposal->complaint.empty()) {
      const auto& intent = group_.switchover.intent;
      if (intent && intent->cause == CauseOf(kind)) wait = AwaitSwitchover();
      wait->message = proposal->complaint + "; " + wait->message;
      LookAgain(Enabled(group_, CauseOf(kind)) ? kWhileHindered : kWhileIdle);
    }
    if (wait && wait->look_again) LookAgain(*wait->look_again);
    return wait;
  }

  // Nothing once it has started.
  std::optional<Wait> Attempt(Kind kind, const Next& next) {
    if (const Wait* wait = std::get_if<Wait>(&next)) return *wait;
    const Step& step = std::get<Step>(next);
    const bool hands_over = HandsOver(group_, next);
    if (!Enabled(group_, CauseOf(kind))) {
      const std::string first =
          hands_over ? "move the primary away from " + group_.Primary()->name + ", and then " : "";
      return Wait{kReportOnly, fmt::format("with {}.enabled in its SchedulingClass, Ballast would {}{}",
                                           api::Noun(kind), first, step.words)};
    }
    if (auto wait = Hindrance(group_, context_, kind)) return wait;
    return hands_over ? AwaitSwitchover() : Start(step, CauseOf(kind));
  }

  Wait AwaitSwitchover() const {
    if (plan_.primary->stage == kSwitchingOver) return *plan_.primary;
    return {kAwaitingSwitchover,
            plan_.primary->message + (group_.switchover.intent
                                          ? ""
                                          : fmt::format(". To go on without a switchover, evict or delete {} yourself",
                                                        group_.Primary()->name))};
  }

  // Writes the step's record, unless the group is busy.
  std::optional<Wait> Start(const Step& step, Cause cause) {
    if (group_.switchover.intent || plan_.act != Act::kNothing) return Wait{kUnsettled, "a switchover is under way"};
    // Its end is stored first, so that the group gives up its turn.
    if (was_busy_) return Wait{kUnsettled, "an operation has only just ended", kWhileMoving};
    const WallTime now = context_.now;
    plan_.act = step.act;
    if (step.act == Act::kPromote) {
      const Member& to = *step.members.front();
      const WallTime deadline = now + PolicyOrDefault(group_).switchover.timeout;
      group_.switchover.intent = {group_.Primary()->name,          to.name, to.node->name, cause,
                                  api::Intent::Phase::kRequesting, now,     deadline};
    } else if (step.act == Act::kEvict) {
      auto& current = group_.operations.current;
      current = {cause == Cause::kRepair ? Kind::kRepair : Kind::kRollout, {}, now, now + kOperationTime};
      for (const Member* member : step.members) {
        const kube::Pod& pod = *member->pod;
        current->pods.push_back({pod.name, pod.uid, pod.node});
        plan_.holds.push_back({pod.uid, pod.name, api::Hold::Purpose::kEviction, "", now + api::kHoldLifetime});
      }
    }
    return std::nullopt;
  }

  Group group_;
  const OperationContext& context_;
  const bool was_busy_;
  std::optional<Cause> wanted_for_;  // the repair or rollout that needs the primary to be a standby
  OperationPlan plan_;
};

}  // namespace

OperationPlan PlanOperations(const Group& group, const OperationContext& context) {
  return Machine(group, context).Run();
}

void HeedStoredHolds(Group& group, const std::vector<api::Hold>& stored) {
  for (const api::Hold& hold : stored) {
    if (std::ranges::count(group.holds, hold) == 0) group.holds.push_back(hold);
  }
  group.holds = OutstandingHolds(group);
}

}  // namespace ballast::rules
