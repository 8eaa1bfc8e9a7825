#include "common/groups/pod_sets/pod_sets.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/workloads.h"

namespace ballast::groups {

profiles::PodSetPtr AsPodSet(const Workload& workload) {
  return std::dynamic_pointer_cast<const profiles::PodSet>(workload.operator_object);
}

std::vector<std::string> PodSetKeys(const api::ReplicaGroup& group) {
  std::vector<std::string> keys = Split(group.annotations.Get(kPodSetsAnnotation), ',');
  for (std::string& key : keys)
    key = WorkloadKey(group.ns, kube::SplitKey(group.annotations.Get(api::kWorkloadAnnotation)).first, key);
  return keys;
}

std::vector<profiles::PodSetPtr> Sharing(const Snapshot& cluster, const profiles::PodSetPtr& own,
                                         const profiles::Draft& draft) {
  std::vector<profiles::PodSetPtr> sets{own};
  if (!own->Shares()) return sets;
  const auto same = [&](const profiles::Draft& other) { return other.name == draft.name && other.spec == draft.spec; };
  for (profiles::PodSetPtr& set : Typed<profiles::PodSet>(cluster.List(own->kind, own->ns))) {
    if (set->name != own->name && !IsIgnored(*set) && std::ranges::any_of(set->Drafts(), same))
      sets.push_back(std::move(set));
  }
  std::ranges::sort(sets, {}, [](const profiles::PodSetPtr& set) { return set->name; });
  return sets;
}

profiles::OperatorObjectPtr ParentOf(const Snapshot& cluster, const profiles::PodSet& set) {
  for (const profiles::OperatorRef& ref : set.Parents()) {
    if (auto parent = ref.name.empty() ? nullptr : cluster.FindOperatorObject(set.ns, ref)) return parent;
  }
  return nullptr;
}

}  // namespace ballast::groups
