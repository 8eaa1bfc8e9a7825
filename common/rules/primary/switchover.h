#pragma once

#include "common/rules/primary/primary.h"

// What the profiles and the gate know of switchovers. rules/operations plans them.
namespace ballast::rules {

inline constexpr int kMostReversals = 3;

// What became of a request to the application or its operator.
struct SwitchoverReply {
  enum class Kind {
    kAccepted,
    kRefused,  // nothing was set in motion
    kStale,    // likewise, because the operator's object had changed since it was read
    kUnclear,  // it may have been received
  };

  Kind kind = Kind::kAccepted;
  std::string message;
};

// For an eviction that quorum allows: whether it must wait for the primary to move first. If so, and unless
// DrainIsRequested, the caller stores a request.
Objection AwaitsSwitchover(const Group& group, const Member& member, WallTime now);
bool DrainIsRequested(const Group& group, const Member& member);

}  // namespace ballast::rules
