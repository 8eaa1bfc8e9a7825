#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/work_queue.h"
#include "common/kube/events.h"
#include "common/kube/lease.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// Works through a queue of keys, only on the leader and only while its caches are in step. Make it before the caches
// start, and stop it before it is destroyed.
class Controller {
 public:
  struct Context {
    Caches& caches;
    View& view;
    const kube::Client& api;
    kube::EventRecorder& events;
    const kube::Election& election;
  };

  virtual ~Controller() = default;
  virtual void Start() { queue_.Start(options_.threads); }
  virtual void Stop() { queue_.Stop(); }
  // For a replica that has become the leader, since it dropped its keys until then.
  virtual void ReviewAll() = 0;

 protected:
  struct Options {
    std::string name;
    int threads = 1;
    std::vector<const kube::Store*> needs;  // if empty, the caches that all groups depend on
    Duration retry = 1s;                    // while those are not in step
  };

  Controller(const Context& context, Options options);
  virtual WorkQueue::Outcome Reconcile(const std::string& key) = 0;
  WorkQueue::Outcome OnLeader(const std::function<WorkQueue::Outcome()>& work) const;
  // Only on the version that was judged, so that a person's own value is never overwritten. No value removes a key.
  Status Annotate(const kube::Resource& kind, const kube::Object& object,
                  const std::map<std::string, std::optional<std::string>>& changes) const;

  Caches& caches_;
  View& view_;
  const kube::Client api_;
  kube::EventRecorder& events_;
  const kube::Election& election_;
  const Options options_;
  WorkQueue queue_;
};

// Keeps each group's status current, and clears the holds that have done their work.
std::unique_ptr<Controller> MakeStatusController(const Controller::Context& context);
// Makes the ReplicaGroups that groups::DeriveGroups calls for, keeps them in step, and removes the rest. A new group is
// made before the ones that it replaces are removed, so no member is ever without one.
std::unique_ptr<Controller> MakeDiscovery(const Controller::Context& context);
// Says in each ApplicationProfile's status whether it can be used.
std::unique_ptr<Controller> MakeProfileController(const Controller::Context& context);
// Keeps the autoscalers' annotations on members as gate::SignalChanges wants them.
std::unique_ptr<Controller> MakeSignalController(const Controller::Context& context);
// Keeps api::kGuardedAnnotation on exactly the members whose groups refuse deletes, and on their claims.
std::unique_ptr<Controller> MakeGuardMarkController(const Controller::Context& context);

// Copies each StatefulSet's volume settings to its claims, as resize::Inherit wants them. The claims of a set that has
// been deleted keep what they have, since their pods may run on.
std::unique_ptr<Controller> MakeClaimDefaultsController(const Controller::Context& context);

}  // namespace ballast::extender
