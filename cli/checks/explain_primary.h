#pragma once

#include <optional>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// Whether the group's primary is where its class wants it, and if not, what keeps it away. That depends on lag, timers
// and other groups, so the words are the extender's. Nothing if the class has no wish.
std::optional<Finding> ExplainPrimary(const GroupView& view);

}  // namespace ballast::cli
