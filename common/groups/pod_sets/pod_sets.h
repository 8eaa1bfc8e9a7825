#pragma once

#include <string>
#include <vector>

#include "common/groups/snapshot.h"
#include "common/profiles/pod_sets/pod_set.h"

// Which pod sets an automatic group was made for.
namespace ballast::groups {

// On such a group: their names, with commas between. Their kind is that in ballast.dev/workload.
inline constexpr std::string_view kPodSetsAnnotation = "ballast.dev/pod-sets";

// Null for any other workload.
profiles::PodSetPtr AsPodSet(const Workload& workload);
// Their workload keys. Empty for any other group.
std::vector<std::string> PodSetKeys(const api::ReplicaGroup& group);
// The pod sets that have this draft of `own`, by name.
std::vector<profiles::PodSetPtr> Sharing(const Snapshot& cluster, const profiles::PodSetPtr& own,
                                         const profiles::Draft& draft);
// Null if it has none, or that does not exist.
profiles::OperatorObjectPtr ParentOf(const Snapshot& cluster, const profiles::PodSet& set);

}  // namespace ballast::groups
