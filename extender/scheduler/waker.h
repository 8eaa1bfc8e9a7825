#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "extender/scheduler/pod_placement.h"

namespace ballast::extender {

// The scheduler retries a refused pod when a pod or node changes, and otherwise only after five minutes. It knows
// nothing of our groups and classes, and may retry before our cache has caught up. So when what stood in a pod's way
// changes, this touches an annotation on the pod.
class Waker {
 public:
  Waker(Caches& caches, View& view, const Offers& offers, kube::Client api);

  void Start() { queue_.Start(2); }
  void Stop() { queue_.Stop(); }

  // `unknown_nodes`: some candidates were refused only because the cache lacks them.
  void Refused(const kube::PodPtr& pod, const PodPlacement& placement, bool unknown_nodes);
  // The pod was refused because nothing could be checked. It is woken once that has passed.
  void Unchecked(const kube::PodPtr& pod);
  void Forget(const kube::Pod& pod);

 private:
  struct Waiting {
    kube::PodPtr pod;
    std::optional<std::size_t> fingerprint;  // none if what stood in its way is not known
    std::optional<std::size_t> node_count;   // set if a new node is news in itself
    std::set<std::string> groups;
    bool unchecked = false;
  };

  void OnPodChange(const kube::PodPtr& before, const kube::PodPtr& after);
  void Review(const std::function<bool(const Waiting&)>& concerned, Duration delay);
  WorkQueue::Outcome Reconsider(const std::string& key);

  const View& view_;
  const Offers& offers_;
  const kube::Client api_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Waiting>> waiting_ GUARDED_BY(mutex_);  // by pod key
  WorkQueue queue_;
};

}  // namespace ballast::extender
