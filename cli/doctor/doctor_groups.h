#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// Adds the groups that are unwell, and the members that are unprotected or stranded.
void ExamineGroups(ClusterView& cluster, const std::string& ns, Findings& findings);

}  // namespace ballast::cli
