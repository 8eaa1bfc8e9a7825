#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/groups/snapshot.h"

// Which workload a pod belongs to, and which class that workload has.
namespace ballast::groups {

// "namespace/Kind/name".
std::string WorkloadKey(std::string_view ns, std::string_view kind, std::string_view name);
// As in keys and in ballast.dev/workload. Another API group's StatefulSet is followed by that group.
std::string KindName(const kube::Resource& kind);
std::string KeyOf(const Workload& workload);
std::optional<Workload> FindWorkload(const Snapshot& cluster, const std::string& key);

// The keys of the workloads that may own a pod, the likelier first.
std::vector<std::string> PossibleOwners(const profiles::Registry& registry, const kube::Pod& pod);
// An operator's object stands for the StatefulSets that it makes.
std::optional<Workload> WorkloadOf(const Snapshot& cluster, const kube::Pod& pod);

struct ClassChoice {
  std::string name;
  bool by_namespace = false;
};

// `pod` may be null; it is one of the workload's that the snapshot may not have yet.
std::optional<ClassChoice> ClassOf(const Snapshot& cluster, const Workload& workload, const kube::Pod* pod);
bool NamesAClass(const kube::Pod& pod);

// Whether ballast.dev/ignore keeps it from having an automatic group.
bool IsIgnored(const kube::Object& workload);

}  // namespace ballast::groups
