#pragma once

#include <functional>
#include <optional>

#include "common/base/work_queue.h"
#include "common/kube/lease.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// Has the automatic groups reviewed when the profiles change. On the leader, it also says in each ApplicationProfile's
// status whether that can be used.
class ProfileController {
 public:
  ProfileController(Caches& caches, const View& view, kube::Client api, const kube::Election& election,
                    std::function<void()> review_groups);

  void Start();
  void Stop() { queue_.Stop(); }

 private:
  WorkQueue::Outcome Reconcile();

  const View& view_;
  const kube::Client api_;
  const kube::Election& election_;
  WorkQueue queue_;
};

}  // namespace ballast::extender
