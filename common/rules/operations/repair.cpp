#include "common/rules/operations/repair.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/operations/misplacement.h"
#include "common/rules/operations/rollout.h"
#include "common/rules/primary/primary.h"
#include "common/rules/quorum/disruption.h"

namespace ballast::rules {
namespace {

// Each costs reads, and siblings nearly always get the same answer.
constexpr std::size_t kMostTried = 4;

std::optional<kube::NodeSelector> Anywhere(const std::string& /*claim*/) { return std::nullopt; }

class RepairPlanner {
 public:
  RepairPlanner(const Group& group, const RepairContext& context, WallTime now)
      : group_(group),
        context_(context),
        now_(now),
        policy_(group.scheduling_class ? group.scheduling_class->repair.value_or(api::RepairPolicy())
                                       : api::RepairPolicy()) {}

  RepairProposal Plan() && {
    if (group_.unusable || !group_.Voters()) {
      Say(Stage::kStateUnknown,
          group_.unusable ? group_.unusable->message : "no StatefulSet gives the group's size; set spec.replicas");
    } else if (misplaced_ = FindMisplaced(context_.topology, group_, context_.volumes); misplaced_.empty()) {
      if (group_.unknown && group_.PrimaryPolicy() != nullptr) {
        Say(Stage::kStateUnknown, *group_.unknown);
      } else {
        Say(Stage::kPlaced, "no member that has a node needs to move");
      }
    } else {
      Consider();
    }
    return std::move(proposal_);
  }

 private:
  struct Option {
    const Misplacement* misplaced = nullptr;
    std::vector<NodeId> nodes;
  };

  bool Say(Stage stage, std::string message) {
    proposal_.report = {stage, std::move(message)};
    return true;
  }

  void Consider() {
    std::vector<Option> options;
    for (const Misplacement& each : misplaced_) {
      if (options.size() == kMostTried) break;
      std::vector<NodeId> nodes = BetterNodes(context_.topology, group_, each, context_.volumes);
      if (!nodes.empty()) options.push_back({&each, std::move(nodes)});
    }
    if (options.empty()) return ExplainImmobility();
    proposal_.complaint = options.front().misplaced->complaint;
    if (policy_.enabled) proposal_.movable_since = group_.operations.movable_since.value_or(now_);
    if (MustWait()) return;
    // Of the reasons against, the one for the member that would have gone first is given.
    std::optional<Progress> first;
    for (const Option& option : options) {
      std::optional<Progress> obstacle = Try(*option.misplaced->member, option.nodes);
      if (!obstacle) {
        proposal_.complaint = option.misplaced->complaint;
        return;
      }
      if (!first) first = std::move(obstacle);
    }
    proposal_.report = std::move(first);
  }

  bool MustWait() {
    if (group_.stopping) return Say(Stage::kUnsettled, "the application is being stopped");
    if (const Problem why = Unsettled(group_, now_))
      return Say(Stage::kUnsettled, "only a settled group is repaired, and " + *why);
    if (!policy_.enabled) return false;
    if (group_.operations.failed_moves >= kMostFailedMoves && !group_.paused_by) {
      return Say(
          Stage::kMovesDoNotHelp,
          fmt::format("Ballast has stopped, since {} moves in a row did not help. Look at what else steers these "
                      "pods, such as another webhook. To resume, set the annotation {} and remove it again",
                      group_.operations.failed_moves, api::kPauseAnnotation));
    }
    if (const WallTime due = *proposal_.movable_since + policy_.observation_window; now_ < due && !group_.paused_by) {
      proposal_.look_again = std::chrono::ceil<Duration>(due - now_);
      return Say(Stage::kObservationWindow, "repair.minObservationWindow ends at " + FormatTime(due));
    }
    proposal_.report = context_.hindrance;
    return context_.hindrance.has_value();
  }

