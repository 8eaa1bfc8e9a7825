#include "common/gate/exemptions.h"

#include <algorithm>
#include <array>

namespace ballast::gate {

bool CleansUp(std::string_view user) {
  constexpr std::string_view kController = "system:serviceaccount:kube-system:";
  constexpr auto kControllers =
      std::to_array<std::string_view>({"generic-garbage-collector", "pod-garbage-collector", "namespace-controller",
                                       "node-controller", "device-taint-eviction-controller"});
  return user.starts_with("system:node:") || user == "system:kube-scheduler" ||
         (user.starts_with(kController) && std::ranges::count(kControllers, user.substr(kController.size())) > 0);
}

bool IsExempt(std::string_view user, const kube::Pod& pod) {
  if (CleansUp(user)) return true;
  // Without --use-service-account-credentials every controller has this name, the garbage collectors too. Only a
  // workload's own controller deletes pods that could wait.
  if (user == "system:kube-controller-manager" && pod.owner_kind != kube::kStatefulSets.kind &&
      pod.owner_kind != kube::kReplicaSets.kind)
    return true;
  // Under any other name, a preempting scheduler and the taint controller are known by the mark that they set first.
  // groups::Assess takes a pod with that mark for unhealthy, so its delete is not refused either.
  return pod.deleting || pod.node.empty() || pod.phase == kube::Pod::Phase::kFinished;
}

bool IsBeingTakenDown(const groups::Snapshot& cluster, const kube::Pod& pod) {
  const kube::ObjectPtr ns = cluster.Get(kube::kNamespaces, "", pod.ns);
  const bool owned = pod.owner_kind == kube::kStatefulSets.kind;
  const kube::StatefulSetPtr set = owned ? cluster.Set(pod.ns, std::string(pod.owner_name.View())) : nullptr;
  return (ns && ns->deleting) || (owned && (!set || set->deleting));
}

}  // namespace ballast::gate
