#pragma once

#include <optional>
#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"
#include "common/rules/quorum/placement/destinations.h"
#include "common/rules/quorum/placement/layout.h"

// What more than one command says about a group or a member.
namespace ballast::cli {

// The group's figures and its members' places.
GroupRow Tabulate(const ClusterView& cluster, const GroupView& view, const std::vector<rules::Violation>& crowding);

// What the group's conditions and settings show to be wrong.
Findings GroupFindings(const ClusterView& cluster, const GroupView& view);

// The way to rebuild a member on a new volume.
std::string HowToReplace(const GroupView& view, const std::string& member);

// The labels and annotations that were meant for Ballast and have no effect. An empty `ns` means every namespace.
Findings FindSlips(const ClusterView& cluster, const std::string& ns);
Findings SlipsOf(const ClusterView& cluster, const kube::StatefulSetPtr& set);

// Why a member cannot come back without someone's help, if so.
std::optional<Finding> Stranded(const ClusterView& cluster, const GroupView& view, const rules::Member& member);

// The same, or else why none of the nodes that its group's spread leaves it takes pods.
std::optional<Finding> WhyStuck(const ClusterView& cluster, const GroupView& view, const rules::Member& member);

// The nodes where the member's class and volumes let it run, whatever their state.
std::vector<rules::NodeId> ReachableNodes(const ClusterView& cluster, const rules::Group& group,
                                          const rules::Member& member);

using rules::TakesPods;

}  // namespace ballast::cli
