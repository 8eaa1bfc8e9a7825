#pragma once

#include <atomic>
#include <string>

#include "common/base/work_queue.h"
#include "common/kube/objects.h"
#include "common/kube/watch/cache.h"
#include "tests/lab/cluster.h"

namespace ballast::lab {

// A stand-in for a late-binding storage driver. It makes a StorageClass, and for each claim whose node the scheduler
// has chosen, a volume that is tied to that node's value of `topology_key`.
class Provisioner {
 public:
  Provisioner(const Cluster& cluster, std::string storage_class, std::string topology_key);
  Provisioner(const Provisioner&) = delete;
  Provisioner& operator=(const Provisioner&) = delete;
  ~Provisioner() { queue_.Stop(); }

  // While paused, pods stay between the choice of their node and their binding.
  void Pause(bool paused) { paused_ = paused; }

 private:
  WorkQueue::Outcome Provision(const std::string& key) const;

  const Cluster& cluster_;
  const std::string storage_class_;
  const std::string topology_key_;
  std::atomic<bool> paused_ = false;
  WorkQueue queue_;
  kube::Cache<kube::Claim> claims_;
};

}  // namespace ballast::lab
