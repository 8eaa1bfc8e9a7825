#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/claims/claim_store.h"
#include "agent/mounts/mount_table.h"
#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "common/kube/watch/cache.h"

namespace ballast::agent {

// A claim that is in use on this node.
struct Volume {
  std::string key;
  std::string ns;
  std::string name;
  std::vector<Mount> mounts;  // none for a hostPath volume
  bool shares_device = false;
};
using Volumes = std::shared_ptr<const std::vector<Volume>>;

struct InventoryOptions {
  std::string node;
  std::string pods_folder;
  std::size_t most_watches = 0;
  // Whether changes to such a claim matter. The class may be null.
  std::function<bool(const Claim&, const Class*)> follows;
};

// Matches the kubelet's mounts with claims, whenever a mount, a pod or a binding changes. Thread-safe.
class Inventory {
 public:
  // `changed` is called, from any thread, after a change to the volumes, their claims or a class.
  Inventory(const kube::Client& client, InventoryOptions options, std::function<void()> changed);
  Inventory(const Inventory&) = delete;
  Inventory& operator=(const Inventory&) = delete;
  ~Inventory();

  Status Start();
  Status Health() const;

  Volumes Current() const;
  ClaimStore& Claims() { return claims_; }
  std::shared_ptr<const Class> ClassOf(const Claim& claim) const { return classes_.Get(claim.class_name); }

 private:
  struct Pass;
  struct KnownVolume {
    PersistentVolume volume;
    std::optional<MonoTime> ask_again;  // while it is missing or has no claim
    Backoff backoff{250ms, 10min};
  };

  void Resync();
  WorkQueue::Outcome Sync();
  void Want(Pass& pass, const std::string& key);
  const PersistentVolume& LookUp(Pass& pass, const std::string& name);
  std::optional<std::string> ClaimOf(Pass& pass, const Pod* pod, const std::string& volume);
  void Publish(Pass& pass);

  std::stop_source stop_;
  const kube::Client client_;
  const InventoryOptions options_;
  const std::function<void()> changed_;
  std::map<std::string, KnownVolume> known_volumes_;

  mutable Mutex mutex_;
  Volumes volumes_ GUARDED_BY(mutex_) = std::make_shared<const std::vector<Volume>>();
  Status health_ GUARDED_BY(mutex_) = Error{"the mounts have not been matched with claims yet"};

  WorkQueue queue_;
  ClaimStore claims_;
  kube::Cache<Pod> pods_;
  kube::Cache<Class> classes_;
  std::optional<MountMonitor> monitor_;
};

}  // namespace ballast::agent
