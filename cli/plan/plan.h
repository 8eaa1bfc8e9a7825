#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/cluster/node_choice.h"
#include "cli/output/output.h"
#include "cli/plan/outages.h"
#include "cli/plan/waves.h"

namespace ballast::cli {

struct DrainPlan : PlanReport {
  std::vector<std::vector<Outage>> down;  // for each wave
};

// An empty `ns` means every namespace, an empty choice every node, and a `max_nodes` of 0 no limit.
Result<DrainPlan> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes);

// Waves that were planned under these limits, in names and words.
DrainPlan Describe(const ClusterView& cluster, const std::string& ns, const rules::DrainLimits& limits,
                   const rules::WavePlan& waves);

void Show(const DrainPlan& plan, Page& page);
std::string AsJson(const DrainPlan& plan);

}  // namespace ballast::cli
