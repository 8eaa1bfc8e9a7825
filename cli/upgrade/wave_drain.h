#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/checks/drain_limits.h"
#include "cli/poll.h"

namespace ballast::cli {

// Empties the cordoned nodes of one wave. It judges every group again before each round of evictions, since no webhook
// may be there to do that.
class WaveDrain {
 public:
  // Evicts what may go now, and returns what keeps the nodes, which are in order, from being stopped.
  Result<Obstacles> Advance(const ClusterView& cluster, const rules::DrainLimits& limits,
                            const std::vector<rules::NodeId>& nodes);

 private:
  std::vector<kube::PodPtr> PodsToGo(const ClusterView& cluster, const std::vector<rules::NodeId>& nodes);
  // Returns those that stay.
  Result<std::vector<kube::PodPtr>> EvictAll(const kube::Client& api, const std::vector<kube::PodPtr>& pods,
                                             Obstacles& obstacles);

  bool looked_ = false;
  std::set<std::string> known_;     // the UIDs of the pods that are to go
  std::set<std::string> returned_;  // node and owner of each pod that came after the cordon
};

}  // namespace ballast::cli
