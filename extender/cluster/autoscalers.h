#pragma once

#include <string>
#include <vector>

#include "common/kube/objects.h"
#include "common/kube/watch/cache.h"

namespace ballast::extender {

// What Karpenter and cluster-autoscaler say in objects of their own. Either may be absent. Thread-safe.
class Autoscalers {
 public:
  explicit Autoscalers(const kube::Client& api);

  std::vector<kube::Store*> Stores() { return {&pools_, &claims_, &status_}; }
  // Whether one of them manages nodes here, even if it has made none yet.
  bool Present() const { return pools_.Size() + claims_.Size() + status_.Size() > 0; }
  // The node, marked as outdated if its NodeClaim has drifted.
  kube::NodePtr WithDrift(kube::NodePtr node) const;
  // Subscribe before the caches start.
  void OnDrift(std::function<void(const std::string& node)> handler);

 private:
  struct NodeClaim : kube::Object {
    std::string drifted_node;  // empty unless it has a node, and has drifted
  };
  static NodeClaim ParseNodeClaim(JsonView json);

  kube::Cache<kube::Object> pools_;
  kube::Cache<NodeClaim> claims_;
  kube::Cache<kube::Object> status_;
  const kube::Cache<NodeClaim>::IndexId by_drifted_node_;
};

}  // namespace ballast::extender
