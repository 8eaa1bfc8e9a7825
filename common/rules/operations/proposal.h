#pragma once

#include <variant>

#include "common/rules/operations/room.h"
#include "common/rules/operations/stage.h"
#include "common/rules/primary/switchover.h"
#include "common/rules/quorum/placement/placement.h"

// The three planners. Each is pure, and returns the step that it wants next or a reason to wait. plan.h decides whether
// a step starts now. A proposal points into its group.
namespace ballast::rules {

inline constexpr int kMostFailedMoves = 2;

// What lies outside the group.
struct OperationContext {
  const Topology& topology;
  WallTime now;
  VolumeAffinities volumes;
  std::function<bool(const std::string& claim)> cannot_grow;
  std::vector<kube::BudgetPtr> budgets;
  PrimaryCounts primaries;
  std::function<bool(const std::string& node)> holds_a_primary;  // of another group
  Problem suspended;                                             // why Ballast leaves its namespace alone
  int most_moving = 1;
  int moving = 0;         // the other groups that have an operation
  int moving_beside = 0;  // those of them in its namespace
  // A pod that another group's repair has evicted has no node yet, and may take any room that there is.
  bool landing = false;
  std::string stranded;               // such a pod's key, once its repair has timed out
  bool lag_measured = false;          // the answer to kMeasureLag
  std::map<std::string, Room> rooms;  // the answers to kFindRoom, by the pod's UID
};

// The two questions take reads, so a planner asks them last.
enum class Act { kNothing, kMeasureLag, kFindRoom, kPromote, kWithdraw, kEvict };

using MemberList = std::vector<const Member*>;

struct Step {
  Act act = Act::kNothing;
  MemberList members;         // to promote, to find room for, or to evict together
  std::string words;          // for an eviction: "evict db-2"
  std::vector<NodeId> nodes;  // where to look for room
};

using Next = std::variant<Wait, Step>;

struct Proposal {
  Next next;
  std::string complaint;                  // what is wrong; empty if nothing is
  std::optional<WallTime> movable_since;  // a repair's, to be stored
};

// The goal is none for a primary that is in its place. `yields_to` is about to evict members, so a primary that was
// moved for any other gain might only be moved again.
Next ProposeSwitchover(const Group& group, const OperationContext& context, const std::optional<SwitchoverGoal>& goal,
                       std::optional<api::OperationKind> yields_to);
// One move that mends the layout. `hindrance` is why none could start now, so that room need not be looked for.
Proposal ProposeRepair(const Group& group, const OperationContext& context, const std::optional<Wait>& hindrance);
// The next outdated pods of OnDelete StatefulSets: broken ones, then standbys, and the primary last. It keeps no
// memory, since the pods' revisions show how far it has come. Nothing for a group that rollouts do not concern.
std::optional<Proposal> ProposeRollout(const Group& group, const OperationContext& context);

// What the planners share.

bool ServesOperation(api::SwitchoverCause cause);
bool PrecedesRemoval(api::SwitchoverCause cause);
// Whether the class lets Ballast act for this cause. A repair or a rollout takes no switchoverPolicy.enabled.
bool Enabled(const Group& group, api::SwitchoverCause cause);
bool Leads(const Member& member);
// Whether the member's role can be moved by a switchover before it is evicted.
bool CanHandOver(const Group& group, const Member& member);
// Whether its pod was made from an earlier template of its StatefulSet.
bool IsOutdated(const Member& member);
// Why the member must not be promoted, lag aside.
Problem Unfit(const Group& group, const Member& member, api::SwitchoverCause cause, const OperationContext& context);
// Why the rules or a budget would refuse the eviction. Neither Warn mode nor the override counts: those are for people.
Problem MustStay(const Group& group, const Member& member, const std::vector<kube::BudgetPtr>& budgets);

Wait UnderWay(api::OperationKind kind);
// Until somebody pauses the group and resumes it.
Wait Stopped(Stage stage, const std::string& since);
std::optional<Wait> Paused(const Group& group, const OperationContext& context);
std::optional<Wait> Queued(const OperationContext& context);
std::optional<Wait> Timer(Stage stage, const std::string& what, WallTime end, WallTime now);
// The pause after failures in a row, which doubles with each.
Duration PauseAfter(int failures, Duration first, Duration longest);

// The first step that `propose` has for any of the options, of which there must be one; or else its first reason.
template <class Options, class Propose>
Next FirstStep(const Options& options, const Propose& propose) {
  std::optional<Next> first;
  for (const auto& option : options) {
    Next next = propose(option);
    if (std::holds_alternative<Step>(next)) return next;
    if (!first) first = std::move(next);
  }
  return *std::move(first);
}

}  // namespace ballast::rules
