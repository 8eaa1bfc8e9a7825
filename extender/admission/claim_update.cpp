#include "extender/admission/claim_update.h"

#include <fmt/core.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"
#include "common/rules/resize/claim_status.h"
#include "common/rules/resize/policy.h"

namespace ballast::extender {
namespace {

// Kubernetes lets a request be lowered from 1.32 on. If we cannot tell, the API server decides.
bool ServerAllowsRecovery(const kube::Client& api, JsonView claim) {
  // An earlier version keeps this field only if the feature has been turned on.
  if (claim["status"]["allocatedResources"]) return true;
  const auto reply = api.Send({.target = "/version"});
  const auto version = reply ? JsonDocument::Parse(*reply) : reply.error();
  const std::string_view minor = version ? (*version)["minor"].Text() : "";
  return ParseInt(minor.substr(0, minor.find('+'))).value_or(32) >= 32;
}

}  // namespace

Admission AdmitClaimUpdate(const kube::Client& api, const Review& review) {
  const auto has_limit = [](JsonView claim) {
    return resize::IsLimit(claim["metadata"]["annotations"][resize::kLimitKey].Text());
  };
  if (!has_limit(review.old_object) && !has_limit(review.object)) return {};
  const resize::ClaimState claim = resize::ParseClaimState(review.old_object);
  if (!claim.bound && !review.old_object["metadata"]["annotations"][resize::kStartedLargerKey]) return {};
  const Bytes asked = resize::ParseClaimState(review.object).request;
  const resize::Lowering lowering = resize::JudgeLowering(claim, asked);
  if (lowering == resize::Lowering::kNone ||
      (lowering == resize::Lowering::kRecovery && ServerAllowsRecovery(api, review.old_object)))
    return {};

  const std::string kept = review.old_object["spec"]["resources"]["requests"]["storage"].String();
  std::string warning = fmt::format("claim {} keeps its request of {}: it has grown, and cannot shrink to {}",
                                    review.name, kept, kube::FormatQuantity(asked));
  if (claim.trouble == resize::ClaimState::Trouble::kInfeasible)
    warning += ". To recover from its failed expansion, ask for more than " + kube::FormatQuantity(claim.capacity);
  const Json replace{{"op", "replace"}, {"path", "/spec/resources/requests/storage"}, {"value", kept}};
  return {.warnings = {std::move(warning)}, .json_patch = Dump(Json::array({replace}))};
}

}  // namespace ballast::extender
