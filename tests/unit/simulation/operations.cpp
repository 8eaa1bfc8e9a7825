#include "tests/unit/simulation/operations.h"

#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/holds.h"

namespace ballast::simulation {

void Operations::Control(Replica& replica) {
  Round& round = rounds_[&replica];
  if (!round.read) {
    round = {world_.Group(), world_.Now()};
  } else if (!round.plan) {
    round.plan = Plan(replica, round.read);
  } else {
    Write(replica, std::exchange(round, {}));
  }
}

rules::OperationPlan Operations::Plan(const Replica& replica, const api::GroupPtr& read) const {
  const groups::Snapshot& live = world_.Live();
  profiles::Facts facts = groups::FactsOf(trial_.sabotage == Sabotage::kCachedReads ? replica : live, read);
  facts.holds = replica.HoldsInForce(*read);
  if (profiles::AsksMembers(facts)) facts.report = world_.Probe(facts.pods);
  rules::Group group = groups::Assess(facts);
  rules::HeedStoredHolds(group, read->holds);
  group.handover = {};
  for (rules::Member& member : group.members) member.lag = rules::Lag{Bytes()};
  const rules::Topology& nodes = *world_.Api().Nodes();
  rules::OperationContext context{.topology = nodes,
                                  .now = live.Now(),
                                  .volumes = live.VolumesIn(kNamespace),
                                  .cannot_grow = [](const std::string&) { return false; },
                                  .lag_measured = true};
  while (true) {
    rules::OperationPlan plan = rules::PlanOperations(group, context);
    if (!plan.Asks()) return plan;
    const bool full = trial_.scenario.operations && !calm_ && trial_.dice.OneIn(4);
    context.rooms[plan.question.uid] = full ? rules::Room() : rules::Room{nodes.At(plan.question.nodes.front()).name};
  }
}

void Operations::Write(Replica& replica, const Round& round) {
  const rules::OperationPlan& plan = *round.plan;
  api::SwitchoverStatus switchover = plan.switchover;
  const auto awaits = [](const auto& wait) { return wait && wait->stage == rules::Stage::kAwaitingSwitchover; };
  if (calm_ && switchover.reversals >= rules::kMostReversals && (awaits(plan.rollout) || awaits(plan.repair)))
    switchover.reversals = 0;
  if (switchover == round.read->switchover && plan.operations == round.read->operations) return;
  const bool starts = !plan.holds.empty() || (switchover.intent && !round.read->switchover.intent);
  const bool written = world_.WriteGroup(*round.read, [&](api::ReplicaGroup& group) {
    if (trial_.scenario.operations && starts && (group.operations.current || group.switchover.intent || UnderWay()))
      throw Violation("two operations overlap");
    group.switchover = switchover;
    group.operations = plan.operations;
    if (trial_.sabotage == Sabotage::kOperationsHoldNothing) return;
    for (const api::Hold& hold : plan.holds) rules::SetHold(group.holds, hold);
  });
  if (!written) return;
  for (const auto& progress : {plan.rollout, plan.repair}) {
    if (progress) world_.Trace("{}: {}", Name(progress->stage), progress->message);
  }
  NoteCoverage(*round.read, plan);
  if (plan.act == rules::Act::kPromote) Promote(*switchover.intent);
  if (!plan.holds.empty()) Evict(replica, round);
}

// Half of them meet no webhook, as in a namespace that is not enabled. Only that would ask the second group.
void Operations::Evict(Replica& replica, const Round& round) {
  for (const api::Hold& hold : round.plan->holds) {
    const gate::PodRef pod{kNamespace, hold.pod, hold.uid};
    if (trial_.scenario.overlap || trial_.dice.OneIn(2)) {
      disruptions_.Evict(replica, pod);
    } else {
      disruptions_.EvictUnchecked(pod, round.truth);
    }
  }
}

void Operations::NoteCoverage(const api::ReplicaGroup& before, const rules::OperationPlan& plan) const {
  Coverage::Operations& seen = trial_.coverage.operations;
  const auto& intent = plan.switchover.intent;
  if (intent && !before.switchover.intent && intent->cause == api::SwitchoverCause::kRollout) ++seen.handovers;
  const auto& ended = plan.operations.last;
  if (!ended || ended == before.operations.last) return;
  if (ended->result != api::OperationResult::kSucceeded) {
    ++seen.failures;
  } else {
    ++(ended->kind == api::OperationKind::kRepair ? seen.moves : seen.steps);
  }
}

bool Operations::AtRest() const {
  const api::OperationStatus& status = world_.Group()->operations;
  return !status.current && (world_.WellPlaced() || status.failed_moves >= rules::kMostFailedMoves);
}

// The application turns down a request that no longer fits.
void Operations::Promote(const api::Intent& intent) {
  if (UnderWay() && move_->to->name != intent.to) throw Violation("two switchovers overlap");
  const groups::Snapshot& live = world_.Live();
  const kube::PodPtr to = live.Pod(kNamespace, intent.to);
  if (UnderWay() || world_.Primary() != intent.from || !to || live.Now() + 10s >= intent.deadline) return;
  move_ = Move{live.Pod(kNamespace, intent.from), to, world_.elapsed + std::chrono::seconds(trial_.dice.Below(10))};
  ++trial_.coverage.switchovers;
}

void Operations::Finish() {
  if (UnderWay() && world_.elapsed >= move_->done) world_.SetPrimary(move_->to->name);
}

bool Operations::UnderWay() {
  const auto unchanged = [this](const kube::PodPtr& pod) {
    return world_.Live().Pod(pod->ns, pod->name) == pod && world_.Pods().at(pod->name).voting_since;
  };
  if (move_ && !(unchanged(move_->from) && unchanged(move_->to))) move_.reset();
  return move_.has_value();
}

}  // namespace ballast::simulation
