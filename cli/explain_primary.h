#pragma once

#include "cli/cluster_view.h"
#include "cli/reports.h"

namespace ballast::cli {

// Whether the group's primary is where its class wants it, and if not, what keeps it away. Empty if the class has no
// wish.
Findings ExplainPrimary(const rules::Topology& nodes, const GroupView& view);

}  // namespace ballast::cli
