#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// An empty `ns` means every namespace.
Result<AuditReport> Audit(const ClusterView& cluster, const std::string& ns);
// A shell script that would put the workloads that have no group under a class that only warns.
Result<std::string> AdoptionScript(const ClusterView& cluster, const std::string& ns);

}  // namespace ballast::cli
