#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// An empty `ns` means every namespace. It fails if there are no agents.
Result<UsageReport> VolumeUsage(const ClusterView& cluster, const std::string& ns);

}  // namespace ballast::cli
