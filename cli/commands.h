#pragma once

#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/reports.h"

// One function for each command. An empty `ns` means every namespace.
namespace ballast::cli {

// With `names`, only those groups.
Result<std::vector<GroupRow>> GroupStatus(ClusterView& cluster, const std::string& ns,
                                          const std::vector<std::string>& names);

Result<Findings> Explain(ClusterView& cluster, const std::string& ns, const std::string& pod_name);

struct NodeChoice {
  std::vector<std::string> names;
  std::vector<std::string> zones;
  std::string selector;
};
Result<DrainReport> CheckDrain(ClusterView& cluster, const std::string& ns, const NodeChoice& choice);

// `own_ns` is where the agents are.
Result<UsageReport> VolumeUsage(ClusterView& cluster, const std::string& ns, const std::string& own_ns);

Findings Doctor(ClusterView& cluster, const std::string& ns, const std::string& own_ns);

}  // namespace ballast::cli
