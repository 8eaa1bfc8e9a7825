#include "extender/admission/deployments.h"

namespace ballast::extender {
namespace {

bool Going(const Result<JsonDocument>& workload) {
  return workload ? static_cast<bool>((*workload)["metadata"]["deletionTimestamp"]) : workload.error().NotFound();
}
bool Empty(const JsonDocument& workload) { return workload["spec"]["replicas"].Int() == 0; }

}  // namespace

DeploymentState DeploymentOf(const kube::Client& api, const kube::Pod& pod) {
  using enum DeploymentState;
  if (pod.owner_kind != kube::kReplicaSets.kind) return kRunning;
  const auto set = api.Get({kube::kReplicaSets, pod.ns, std::string(pod.owner_name.View())});
  if (Going(set)) return kDeleted;
  if (!set || !Empty(*set)) return kRunning;

  // A rolling update also ends by scaling the old ReplicaSet to zero, and that last pod can wait.
  const JsonView owner = (*set)["metadata"]["ownerReferences"].Find("kind", kube::kDeployments.kind);
  if (!owner) return kStopping;
  const auto deployment = api.Get({kube::kDeployments, pod.ns, owner["name"].String()});
  if (Going(deployment)) return kDeleted;
  const bool stopping =
      deployment && (Empty(*deployment) || (*deployment)["spec"]["strategy"]["type"].Text() == "Recreate");
  return stopping ? kStopping : kRunning;
}

}  // namespace ballast::extender
