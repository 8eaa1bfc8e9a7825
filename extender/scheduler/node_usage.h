#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/text.h"
#include "common/kube/watch/cache.h"
#include "common/rules/quorum/placement/topology.h"

namespace ballast::extender {

// How much of each node its pods have requested. The shortlist uses it to keep the nodes that the scheduler would
// prefer. Thread-safe.
class NodeUsage {
 public:
  using Percentages = std::shared_ptr<const std::vector<std::uint8_t>>;

  explicit NodeUsage(kube::Cache<kube::Pod>& pods);

  // By NodeId, as the mean of CPU and memory. It may be a fraction of a second old.
  Percentages Of(const std::shared_ptr<const rules::Topology>& topology);

 private:
  void Add(const kube::PodPtr& pod, int sign) REQUIRES(mutex_);

  Mutex mutex_;
  TextMap<kube::Resources> requested_ GUARDED_BY(mutex_);  // by node
  std::shared_ptr<const rules::Topology> topology_ GUARDED_BY(mutex_);
  Percentages percentages_ GUARDED_BY(mutex_);
  MonoTime computed_ GUARDED_BY(mutex_);
};

}  // namespace ballast::extender
