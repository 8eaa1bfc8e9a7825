#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/gate/hold_clock.h"
#include "common/groups/snapshot.h"
#include "extender/cluster/caches.h"
#include "extender/cluster/membership.h"

namespace ballast::extender {

// The snapshot that the watches keep up, and word of the groups that each change touches. It may be behind the API
// server, and may change between two calls. Nothing here waits for the network. Thread-safe.
class View final : public groups::Snapshot {
 public:
  using GroupHandler = std::function<void(const std::string& group)>;

  View(Caches& caches, const profiles::Registry& registry);

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override;
  // Groups, pods, StatefulSets, claims and budgets have an index by namespace.
  groups::Objects List(const kube::Resource& kind, const std::string& ns) const override;
  WallTime Now() const override { return WallNow(); }
  std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const override;
  groups::Selected SelectedBy(const api::ReplicaGroup& group) const override;
  std::vector<kube::PodPtr> PodsNamingAClass(const groups::Workload& workload) const override;
  std::vector<api::Hold> HoldsInForce(const api::ReplicaGroup& group) const override;
  profiles::ReportPtr ReportOf(const api::ReplicaGroup& group) const override;
  bool Serves(const kube::Resource& kind) const override;

  const Caches& Cached() const { return caches_; }
  // The keys of the stored groups that the pod is a member of.
  std::set<std::string> GroupKeysOf(const kube::Pod& pod) const;
  std::shared_ptr<const rules::Topology> Nodes() const override;
  // Why Ballast starts nothing in a namespace, and signals nothing there.
  Problem Suspension(const std::string& name) const;
  // Whether an autoscaler manages the nodes.
  bool Autoscaled() const;
  // Null forgets it.
  void SetReport(const std::string& group, profiles::ReportPtr report);

  // Subscribe before the caches start. Handlers run on the caches' threads, after the view has changed.
  // For anything in a group's facts but the report, and for its deletion.
  void OnGroupChange(GroupHandler handler) { group_handlers_.push_back(std::move(handler)); }
  void OnReport(GroupHandler handler) { report_handlers_.push_back(std::move(handler)); }
  void OnTopologyChange(std::function<void()> handler) { topology_handlers_.push_back(std::move(handler)); }

  // A number that grows with each change to a group or a claim, and a way to wait for the next.
  std::uint64_t Revision() const;
  void AwaitRevisionAfter(std::uint64_t revision, MonoTime deadline) const;

 private:
  struct Reported {
    profiles::ReportPtr report;
    MonoTime at;
  };

  void OnGroup(const api::GroupPtr& before, const api::GroupPtr& after);
  void OnNode(const kube::NodePtr& before, const kube::NodePtr& after);
  void OnProfile(const std::string& name);
  void OnOperatorObject(const profiles::OperatorObject& object);
  void AnnounceGroupsOn(const std::string& node);
  void Announce(const std::set<std::string>& groups);

  Caches& caches_;
  const kube::Cache<kube::Pod>::IndexId classed_pods_by_workload_;
  Membership membership_;
  mutable gate::HoldClock hold_clock_;
  std::vector<GroupHandler> group_handlers_;
  std::vector<GroupHandler> report_handlers_;
  std::vector<std::function<void()>> topology_handlers_;

  mutable Mutex topology_mutex_;
  mutable std::shared_ptr<const rules::Topology> topology_ GUARDED_BY(topology_mutex_);  // null once a node has changed
  mutable Mutex mutex_;
  mutable std::condition_variable_any revised_;
  std::uint64_t revision_ GUARDED_BY(mutex_) = 0;
  std::map<std::string, Reported> reports_ GUARDED_BY(mutex_);
};

}  // namespace ballast::extender
