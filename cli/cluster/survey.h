#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/cluster/details.h"
#include "cli/output/reports.h"

namespace ballast::cli {

struct BudgetView {
  std::shared_ptr<const DetailedBudget> budget;
  std::vector<kube::PodPtr> pods;  // those that it selects
  int spare = 0;                   // the disruptions that it allows while all of them are healthy
};

// A pod whose controller could not be read. It may well be a member of something.
struct UnjudgedPod {
  kube::PodPtr pod;
  std::string why;
};

// All that audit, plan and wait go by.
struct Survey {
  std::vector<GroupView> groups;      // those that exist, and those that Ballast would make
  std::vector<GroupView> lookalikes;  // for StatefulSets in different groups that seem to be one application
  std::vector<BudgetView> budgets;
  std::vector<UnjudgedPod> unjudged;
  std::map<std::string, int> pods_of_owner;  // those that are neither finished nor being deleted
  bool installed = false;                    // whether there is any sign of Ballast
  Findings gaps;                             // the kinds that matter here and could not be read
};

// The pods that a selector takes, as Kubernetes counts them for a budget while all is well.
struct Headcount {
  int selected = 0;
  int scale = 0;         // all the pods of their owners, selected or not
  bool scalable = true;  // whether each owner is known to have /scale, without which only a whole minAvailable works
};
Headcount CountHeads(const ClusterView& cluster, const Survey& survey, const kube::LabelSelector& selector,
                     const std::vector<kube::PodPtr>& pods);
// The disruptions that the budget's limit would allow for such pods.
int SpareUnder(const DetailedBudget& budget, const Headcount& heads);
// Those that have not finished.
std::vector<kube::PodPtr> LivePods(const ClusterView& cluster, const std::string& ns,
                                   const kube::LabelSelector& selector);

// An empty `ns` means every namespace. It fails without the nodes, the pods or their StatefulSets.
Result<Survey> SurveyCluster(const ClusterView& cluster, const std::string& ns);

}  // namespace ballast::cli
