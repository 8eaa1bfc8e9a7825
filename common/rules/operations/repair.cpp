#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/operations/misplacement.h"
#include "common/rules/operations/proposal.h"

namespace ballast::rules {
namespace {

using enum Stage;

// Each costs reads, and siblings nearly always get the same answer.
constexpr std::size_t kMostTried = 4;

std::optional<kube::NodeSelector> Anywhere(const std::string& /*claim*/) { return std::nullopt; }

// The same move as `kubectl ballast audit` advises, where it advises one.
std::optional<Move> MoveIgnoringVolumes(const Group& group, const OperationContext& context,
                                        const std::vector<Misplacement>& misplaced) {
  Destinations destinations(context.topology);
  const Mending mending = PlanMoves(destinations, group, context.volumes, group.quorum.TopologyKeys());
  if (!mending.moves.empty() && !mending.moves.front().pinned_by.empty()) return mending.moves.front();
  for (const Misplacement& each : misplaced) {
    if (each.member->claims.empty() || !IsMadeAnew(*each.member)) continue;
    const std::vector<NodeId> nodes = BetterNodes(context.topology, group, each, Anywhere);
    const auto from = context.topology.Find(each.member->node->name);
    if (nodes.empty() || !from) continue;
    Move move{each.member->name, *from, nodes.front(),
              Pins(*each.member, context.topology.At(nodes.front()), context.volumes)};
    if (!move.pinned_by.empty()) return move;
  }
  return std::nullopt;
}

Wait Immobile(const Topology& topology, const std::optional<Move>& but_for_volumes) {
  if (!but_for_volumes) {
    return {
        kNoBetterNode,
        "no node that is Ready and not cordoned would be better, and also meets the class, the pod's node rules and "
        "tolerations, and the cap. Add such a node"};
  }
  const Move& move = *but_for_volumes;
  return {kPinned, fmt::format("{} would be better on {}, but its volume pins it ({}), and a repair never deletes a "
                               "claim. To rebuild it from its peers, run kubectl ballast replace {}",
                               move.member, topology.At(move.to).name, Join(move.pinned_by), move.member)};
}

// Why no member moves now. `since` starts the window, and is none while repairs are only reported.
std::optional<Wait> NoTimeToMove(const Group& group, std::optional<WallTime> since, WallTime now) {
  if (group.stopping) return Wait{kUnsettled, "the application is being stopped"};
  if (const Problem why = Unsettled(group, now))
    return Wait{kUnsettled, "only a settled group is repaired, and " + *why};
  if (!since || group.paused_by) return std::nullopt;
  if (const int failed = group.operations.failed_moves; failed >= kMostFailedMoves) {
    return Stopped(kMovesDoNotHelp, fmt::format("{} moves in a row did not help. Look at what else steers these pods, "
                                                "such as another webhook",
                                                failed));
  }
  return Timer(kObservationWindow, "repair.minObservationWindow",
               *since + group.scheduling_class->repair->observation_window, now);
}

// Why Ballast cannot tell what an eviction would bring.
Problem Unforeseeable(const Member& member, const VolumeAffinities& volumes) {
  if (!IsMadeAnew(member)) return "would get no new pod that a scheduler places. Move it yourself";
  if (!member.stateful_set || member.pod->owner_kind != "StatefulSet" || member.stateful_set->deleting)
    return "is not a StatefulSet's, so Ballast cannot know what its next pod will ask for. Move it yourself";
  if (IsOutdated(member) || !member.stateful_set->observed)
    return "is outdated, so a move would also bring in the new pod template. Finish that rollout first";
  if (member.pod->has_ephemeral_volume)
    return "has an ephemeral volume, and Ballast cannot tell where a new one can be made. Move it yourself";
  const auto unbound = std::ranges::find_if(member.claims, [&](const auto& claim) { return !volumes(claim); });
  if (unbound == member.claims.end()) return std::nullopt;
  return fmt::format("mounts {}, whose volume Ballast cannot find", *unbound);
}

// No layout is worth a failover.
Problem KeepsItsRole(const Group& group, const Member& member) {
  if (!Leads(member)) return std::nullopt;
  if (!CanHandOver(group, member)) return "is a primary, and Ballast has no switchover for it. Move it yourself";
  if (!group.run_by_operator || group.PrimaryPolicy() != nullptr) return std::nullopt;
  return "is the primary, and Ballast asks an operator for a switchover only under a class with a primary block. Add "
         "one, or move the primary yourself";
}

Problem Indispensable(const Group& group, const Member& member, const std::vector<kube::BudgetPtr>& budgets) {
  // A drain has to have its node, whatever that costs a small group. A repair can wait.
  Group strict = group;
  strict.quorum.allow_fragile_drain = group.quorum.allow_fragile_drain.value_or(false);
  // An operator's budget may hold on to the primary for as long as it is the primary.
  return CanHandOver(group, member) ? MustStay(strict, member, {}) : MustStay(strict, member, budgets);
}

Next TryMove(const Group& group, const OperationContext& context, const Member& member,
             const std::vector<NodeId>& nodes) {
  if (const Problem why = Unforeseeable(member, context.volumes)) return Wait{kCannotJudge, member.name + " " + *why};
  if (const Problem why = Indispensable(group, member, context.budgets)) return Wait{kCannotSpare, *why};
  if (const Problem why = KeepsItsRole(group, member)) return Wait{kAwaitingSwitchover, member.name + " " + *why};
  const auto answer = context.rooms.find(member.pod->uid);
  const auto still_better = [&](const std::string& name) {
    return std::ranges::count(nodes, context.topology.Find(name).value_or(kNoNode)) > 0;
  };
  if (answer == context.rooms.end() || (answer->second.node && !still_better(*answer->second.node)))
    return Step{.act = Act::kFindRoom, .members = {&member}, .nodes = nodes};
  const Room& room = answer->second;
  if (!room.node) return Wait{room.judged ? kNoRoom : kCannotJudge, room.why_none};
  return Step{Act::kEvict,
              {&member},
              fmt::format("evict {} from {}, since {} has room for it", member.name, member.node->name, *room.node)};
}

}  // namespace

Proposal ProposeRepair(const Group& group, const OperationContext& context, const std::optional<Wait>& hindrance) {
  if (group.unusable) return {Wait{kStateUnknown, group.unusable->message}};
  if (!group.Voters()) return {Wait{kStateUnknown, "no StatefulSet gives the group's size; set spec.replicas"}};
  const std::vector<Misplacement> misplaced = FindMisplaced(context.topology, group, context.volumes);
  if (misplaced.empty() && group.unknown && group.PrimaryPolicy() != nullptr)
    return {Wait{kStateUnknown, *group.unknown}};
  if (misplaced.empty()) return {Wait{kPlaced, "no member that has a node needs to move"}};

  std::vector<std::pair<const Misplacement*, std::vector<NodeId>>> options;
  for (const Misplacement& each : misplaced) {
    if (options.size() == kMostTried) break;
    std::vector<NodeId> nodes = BetterNodes(context.topology, group, each, context.volumes);
    if (!nodes.empty()) options.emplace_back(&each, std::move(nodes));
  }
  if (options.empty())
    return {Immobile(context.topology, MoveIgnoringVolumes(group, context, misplaced)), misplaced.front().complaint};

  std::optional<WallTime> since;
  if (Enabled(group, api::SwitchoverCause::kRepair)) since = group.operations.movable_since.value_or(context.now);
  const Misplacement* subject = options.front().first;
  if (auto wait = NoTimeToMove(group, since, context.now)) return {*wait, subject->complaint, since};
  if (since && hindrance) return {*hindrance, subject->complaint, since};
  const Next next = FirstStep(
      options, [&](const auto& option) { return TryMove(group, context, *option.first->member, option.second); });
  if (const Step* step = std::get_if<Step>(&next))
    subject = &*std::ranges::find(misplaced, step->members.front(), &Misplacement::member);
  return {next, subject->complaint, since};
}

}  // namespace ballast::rules
