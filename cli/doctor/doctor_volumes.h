#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// Adds the StatefulSets whose volume settings do not reach their claims, and the operators that a grown claim would
// stop.
void ExamineVolumes(ClusterView& cluster, const std::string& ns, Findings& findings);

}  // namespace ballast::cli
