#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/cluster/node_choice.h"
#include "cli/output/reports.h"

// One function for each command. An empty `ns` means every namespace.
namespace ballast::cli {

// With `names`, only those groups.
Result<std::vector<GroupRow>> GroupStatus(ClusterView& cluster, const std::string& ns,
                                          const std::vector<std::string>& names);

Result<Findings> Explain(ClusterView& cluster, const std::string& ns, const std::string& pod_name);
Result<Findings> ExplainClaim(ClusterView& cluster, const std::string& ns, const std::string& claim_name);

Result<DrainReport> CheckDrain(ClusterView& cluster, const std::string& ns, const NodeChoice& choice);

// `own_ns` is where the agents are.
Result<UsageReport> VolumeUsage(ClusterView& cluster, const std::string& ns, const std::string& own_ns);

Findings Doctor(ClusterView& cluster, const std::string& ns, const std::string& own_ns);

Result<AuditReport> Audit(ClusterView& cluster, const std::string& ns);
// A shell script that would put the workloads that have no group under a class that only warns.
Result<std::string> AdoptionScript(const ClusterView& cluster, const std::string& ns);

// An empty choice means every node, and a `max_nodes` of 0 no limit.
Result<PlanReport> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes);

// What stands against draining these nodes together now. For an empty choice: the groups and budgets that are not
// whole.
Result<WaitReport> CheckNextWave(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice);
// Looks until nothing stands in the way or the time is up, and returns the last report.
Result<WaitReport> Wait(const std::function<Result<WaitReport>()>& look, Duration timeout,
                        const std::function<void(const WaitReport&)>& on_change);

}  // namespace ballast::cli
