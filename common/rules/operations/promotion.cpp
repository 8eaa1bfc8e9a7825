#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/operations/proposal.h"

namespace ballast::rules {
namespace {

using enum Stage;
using Cause = api::SwitchoverCause;

constexpr std::size_t kLongestLagProblem = 300;

// Whether no member could ever be where the class wants the primary.
std::optional<Wait> RulesCannotBeMet(const Group& group, const Topology& topology) {
  const auto suits = [&](const kube::NodePtr& node) {
    return node && FitOf(PolicyOrDefault(group).affinity, *node).required;
  };
  // A member that was placed before the class had its rules may still be on such a node.
  const auto there = [&](const Member& each) {
    return (each.electable || &each == group.Primary()) && suits(each.node);
  };
  const auto open = [&](const kube::NodePtr& node) { return suits(node) && group.scheduling_class->Admits(*node); };
  if (PolicyOrDefault(group).affinity.required.terms.empty() || std::ranges::any_of(group.members, there) ||
      std::ranges::any_of(topology.Nodes(), open))
    return std::nullopt;
  const std::string& name = group.scheduling_class->name;
  if (std::ranges::none_of(topology.Nodes(), suits))
    return Wait{kNoMatchingNode, "no node matches the primary.nodeAffinity of SchedulingClass " + name};
  return Wait{kDisjointRules,
              fmt::format("the rules of SchedulingClass {} are disjoint: its nodeSelector and nodeAffinity keep all "
                          "members off every node that its primary.nodeAffinity matches",
                          name)};
}

Wait WithoutGoal(const Group& group) {
  const Member* primary = group.Primary();
  if (primary != nullptr && primary->node) {
    return {kPlaced, fmt::format("the primary {} is on {}, and no member's node suits it better", primary->name,
                                 primary->node->name)};
  }
  if (group.unknown) return {kNoPrimary, "the primary is not known: " + *group.unknown};
  if (primary != nullptr) return {kNoPrimary, fmt::format("the primary {} {}", primary->name, primary->State())};
  if (!group.handover.unsupported) return {kNoPrimary, "no member is the primary now"};
  return {kNoPrimary, "no member is known to be the primary, and " + *group.handover.unsupported};
}

std::optional<Wait> StandAside(const Group& group, Cause cause, const OperationContext& context) {
  if (group.handover.unsupported) return Wait{kUnsupported, *group.handover.unsupported};
  if (group.handover.steps_down && !PrecedesRemoval(cause) && cause != Cause::kOutdatedNode)
    return Wait{kUnsupported, "its leader can step down, but cannot choose its successor"};
  if (auto paused = Paused(group, context)) return paused;
  if (const api::SwitchoverStatus& status = group.switchover; status.reversals >= kMostReversals) {
    return Stopped(kKeepsBeingUndone,
                   fmt::format("{} switchovers were reverted or aborted (the last: {}). If a GitOps tool resets the "
                               "operator's object, have it ignore that field",
                               status.reversals, status.last_attempt.value_or(api::Attempt()).message));
  }
  if (cause != Cause::kDrain && group.Primary()->node->draining)
    return Wait{kNodeDraining, "Ballast moves nothing off a cordoned node, since the operator may be doing so itself"};
  if (group.handover.leftover)
    return Wait{kUnsettled, "Ballast is removing its last request from the operator's object", kWhileMoving};
  if (const Problem why = Unsettled(group, context.now, cause))
    return Wait{kUnsettled, "only a settled group is moved, and " + *why, kWhileHindered};
  return std::nullopt;
}

// The timer that ends last. A primary that has to move waits only after a failure.
std::optional<Wait> LastTimer(const Group& group, Cause cause, WallTime now) {
  const api::SwitchoverStatus& status = group.switchover;
  const api::SwitchoverPolicy& policy = PolicyOrDefault(group).switchover;
  std::optional<Wait> latest;
  const auto heed = [&](Stage stage, const std::string& what, WallTime end) {
    const std::optional<Wait> timer = Timer(stage, what, end, now);
    if (timer && (!latest || timer->look_again > latest->look_again)) latest = timer;
  };
  if (cause == Cause::kAffinity || cause == Cause::kBalance) {
    heed(kObservationWindow, "its observation window", *status.primary_since + policy.observation_window);
    if (status.last_switchover) heed(kCooldown, "the cooldown", *status.last_switchover + policy.cooldown);
  }
  if (const auto& last = status.last_attempt; last && status.failures > 0) {
    heed(kBackingOff, fmt::format("the switchover to {} failed ({}), and the pause after it", last->to, last->message),
         last->finished + (cause == Cause::kDrain ? PauseAfter(status.failures, 1s, 8s)
                                                  : PauseAfter(status.failures, 10s, policy.cooldown)));
  }
  return latest;
}

// Drops the candidates that `fault` has words for. If none is left, those words are the reason to wait.
std::optional<Wait> Sift(MemberList& candidates, Stage stage, const std::function<Problem(const Member&)>& fault) {
  std::vector<std::string> faults;
  std::erase_if(candidates, [&](const Member* member) {
    const Problem why = fault(*member);
    if (why) faults.push_back(member->name + " " + *why);
    return why.has_value();
  });
  if (!candidates.empty()) return std::nullopt;
  return Wait{stage, Join(faults), kWhileHindered};
}

std::optional<Wait> SiftByLag(const Group& group, MemberList& candidates) {
  const bool any_known = std::ranges::any_of(candidates, [](const Member* each) { return each->lag.has_value(); });
  const Problem& problem = group.handover.lag_problem;
  return Sift(candidates, any_known ? kLagging : kLagUnknown, [&](const Member& member) -> Problem {
    if (member.lag) return Lagging(PolicyOrDefault(group).switchover, *member.lag);
    return "has an unknown lag" + (problem ? " (" + problem->substr(0, kLongestLagProblem) + ")" : "");
  });
}

}  // namespace

Next ProposeSwitchover(const Group& group, const OperationContext& context, const std::optional<SwitchoverGoal>& goal,
                       std::optional<api::OperationKind> yields_to) {
  const bool to_evict = goal && PrecedesRemoval(goal->cause);
  const bool any_node_will_do = to_evict || (goal && goal->cause == Cause::kOutdatedNode);
  if (auto wait = any_node_will_do ? std::nullopt : RulesCannotBeMet(group, context.topology)) return *wait;
  if (!goal) return WithoutGoal(group);
  if (auto wait = StandAside(group, goal->cause, context)) return *wait;
  if (yields_to && !to_evict) return UnderWay(*yields_to);
  MemberList candidates = goal->better;
  if (candidates.empty()) {
    return Wait{kNoCandidate, to_evict ? "no other member could take over"
                                       : "no member that could take over runs on a node that suits it better"};
  }
  if (auto wait =
          Sift(candidates, kNoCandidate, [&](const Member& each) { return Unfit(group, each, goal->cause, context); }))
    return *wait;
  const bool enabled = Enabled(group, goal->cause);
  if (auto wait = LastTimer(group, goal->cause, context.now); wait && enabled) return *wait;
  // A node that is given two minutes may hold thirty primaries.
  if (auto wait = Queued(context); wait && enabled && goal->cause != Cause::kDrain) return *wait;
  if (!context.lag_measured) return Step{Act::kMeasureLag};
  if (auto wait = SiftByLag(group, candidates)) return *wait;
  const Member& best = BestCandidate(group, context.primaries, candidates);
  if (enabled) return Step{Act::kPromote, {&best}};
  return Wait{kReportOnly, fmt::format("with primary.switchoverPolicy.enabled, Ballast would move it to {} on {}",
                                       best.name, best.node->name)};
}

}  // namespace ballast::rules
