#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/cluster/node_choice.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// An empty `ns` means every namespace, an empty choice every node, and a `max_nodes` of 0 no limit.
Result<PlanReport> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes);

}  // namespace ballast::cli
