#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/rules/growth.h"
#include "common/rules/resize/claim_status.h"
#include "common/rules/resize/policy.h"

// Whether a claim should grow, and to what. Pure: the same claim, policy and facts give the same decision.
namespace ballast::resize {

struct Inodes {
  std::int64_t total = 0;
  std::int64_t free = 0;
};

struct Usage {
  Bytes capacity;
  Bytes available;
  Bytes used;
  std::optional<Inodes> inodes;
};

enum class Refusal { kNone, kQuota, kOther };

struct Facts {
  std::optional<Usage> usage;
  bool shares_device = false;  // with another claim on this node
  bool settling = false;       // the figures may predate, or straddle, an expansion
  Forecast bytes;
  Forecast inodes;
  bool overdue = false;              // the expansion in progress has taken too long
  Refusal refusal = Refusal::kNone;  // of the last request, until it is time to try again
  WallTime now;
  bool was_refused = false;  // also after that time
};

enum class State {
  kOff,
  kUnknown,
  kInvalid,
  kEnoughFree,
  kResize,
  kExpanding,
  kFailing,
  kInfeasible,
  kStuck,
  kNotGrown,
  kAtLimit,
  kShared,
  kNotExpandable,
  kNoIncrease,
  kCooldown,
  kQuota,
  kRefused,
};

// As metrics and the cannot-grow mark spell it.
std::string_view NameOf(State state);

enum class Need { kNone, kBytes, kInodes, kBytesSoon, kInodesSoon, kMinSize };

struct Decision {
  State state = State::kOff;
  Need need = Need::kNone;
  Bytes request;    // with kResize: above the present request and capacity, and within the limit
  Problem mark;     // what ballast.dev/cannot-grow should say
  Awaited awaited;  // what the claim should record
};

Decision Decide(const ClaimState& claim, const Policy& policy, const Facts& facts);

// Whether the figures are those of a larger filesystem, of which the claim is only a folder.
bool IsShared(const ClaimState& claim, const Usage& usage, bool shares_device);

// What could still be written once the claim has grown to its limit.
Bytes RoomUntilLimit(const ClaimState& claim, const Policy& policy, const Usage& usage);
// Whether the filesystem has yet to show the last resize. Some, such as ZFS, vary in size without growing.
bool AwaitsFilesystem(const Policy& policy, const Usage& usage);

// Whether an expansion has been asked for that the claim or its filesystem does not show yet.
bool AwaitsExpansion(const ClaimState& claim, const Policy& policy, const std::optional<Usage>& usage);

}  // namespace ballast::resize
