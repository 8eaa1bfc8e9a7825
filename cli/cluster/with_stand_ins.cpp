#include "cli/cluster/with_stand_ins.h"

#include <algorithm>
#include <map>

#include "common/groups/workloads.h"
#include "common/profiles/pod_sets/pod_set.h"

namespace ballast::cli {

WithStandIns::WithStandIns(const groups::Snapshot& cluster, const std::string& ns)
    : Overlay(cluster), stand_ins_(cluster.Profiles(), cluster.Now()) {
  std::map<std::string, std::vector<kube::PodPtr>> owned;
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    if (const auto set = profiles::PodSetOf(*pod))
      owned[groups::WorkloadKey(pod->ns, groups::KindName(set->kind), set->name)].push_back(pod);
  }
  for (const auto& [key, pods] : owned) {
    std::optional<groups::Workload> workload = groups::FindWorkload(cluster, key);
    if (!workload) {
      workload = {nullptr, profiles::StandInFor(*profiles::PodSetOf(*pods.front()), pods)};
      stand_ins_.Put(workload->Kind(), workload->operator_object);
    }
    pod_sets_.push_back(*std::move(workload));
  }
}

kube::ObjectPtr WithStandIns::Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const {
  const kube::ObjectPtr stand_in = stand_ins_.Get(kind, ns, name);
  return stand_in ? stand_in : under_.Get(kind, ns, name);
}

groups::Objects WithStandIns::List(const kube::Resource& kind, const std::string& ns) const {
  groups::Objects objects = under_.List(kind, ns);
  std::ranges::move(stand_ins_.List(kind, ns), std::back_inserter(objects));
  return objects;
}

}  // namespace ballast::cli
