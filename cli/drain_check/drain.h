#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// Puts evictions to the webhook's own rule one after the other, as if no evicted pod came back, and adds what the API
// server would do with each answer.
class DrainSimulation {
 public:
  // No evicted pod may go to any of `cordoned`.
  explicit DrainSimulation(const ClusterView& cluster, const std::vector<rules::NodeId>& cordoned = {});

  // Nothing for a pod that neither a group nor a budget is concerned with.
  std::optional<EvictionRow> Evict(const kube::PodPtr& pod);

 private:
  Problem Bypass(const std::string& ns) const;
  Problem WebhookFailure(const std::string& ns);
  std::vector<GroupView> AssumedGroupsOf(const kube::Pod& pod);
  std::vector<kube::BudgetPtr>& BudgetsOf(const std::string& ns);
  std::string GuardStates(const kube::Pod& guard);

  const ClusterView& cluster_;
  std::shared_ptr<const rules::Topology> nodes_;
  std::map<std::string, std::multimap<std::string, std::shared_ptr<const GroupView>>>
      assumed_;                    // by namespace, then pod UID
  std::optional<Status> probed_;   // the webhook is the same for every namespace, so it is tried once
  std::set<std::string> evicted_;  // the UIDs of the pods so far
  std::map<std::string, std::vector<kube::BudgetPtr>> budgets_;
  std::map<std::string, std::string> guard_states_;  // by namespace
};

}  // namespace ballast::cli
