#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/survey.h"

// The commands that mend PodDisruptionBudgets. None leaves a pod without a budget or gives it two, and each uses a form
// of limit that Kubernetes can work out for the pods' owners.
namespace ballast::cli {

// What one budget should become. Its arguments must outlive it.
class BudgetEdit {
 public:
  BudgetEdit(const ClusterView& cluster, const Survey& survey, const BudgetView& view)
      : cluster_(&cluster), survey_(&survey), view_(&view), pods_(view.pods) {}

  const BudgetView& View() const { return *view_; }
  const DetailedBudget& Budget() const { return *view_->budget; }
  // False for one that an operator keeps.
  bool Editable() const { return Budget().owner_kind.empty(); }
  // Of those that it selects now, the ones that stay with it.
  const std::vector<kube::PodPtr>& Pods() const { return pods_; }
  int SpareNow() const { return view_->spare; }

  // Leaves `shared` to the other budgets that select them.
  void LeaveTo(const std::vector<const BudgetEdit*>& keepers, const std::vector<kube::PodPtr>& shared);
  // Makes a budget on some of a group's members cover them all. False if it has other pods too, or cannot be made to.
  bool Cover(const GroupView& group, int spare);
  // Of several wishes, the strictest counts.
  void Allow(int spare) { spare_ = std::min(spare, spare_.value_or(spare)); }

  // Nothing if it needs no change, or there is no safe one.
  std::optional<std::string> Command() const;

 private:
  const ClusterView* cluster_;
  const Survey* survey_;
  const BudgetView* view_;
  std::vector<kube::PodPtr> pods_;
  std::optional<kube::LabelSelector> selector_;  // if it changes
  std::optional<int> spare_;                     // likewise
  int members_ = 0;                              // of the group that it is to cover, some of which may have no pod now
  bool hopeless_ = false;
};

// For a group that has no budget. Nothing if no selector matches just its members.
std::optional<std::string> NewBudgetCommand(const ClusterView& cluster, const Survey& survey, const GroupView& group,
                                            int spare);

}  // namespace ballast::cli
