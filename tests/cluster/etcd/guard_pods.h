#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "tests/lab/cluster.h"
#include "tests/lab/simulated_kubelet.h"

namespace ballast::lab {

// Runs ballast-guard for the chart's pods, with the pod's own arguments and service account. The simulated nodes share
// one machine, so a node's address takes the place of localhost, and `host` that of the nodes' root folder.
class GuardPods : public Workload {
 public:
  GuardPods(const Cluster& cluster, const Folder& host) : cluster_(cluster), host_(host) {}

  void Start(const SimulatedPod& pod) override;
  bool Ready(const SimulatedPod& pod) override;
  void Stop(const SimulatedPod& pod) override;

  // As when the node loses power: its guard stops, and no kubelet is left to say that it is not Ready.
  void Freeze(const std::string& node);
  // As when the container crashes.
  void Restart(const std::string& node);
  std::string Logs();

 private:
  struct Running {
    std::string node;
    std::string url;
    Service process;
    bool frozen = false;
  };

  Command CommandOf(const SimulatedPod& pod, JsonView spec);

  const Cluster& cluster_;
  const Folder& host_;
  std::mutex mutex_;
  std::string kubeconfig_;
  std::map<std::string, Running> running_;  // by pod name
};

}  // namespace ballast::lab
