#include "common/rules/resize/claim_status.h"

#include <algorithm>

#include "common/kube/quantity.h"

namespace ballast::resize {
namespace {

Bytes StorageOf(JsonView resources) {
  const auto size = kube::ParseQuantity(resources["storage"].Text());
  return size ? *size : Bytes();
}

void ReadExpansion(JsonView status, ClaimState& state) {
  using enum ClaimState::Trouble;
  for (const JsonView condition : status["conditions"].Items()) {
    if (condition["status"].Text() != "True") continue;
    const std::string_view type = condition["type"].Text();
    if (type == "ControllerResizeError" || type == "NodeResizeError") {
      state.trouble = kFailing;
      state.driver_message = condition["message"].Text(type);
    } else if (type == "FileSystemResizePending" && state.trouble == kNone) {
      state.driver_message = condition["message"].Text(type);
    }
  }
  // Before Kubernetes 1.31 these ended in "Failed".
  if (const std::string_view phase = status["allocatedResourceStatuses"]["storage"].Text();
      phase.ends_with("Infeasible") || phase.ends_with("Failed")) {
    state.trouble = kInfeasible;
    if (state.driver_message.empty()) state.driver_message = phase;
  }
}

}  // namespace

ClaimState ParseClaimState(JsonView claim) {
  const JsonView spec = claim["spec"];
  const JsonView status = claim["status"];
  ClaimState state{.bound = status["phase"].Text() == "Bound",
                   .block = spec["volumeMode"].Text() == "Block",
                   .request = StorageOf(spec["resources"]["requests"]),
                   .capacity = StorageOf(status["capacity"])};
  ReadExpansion(status, state);
  return state;
}

Bytes InitialRequest(Bytes own, Bytes largest_in_group, Bytes limit) {
  return std::max(own, std::min(largest_in_group, limit));
}

Lowering JudgeLowering(const ClaimState& claim, Bytes asked) {
  // No size at all is a mistake, and not an old manifest.
  if (asked >= claim.request || asked <= Bytes()) return Lowering::kNone;
  return claim.bound && asked > claim.capacity ? Lowering::kRecovery : Lowering::kTooSmall;
}

}  // namespace ballast::resize
