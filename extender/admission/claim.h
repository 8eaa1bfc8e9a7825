#pragma once

#include "common/kube/client.h"
#include "extender/admission/review.h"

namespace ballast::extender {

// /admit/claim: starts a new claim at the size to which the others of its initial-resize-group-by group have grown.
Admission AdmitClaim(const kube::Client& api, const Review& review);

}  // namespace ballast::extender
