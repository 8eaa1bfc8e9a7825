#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/rules/operations/proposal.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/destinations.h"

namespace ballast::rules {
namespace {

using enum Stage;

constexpr const char* kUnobserved = "the StatefulSet controller has not seen the last change yet";

// The members of a group's StatefulSets.
struct Roll {
  MemberList outdated;  // that Ballast is to replace
  MemberList broken;    // those of them that a new pod may mend
  MemberList others;
};

// Why the pods of the member's StatefulSet are another's to replace.
Problem RolledByAnother(const Group& group, const Member& member) {
  const kube::StatefulSet& set = *member.stateful_set;
  if (!set.owner.empty()) return "belongs to " + set.owner;
  if (group.run_by_operator || set.ManagedByOperator()) return "is run by an operator";
  if (set.labels.Has("rollout-group")) return "has the label rollout-group of Grafana's rollout-operator";
  if (!set.on_delete) return "rolls by itself, since its updateStrategy is not OnDelete";
  return std::nullopt;
}

Roll RollOf(const Group& group) {
  // A pod on a node that is away would only stay Terminating.
  constexpr std::array kMendable{Health::kUnscheduled, Health::kStopped, Health::kNotReady, Health::kUnhealthy};
  Roll roll;
  for (const Member& member : group.members) {
    if (!member.stateful_set || member.scaled_away) continue;
    const bool due = IsOutdated(member) && !member.pod->deleting && !member.stateful_set->deleting &&
                     !RolledByAnother(group, member);
    (due ? roll.outdated : roll.others).push_back(&member);
    if (due && std::ranges::count(kMendable, member.health) > 0) roll.broken.push_back(&member);
  }
  // Lowest ordinal first, since OrderedReady makes no pod while an earlier one is not Ready.
  std::ranges::sort(roll.broken, {}, [](const Member* each) { return std::pair(Leads(*each), each); });
  return roll;
}

std::string NamesOf(const MemberList& members) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  return JoinSome(std::move(names));
}

Wait Halt(const Group& group, const Roll& roll, const Member& member) {
  std::string message = fmt::format(
      "{} {}{}. The rollout goes on by itself once it is healthy, or once a mistake in the pod template is corrected",
      member.name, member.State(), member.pod ? "" : " (see its StatefulSet's events)");
  if (!roll.broken.empty()) {
    message += fmt::format(". If it needs {0} to recover, replace that pod: kubectl delete pod -n {1} {0}",
                           roll.broken.front()->name, group.ns);
  }
  return {kHalted, std::move(message)};
}

// Once Ballast has no pod left to replace.
std::optional<Wait> SumUp(const Group& group, const Roll& roll) {
  const bool asked = group.scheduling_class && group.scheduling_class->rollout;
  for (const Member* member : roll.others) {
    if (const Problem why = asked && IsOutdated(*member) ? RolledByAnother(group, *member) : std::nullopt) {
      return Wait{kNotManaged, fmt::format("{} is outdated, and Ballast leaves it alone: StatefulSet {} {}",
                                           member->name, member->stateful_set->name, *why)};
    }
  }
  if (std::ranges::all_of(roll.others, [&](const Member* each) { return !asked && RolledByAnother(group, *each); }))
    return std::nullopt;
  // The last step leaves no outdated pod, however it ends.
  const auto& last = group.operations.last;
  const bool failed =
      last && last->kind == api::OperationKind::kRollout && last->result == api::OperationResult::kTimedOut;
  for (const Member* member : roll.others) {
    if (!member->stateful_set->observed) return Wait{kStateUnknown, kUnobserved};
    if (failed && !member->Healthy() && std::ranges::count(last->members, member->name) > 0)
      return Halt(group, roll, *member);
  }
  return Wait{kUpToDate, "no pod is waiting to be replaced"};
}

// Why not even a broken pod is replaced.
std::optional<Wait> HoldStill(const Group& group, const Roll& roll) {
  if (group.unusable) return Wait{kUnsettled, group.unusable->message};
  if (group.stopping) return Wait{kUnsettled, "the application is being stopped"};
  for (const Member& member : group.members) {
    if (member.stateful_set && !member.stateful_set->observed) return Wait{kUnsettled, kUnobserved};
    if (member.pod && member.stateful_set && (member.scaled_away || member.pod->deleting))
      return Wait{kUnsettled, member.name + (member.scaled_away ? " is being scaled away" : " is terminating")};
  }
  // A bad template must not reach a second member, not even one that is down for the moment. It may make no pod at all.
  for (const Member* member : roll.others) {
    if (!member->Healthy() && !IsOutdated(*member) && !RolledByAnother(group, *member))
      return Halt(group, roll, *member);
  }
  return std::nullopt;
}

// Why no healthy pod is replaced.
Problem NotAtRest(const Group& group, const Roll& roll) {
  if (group.unknown) return group.unknown;
  if (group.handover.unsettled) return group.handover.unsettled;
  for (const Member* member : roll.others) {
    if (!member->pod) return member->name + " has no pod. See its StatefulSet's events";
    if (member->settles)
      return fmt::format("{} is within its settleTime until {}", member->name, FormatTime(*member->settles));
  }
  // In an election, any member may be about to lead.
  if (!group.handover.unsupported && group.Primary() == nullptr && group.probe) return "no member is the primary now";
  return std::nullopt;
}

Problem CannotReturn(const Group& group, const OperationContext& context, const Member& member) {
  const Topology& topology = context.topology;
  const WayBack way = FindWayBack(topology, group, member, context.volumes);
  if (way.none) return fmt::format("{} cannot go now: {}", member.name, way.none->message);
  if (!way.waits_for || TakesPods(topology.At(*topology.Find(*way.waits_for)))) return std::nullopt;
  return fmt::format("only {} could take the new pod of {}, and it is cordoned or not Ready", *way.waits_for,
                     member.name);
}

// As its eviction would leave the group and the budgets.
void Deduct(const kube::Pod& pod, Group& group, std::vector<kube::BudgetPtr>& budgets) {
  group.holds.push_back({pod.uid, pod.name});
  for (kube::BudgetPtr& budget : budgets) {
    if (!pod.ready || !budget->selector || !budget->selector->Matches(pod.labels)) continue;
    kube::Budget spent = *budget;
    --spent.disruptions_allowed;
    budget = std::make_shared<const kube::Budget>(std::move(spent));
  }
}

// The first of these that may go, or all that may go together.
Next Replace(const Group& group, const OperationContext& context, const MemberList& members, bool together) {
  Group rest = group;
  std::vector<kube::BudgetPtr> budgets = context.budgets;
  MemberList leaving;
  Problem obstacle;
  for (const Member* member : members) {
    Problem why = member->Healthy() ? CannotReturn(group, context, *member) : std::nullopt;
    if (!why) why = MustStay(rest, *member, budgets);
    if (!obstacle) obstacle = why;
    if (why) continue;
    leaving.push_back(member);
    if (!together) break;
    Deduct(*member->pod, rest, budgets);
  }
  if (leaving.empty()) return Wait{kCannotSpare, *obstacle};
  return Step{Act::kEvict, leaving, "evict " + NamesOf(leaving)};
}

Next ReplaceBroken(const Group& group, const OperationContext& context, const MemberList& broken) {
  // Without a quorum, no new pod could become healthy alone.
  const auto tally = Count(group);
  Next next = Replace(group, context, broken, tally && tally->healthy + 1 < tally->quorum);
  if (Wait* wait = std::get_if<Wait>(&next)) {
    wait->message +=
        fmt::format(". If the new pod template mends {0}, replace that pod yourself: kubectl delete pod -n {1} {0}",
                    broken.front()->name, group.ns);
  }
  return next;
}

// The primary's domain comes last.
Next ReplaceStandbys(const Group& group, const OperationContext& context, const MemberList& standbys) {
  if (group.quorum.one_domain_at_a_time.value_or("").empty()) return Replace(group, context, standbys, false);
  const Member* primary = group.Primary();
  std::map<std::pair<bool, std::optional<std::string>>, MemberList> domains;
  for (const Member* member : standbys)
    domains[{primary != nullptr && member->domain == primary->domain, member->domain}].push_back(member);
  return FirstStep(
      domains, [&](const auto& each) { return Replace(group, context, each.second, each.first.second.has_value()); });
}

Next NextOfRollout(const Group& group, const OperationContext& context, const Roll& roll) {
  if (auto wait = HoldStill(group, roll)) return *wait;
  if (!roll.broken.empty()) return ReplaceBroken(group, context, roll.broken);
  if (const Problem why = NotAtRest(group, roll)) return Wait{kUnsettled, *why};
  const MemberList highest_first(roll.outdated.rbegin(), roll.outdated.rend());
  MemberList standbys = highest_first;
  std::erase_if(standbys, [](const Member* each) { return !each->Healthy() || Leads(*each); });
  if (!standbys.empty()) return ReplaceStandbys(group, context, standbys);
  if (const auto away = std::ranges::find_if_not(roll.outdated, &Member::Healthy); away != roll.outdated.end())
    return Wait{kUnsettled, (*away)->name + " " + (*away)->State()};
  // Whether it may go is judged once it is a standby.
  for (const Member* leader : roll.outdated) {
    if (CanHandOver(group, *leader)) return Step{Act::kEvict, {leader}, "evict that pod"};
  }
  return Replace(group, context, highest_first, false);
}

}  // namespace

std::optional<Proposal> ProposeRollout(const Group& group, const OperationContext& context) {
  const Roll roll = RollOf(group);
  if (!roll.outdated.empty())
    return Proposal{NextOfRollout(group, context, roll), "outdated: " + NamesOf(roll.outdated)};
  if (auto wait = SumUp(group, roll)) return Proposal{*wait};
  return std::nullopt;
}

}  // namespace ballast::rules
