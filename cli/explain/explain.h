#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

Result<Findings> ExplainPod(const ClusterView& cluster, const std::string& ns, const std::string& pod_name);
// What holds up a drain of it. An empty `ns` means every namespace.
Result<Findings> ExplainNode(const ClusterView& cluster, const std::string& ns, const std::string& node_name);
Result<Findings> ExplainClaim(const ClusterView& cluster, const std::string& ns, const std::string& claim_name);

// What the extender last read in each member's replies, as it noted in the group's status.
Findings ExplainAnswers(const GroupView& view);

}  // namespace ballast::cli
