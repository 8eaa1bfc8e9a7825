#pragma once

#include <functional>

#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "common/kube/client.h"

namespace ballast::extender {

// Waits until the installed CRDs are current, and logs what to run meanwhile. Thread-safe.
class CrdWait {
 public:
  // `on_current` runs once, on this object's thread.
  CrdWait(kube::Client api, std::function<void()> on_current)
      : api_(std::move(api)), on_current_(std::move(on_current)) {}

  void Start();
  void Stop() { queue_.Stop(); }
  Status Ready() const;

 private:
  WorkQueue::Outcome Check();

  const kube::Client api_;
  const std::function<void()> on_current_;
  mutable Mutex mutex_;
  Problem problem_ GUARDED_BY(mutex_) = "the CRDs have not been read yet";
  WorkQueue queue_{"check CRDs", [this](const std::string& /*key*/) { return Check(); }};
};

}  // namespace ballast::extender