  // Nothing once it has proposed the move, or has a question.
  std::optional<Progress> Try(const Member& member, const std::vector<NodeId>& nodes) {
    if (Problem why = Unforeseeable(member)) return Progress{Stage::kCannotJudge, *std::move(why)};
    if (Problem why = Indispensable(member)) return Progress{Stage::kCannotSpare, *std::move(why)};
    const auto answer = context_.rooms.find(member.pod->uid);
    const auto still_better = [&](const std::string& name) {
      return std::ranges::count(nodes, context_.topology.Find(name).value_or(kNoNode)) > 0;
    };
    if (answer == context_.rooms.end() || (answer->second.node && !still_better(*answer->second.node))) {
      proposal_.question = {member.pod->uid, nodes};
      return std::nullopt;
    }
    const Room& room = answer->second;
    if (!room.node) return Progress{room.judged ? Stage::kNoRoom : Stage::kCannotJudge, room.why_none};
    proposal_.action =
        fmt::format("evict {} from {}, since {} has room for it", member.name, member.node->name, *room.node);
    if (!CanHandOver(group_, member)) {
      proposal_.evict = {&member};
    } else if (group_.run_by_operator && group_.PrimaryPolicy() == nullptr) {
      return Progress{Stage::kAwaitingSwitchover,
                      fmt::format("{} is the primary, and Ballast asks an operator for a switchover only under a class "
                                  "with a primary block. Add one, or move the primary yourself",
                                  member.name)};
    } else {
      proposal_.switch_over = true;
      proposal_.action = fmt::format("move the primary away from {}, and then {}", member.name, proposal_.action);
    }
    return std::nullopt;
  }

  // Why Ballast cannot tell what an eviction would bring.
  Problem Unforeseeable(const Member& member) const {
    const auto since = [&](const std::string& why) { return fmt::format("{} {}", member.name, why); };
    if (!IsMadeAnew(member)) return since("would get no new pod that a scheduler places. Move it yourself");
    if (!member.stateful_set || member.pod->owner_kind != "StatefulSet" || member.stateful_set->deleting)
      return since("is not a StatefulSet's, so Ballast cannot know what its next pod will ask for. Move it yourself");
    if (IsOutdated(member) || !member.stateful_set->observed)
      return since("is outdated, so a move would also bring in the new pod template. Finish that rollout first");
    if (member.pod->has_ephemeral_volume)
      return since("has an ephemeral volume, and Ballast cannot tell where a new one can be made. Move it yourself");
    const auto unbound =
        std::ranges::find_if(member.claims, [&](const auto& claim) { return !context_.volumes(claim); });
    if (unbound == member.claims.end()) return std::nullopt;
    return since(fmt::format("mounts {}, whose volume Ballast cannot find", *unbound));
  }

  Problem Indispensable(const Member& member) const {
    // A drain has to have its node, whatever that costs a small group. A repair can wait.
    Group strict = group_;
    strict.quorum.allow_fragile_drain = group_.quorum.allow_fragile_drain.value_or(false);
    // An operator's budget may hold on to the primary for as long as it is the primary.
    const bool as_standby = CanHandOver(group_, member);
    return Departures(std::move(strict), as_standby ? std::vector<kube::BudgetPtr>() : context_.budgets).Take(member);
  }

  // The same move as `kubectl ballast audit` advises, where it advises one.
  std::optional<Move> MoveIgnoringVolumes() const {
    Destinations destinations(context_.topology);
    const Mending mending = PlanMoves(destinations, group_, context_.volumes, group_.quorum.TopologyKeys());
    if (!mending.moves.empty() && !mending.moves.front().pinned_by.empty()) return mending.moves.front();
    for (const Misplacement& each : misplaced_) {
      if (each.member->claims.empty() || !IsMadeAnew(*each.member)) continue;
      const std::vector<NodeId> nodes = BetterNodes(context_.topology, group_, each, Anywhere);
      const auto from = context_.topology.Find(each.member->node->name);
      if (nodes.empty() || !from) continue;
      Move move{each.member->name, *from, nodes.front(),
                Pins(*each.member, context_.topology.At(nodes.front()), context_.volumes)};
      if (!move.pinned_by.empty()) return move;
    }
    return std::nullopt;
  }

  void ExplainImmobility() {
    proposal_.complaint = misplaced_.front().complaint;
    const std::optional<Move> move = MoveIgnoringVolumes();
    if (!move) {
      Say(Stage::kNoBetterNode,
          "no node that is Ready and not cordoned would be better, and also meets the class, the pod's node rules and "
          "tolerations, and the cap. Add such a node");
      return;
    }
    Say(Stage::kPinned,
        fmt::format("{} would be better on {}, but its volume pins it ({}), and Ballast never deletes a claim. Use the "
                    "application's own way to replace a member, after a backup",
                    move->member, context_.topology.At(move->to).name, Join(move->pinned_by)));
  }

  const Group& group_;
  const RepairContext& context_;
  const WallTime now_;
  const api::RepairPolicy policy_;
  std::vector<Misplacement> misplaced_;
  RepairProposal proposal_;
};

}  // namespace

RepairProposal ProposeRepair(const Group& group, const RepairContext& context, WallTime now) {
  return RepairPlanner(group, context, now).Plan();
}

}  // namespace ballast::rules
