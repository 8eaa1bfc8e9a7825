#pragma once

#include "common/rules/primary/primary.h"
#include "common/rules/quorum/disruption.h"

// What the profiles and the gate know of switchovers. rules/operations plans them.
namespace ballast::rules {

inline constexpr int kMostReversals = 3;

// What became of a request to the application or its operator.
struct SwitchoverReply {
  enum class Kind {
    kAccepted,
    kRefused,  // nothing was set in motion
    kDenied,   // likewise, for want of a right, so that asking again is of no use
    kStale,    // likewise, because the operator's object had changed since it was read
    kUnclear,  // it may have been received
  };

  Kind kind = Kind::kAccepted;
  std::string message;
};

// Whether its class lets Ballast move this group's primary before a drain or a rollout removes it.
bool MovesBeforeRemoval(const Group& group);
// Why Ballast would not do so, whatever state the members are in.
Problem NoSwitchover(const Group& group);
// Whether the API server itself shows a cause to remove the member. Anybody can call a webhook, so a call alone starts
// no switchover.
bool IsDueForRemoval(const Member& member);

// For a departure that the needs allow: whether it must wait for the primary to move first.
Objection AwaitsSwitchover(const Group& group, const Member& member, WallTime now,
                           Departure departure = Departure::kEviction);
// Whether the caller of AwaitsSwitchover is to store a DrainRequest with its refusal.
bool IsToBeRequested(const Group& group, const Member& member, WallTime now);
bool DrainIsRequested(const Group& group, const Member& member);
// For a departure that goes ahead: what became of the switchover that it waited for, if it did.
std::optional<std::string> HowSwitchoverEnded(const Group& group, const Member& member, WallTime now);

}  // namespace ballast::rules
