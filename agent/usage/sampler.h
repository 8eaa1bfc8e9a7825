#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/mounts/mount_table.h"
#include "agent/rules/tracker.h"
#include "common/base/mutex.h"
#include "common/base/time.h"

// Measures volumes so that a filesystem which hangs costs one thread, and does not hold up the others.
namespace ballast::agent {

enum class Obstacle { kNone, kHung, kError, kHostPath };

// With neither a sample nor an obstacle, the volume has just come or gone.
struct Reading {
  std::optional<resize::Sample> sample;
  Obstacle obstacle = Obstacle::kNone;
  std::string error;
};

// Measures one volume, with at most one call in flight. Thread-safe.
class Probe {
 public:
  static constexpr Duration kHungAfter = 5s;

  // Any one of the volume's mounts will do.
  void SetMounts(std::vector<Mount> mounts);
  // Whether a call is waiting on a mount that has since been detached. Only then is a new probe worth another call.
  bool WaitsOnDetachedMount() const;
  // Returns at once if the call before has not.
  void Run();
  Reading Latest(MonoTime now) const;

 private:
  mutable Mutex mutex_;
  std::shared_ptr<const std::vector<Mount>> mounts_ GUARDED_BY(mutex_);
  std::optional<int> asking_ GUARDED_BY(mutex_);  // a mount's id
  MonoTime asking_since_ GUARDED_BY(mutex_);
  Reading latest_ GUARDED_BY(mutex_);
};

// Runs each probe on another thread, and returns when each has answered or has been left to wait on its own.
void Sweep(std::vector<std::shared_ptr<Probe>> probes);

}  // namespace ballast::agent
