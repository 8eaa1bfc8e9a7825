#pragma once

#include <vector>

#include "common/profiles/report.h"
#include "common/profiles/valkey/valkey_pod.h"

namespace ballast::profiles::valkey {

// Makes one report from the answers of a primary with replicas, of sentinels, of both, or of a cluster. Where any pod
// has a sentinel, or `expects_sentinels`, a pod without one is unhealthy. Pure.
Report Combine(const std::vector<PodAnswer>& answers, bool expects_sentinels);

}  // namespace ballast::profiles::valkey
