#pragma once

#include "common/rules/operations/proposal.h"

// How the record of an operation moves on. It is the only memory, so a new leader carries on where the last one
// stopped.
//
//   A switchover's intent:  Requesting --accepted--> Requested --the deadline--> Aborting if that is safe, or else
//   Stuck
//
// It ends once the role has moved, once the request is refused or gone, and at the latest kStuckTime past its deadline.
// A step of evictions ends once every new pod is healthy, on a refusal, or at its deadline. Nobody asks for an eviction
// twice: either the pod is leaving, or its hold lapses and the step is planned anew.
namespace ballast::rules {

// After this a group gives up its turn. It still replaces no further pod until the new one is healthy.
inline constexpr Duration kOperationTime = 5min;
// An intent holds up every drain, so it cannot last for ever.
inline constexpr Duration kStuckTime = 10min;
// A switchover that lasts this long has lasted. GitOps tools sync more often.
inline constexpr Duration kLasting = 1h;

// These bring the group's records up to date with what its members show.

// Returns what the application's side needs for that.
Act FollowSwitchover(Group& group, const OperationContext& context);
void FollowEvictions(Group& group, const OperationContext& context);
// Who leads since when, whether a switchover has lasted, and whether a drain still waits. Only without an intent.
void FollowPrimary(Group& group, WallTime now);

// None while nothing of the kind is under way.
std::optional<Wait> SwitchoverUnderWay(const Group& group);
std::optional<Wait> EvictionsUnderWay(const Group& group, const OperationContext& context, api::OperationKind kind);

// The status once the request for its intent has been answered. `group` is as it was planned on.
api::SwitchoverStatus AfterRequest(const Group& group, api::SwitchoverStatus status, const SwitchoverReply& reply,
                                   WallTime now);
// The change once the API server has refused the evictions behind these holds of the current operation.
api::StatusChange AfterRefusal(const api::ReplicaGroup& stored, const std::vector<api::Hold>& refused,
                               const std::string& message, WallTime now);

// The member that a repair has evicted or is about to, unless that repair has ended well.
std::optional<api::Replaced> UnconfirmedMove(const api::OperationStatus& status);

}  // namespace ballast::rules
