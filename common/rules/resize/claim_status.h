#pragma once

#include <string>

#include "common/base/bytes.h"
#include "common/base/json_view.h"

// A claim's sizes, and how its expansion is going.
namespace ballast::resize {

struct ClaimState {
  enum class Trouble { kNone, kFailing, kInfeasible };

  bool bound = false;
  bool block = false;
  Bytes request;
  Bytes capacity;  // status.capacity; zero while there is none
  Trouble trouble = Trouble::kNone;
  std::string driver_message;

  bool Expanding() const { return request > capacity; }
  // Its request, unless the driver has found that it cannot give so much.
  Bytes AttainableSize() const { return trouble == Trouble::kInfeasible ? capacity : request; }
};

// A size that is absent or cannot be read is zero.
ClaimState ParseClaimState(JsonView claim);

// The size at which a new claim starts, given the largest request in its group.
Bytes InitialRequest(Bytes own, Bytes largest_in_group, Bytes limit);

// What Kubernetes makes of a new request. A recovery gives up part of an expansion that has not happened.
enum class Lowering { kNone, kRecovery, kTooSmall };
// On a claim that was made larger than its manifest, so that it keeps its request before it is bound too.
inline constexpr std::string_view kStartedLargerKey = "ballast.dev/started-larger";
Lowering JudgeLowering(const ClaimState& claim, Bytes asked);

}  // namespace ballast::resize
