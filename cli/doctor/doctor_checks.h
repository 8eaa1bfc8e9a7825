#pragma once

#include "cli/cluster/installation.h"
#include "cli/output/reports.h"

// The parts of `doctor`.
namespace ballast::cli {

// Adds the groups that are unwell, and the members that are unprotected or stranded.
void ExamineGroups(const ClusterView& cluster, const std::string& ns, Findings& findings);

// Adds the StatefulSets whose volume settings do not reach their claims, and the operators that a grown claim would
// stop.
void ExamineVolumes(const ClusterView& cluster, const std::string& ns, Findings& findings);

// The finding if `failure`, the API server's word on a webhook call, is a timeout although an extender is Ready. Pure.
std::optional<Finding> BlockedWebhookPort(const Error& failure, const std::vector<OwnPod>& extenders,
                                          const std::vector<kube::NodePtr>& nodes);

}  // namespace ballast::cli
