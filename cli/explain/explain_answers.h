#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

// For the authors of ApplicationProfiles.
namespace ballast::cli {

// What the extender last read in each member's replies, as it noted in the group's status.
Findings ExplainAnswers(const GroupView& view);

// A built-in profile as an ApplicationProfile that can be changed and applied.
Result<std::string> ProfileManifest(const std::string& name);

}  // namespace ballast::cli
