#pragma once

#include "common/kube/client.h"
#include "common/kube/object.h"

namespace ballast::agent {

// An error if the claim's operator would stop working once the claim is larger than its spec, or if that cannot be
// read. Only such an operator's claims cost a call.
Status CheckOperatorAllowsGrowth(const kube::Client& client, const kube::Object& claim);

}  // namespace ballast::agent
