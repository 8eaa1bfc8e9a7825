#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

// The command that gives Ballast the login which a chart or an operator has made for its application.
namespace ballast::cli {

// Empty if nothing shows where the login is. `set` is one of the group's StatefulSets, and `account` is the extender's
// as NAMESPACE:NAME. Pure.
std::string AccessCommand(const api::ReplicaGroup& group, JsonView set, const std::string& account);

// Adds it to the finding, if there is one, that this group goes by readiness.
void OfferAccess(const ClusterView& cluster, const GroupView& view, Findings& findings);

}  // namespace ballast::cli
