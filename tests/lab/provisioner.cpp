#include "tests/lab/provisioner.h"

#include <fmt/core.h>

namespace ballast::lab {

Provisioner::Provisioner(const Cluster& cluster, std::string storage_class, std::string topology_key)
    : cluster_(cluster),
      storage_class_(std::move(storage_class)),
      topology_key_(std::move(topology_key)),
      queue_("provisioner", [this](const std::string& key) { return Provision(key); }),
      claims_(cluster.Api(), {{kube::kClaims}}, kube::ParseClaim) {
  cluster.Apply(
      fmt::format("{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: {}}}, "
                  "provisioner: lab.ballast.dev/stand-in, volumeBindingMode: WaitForFirstConsumer}}",
                  storage_class_));
  claims_.OnChange([this](const auto&, const auto& after) {
    if (after) queue_.Add(after->Key());
  });
  claims_.Start();
  queue_.Start(2);
}

WorkQueue::Outcome Provisioner::Provision(const std::string& key) const {
  const auto claim = claims_.Get(key);
  if (!claim || claim->deleting || claim->selected_node.empty() || !claim->volume.empty()) return WorkQueue::Done();
  if (paused_) return 50ms;
  const auto node = cluster_.Api().Get({kube::kNodes, "", claim->selected_node});
  if (!node) return node.error();
  const Status made = cluster_.TryApply(fmt::format(R"(
apiVersion: v1
kind: PersistentVolume
metadata: {{name: pv-{0}}}
spec:
  storageClassName: {1}
  capacity: {{storage: 1Gi}}
  accessModes: [ReadWriteOnce]
  csi: {{driver: lab.ballast.dev, volumeHandle: "{0}"}}
  claimRef: {{namespace: {2}, name: {3}, uid: "{0}"}}
  nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {4}, operator: In, values: [{5}]}}]}}]}}}})",
                                                    claim->uid, storage_class_, claim->ns, claim->name, topology_key_,
                                                    (*node)["metadata"]["labels"][topology_key_].Text()));
  return made ? WorkQueue::Done() : made.error();
}

}  // namespace ballast::lab
