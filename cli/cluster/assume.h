#pragma once

#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"

namespace ballast::cli {

// Whether a ReplicaGroup has its pods.
bool HasGroup(const ClusterView& cluster, const kube::StatefulSet& set);

// The groups that Ballast would make if every namespace had a class, for the workloads that have no ReplicaGroup.
// Nobody has asked their members, and Ballast does not place them, so they go by readiness and by their own node rules.
// An empty `ns` means every namespace.
std::vector<GroupView> AssumeGroups(const ClusterView& cluster, const std::string& ns);

// One group for these StatefulSets, as if they shared the annotation ballast.dev/group.
GroupView AssumeJoined(const ClusterView& cluster, const std::vector<kube::StatefulSetPtr>& sets,
                       const std::string& name);

// What a judgement of the group takes for granted; empty if a person or the application has said it all.
std::string GuessBehind(const GroupView& view);

// By the role labels that operators and charts commonly use.
bool LabelledPrimary(const kube::Pod& pod);

}  // namespace ballast::cli
