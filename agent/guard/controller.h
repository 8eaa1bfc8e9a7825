#pragma once

#include <prometheus/metric_family.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "agent/guard/surveyor.h"
#include "common/base/work_queue.h"
#include "common/kube/watch/cache.h"

namespace ballast::guard {

struct ControllerOptions {
  std::string ns;
  std::string name = "ballast-guard";  // of the Deployment and of the budget
  std::string pod_name;
  Duration settle = 10s;
  bool allow_fragile_drain = false;
};

// Keeps the guards' Deployment, budget and labels in step with the control plane. Every guard runs one, with no
// leader: any node may be the one that fails, and a change of leader would take longer than the gap it must close.
// Wake, Ready and Metrics are thread-safe; all writes happen on the one thread of its queue.
class Controller {
 public:
  // Reads the Deployment, whose selectors say which pods are guards and which nodes need one.
  static Result<std::unique_ptr<Controller>> Start(const kube::Client& api, ControllerOptions options,
                                                   const Surveyor& surveyor);
  ~Controller() { queue_.Stop(); }

  void Wake() { queue_.Add(options_.name); }
  Status Ready() const { return Judge(surveyor_.Latest()); }
  std::vector<prometheus::MetricFamily> Metrics() const;

 private:
  struct Deployment : kube::Object {
    int replicas = 0;
    std::string node_selector;
  };
  struct Budget : kube::Object {
    std::optional<int> min_available;
  };
  struct CachedNode : kube::Object {
    Node facts;
    bool cordoned = false;
  };
  struct CachedPod : kube::Object {
    Pod facts;
    bool live = false;
  };
  static Deployment ParseDeployment(JsonView json);
  static Budget ParseBudget(JsonView json);
  static CachedNode ParseNode(JsonView json);
  static CachedPod ParsePod(JsonView json);

  Controller(const kube::Client& api, ControllerOptions options, const Surveyor& surveyor,
             const std::string& pod_selector, std::string node_selector);

  Status ViewHealth() const;
  Status Judge(const Survey& survey) const;
  ControlPlane Gather(const Survey& survey) const;
  WorkQueue::Outcome Reconcile();
  Status KeepBudget(const ControlPlane& plane);
  Status KeepGuard(const ControlPlane& plane, const Pod& guard) const;
  Status KeepReplicas(const ControlPlane& plane, const Deployment& deployment) const;
  Status Publish(const Survey& survey);

  const kube::Client api_;
  const ControllerOptions options_;
  const Surveyor& surveyor_;
  const std::string node_selector_;
  kube::Cache<Deployment> deployments_;
  kube::Cache<Budget> budgets_;
  kube::Cache<CachedNode> nodes_;
  kube::Cache<CachedPod> pods_;
  std::atomic<bool> seen_uncordoned_ = false;
  std::optional<MonoTime> too_high_since_;
  std::string logged_state_;
  Problem logged_problem_;
  WorkQueue queue_;
};

}  // namespace ballast::guard
