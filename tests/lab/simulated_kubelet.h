#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/work_queue.h"
#include "common/kube/watch/cache.h"

namespace ballast::lab {

// "false" on a pod: it runs but is not Ready. "crashed": none of its containers is running either. "crashed:NAME":
// only that container is not running; the others are running and ready, and the pod is not Ready.
inline constexpr const char* kReadyAnnotation = "lab.ballast.dev/ready";
// On a pod: once deleted it stays Terminating until the annotation is removed.
inline constexpr const char* kLingerAnnotation = "lab.ballast.dev/linger";

struct SimulatedPod : kube::Object {
  std::string node;
  std::string container;  // the first of them
  std::vector<std::string> containers;
  std::string ip;  // on loopback, and the same for every pod of this name; the node's for a host-network pod
  bool host_network = false;
  bool finished = false;
  std::map<std::string, std::string> shown_states;  // "true", "false" or "crashed", by container
};

// Real programs that a test runs in the place of containers. Every call may come from any thread.
class Workload {
 public:
  virtual ~Workload() = default;
  virtual void Start(const SimulatedPod& /*pod*/) {}
  // Polled ten times a second.
  virtual bool Ready(const SimulatedPod& /*pod*/) { return true; }
  virtual void Stop(const SimulatedPod& /*pod*/) {}
};

// A stand-in for the kubelets of simulated nodes: reports their pods as running and Ready, and finishes deletions.
class SimulatedKubelet {
 public:
  explicit SimulatedKubelet(const kube::Client& api);
  SimulatedKubelet(const SimulatedKubelet&) = delete;
  SimulatedKubelet& operator=(const SimulatedKubelet&) = delete;
  ~SimulatedKubelet();

  // For the pods of one namespace. Null removes it.
  void SetWorkload(const std::string& ns, std::shared_ptr<Workload> workload);
  std::string PodIp(const std::string& ns, const std::string& name);

 private:
  WorkQueue::Outcome Sync(const std::string& key);
  Result<std::optional<SimulatedPod>> Admit(const SimulatedPod& pod);
  Status Report(const SimulatedPod& pod, const std::string& state) const;

  const kube::Client api_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Workload>> workloads_;
  std::map<std::string, int> address_numbers_;
  std::map<std::string, SimulatedPod> started_;
  WorkQueue queue_;
  kube::Cache<SimulatedPod> pods_;
};

}  // namespace ballast::lab
