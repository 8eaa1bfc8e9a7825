#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <string>

#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// A controller whose delete was refused doubles its wait each time, up to 1,000 s, and nothing tells it when the
// obstacle has gone. But it looks again at once when the pod changes. So this touches an annotation on the pod as soon
// as the delete would be allowed. Thread-safe.
class DeleteWaker {
 public:
  DeleteWaker(Caches& caches, View& view, kube::Client api);

  void Start() { queue_.Start(4); }
  void Stop() { queue_.Stop(); }

  // A controller need not run under a system name, so a pod that a rollout has outdated is woken whoever asked.
  void Refused(const kube::Pod& pod, const std::string& group, bool by_system_user);
  // ballast_delete_wait_seconds
  prometheus::MetricFamily Collect() const;

 private:
  struct Waiting {
    std::string uid;
    std::string group;  // that refused it; empty if that was before this process started
    bool by_system_user = false;
    MonoTime since;
    std::optional<MonoTime> touched;  // since it was last refused
    MonoTime next_touch;
  };

  void OnNewPod(const kube::Pod& pod);
  WorkQueue::Outcome Reconsider(const std::string& key);
  bool WouldBeAllowed(const kube::PodPtr& pod) const;
  bool InGuardedRollout(const kube::Pod& pod) const;
  WorkQueue::Outcome Forget(const std::string& key);

  const View& view_;
  const kube::Client api_;
  mutable Mutex mutex_;
  std::map<std::string, Waiting> waiting_ GUARDED_BY(mutex_);  // by pod key
  WorkQueue queue_;
};

}  // namespace ballast::extender
