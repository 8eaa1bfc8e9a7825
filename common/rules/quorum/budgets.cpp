#include "common/rules/quorum/budgets.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"

namespace ballast::rules {

Objection BudgetObjection(const kube::Pod& pod, std::span<const kube::BudgetPtr> budgets_of_namespace) {
  if (pod.deleting || pod.phase == kube::Pod::Phase::kPending || pod.phase == kube::Pod::Phase::kFinished)
    return std::nullopt;
  std::vector<std::string> names;
  const kube::Budget* budget = nullptr;
  for (const kube::BudgetPtr& each : budgets_of_namespace) {
    if (!each->selector || !each->selector->Matches(pod.labels)) continue;
    budget = each.get();
    names.push_back(each->name);
  }
  if (budget == nullptr) return std::nullopt;
  if (names.size() > 1) {
    std::ranges::sort(names);
    return Refusal{
        Reason::kBudgetWouldRefuse,
        fmt::format("Kubernetes evicts no pod that has several PodDisruptionBudgets ({}). Remove all but one",
                    Join(names))};
  }
  const bool met = budget->current_healthy >= budget->desired_healthy && budget->desired_healthy > 0;
  if (!pod.ready && (budget->always_allows_unhealthy || met)) return std::nullopt;
  if (budget->observed && budget->disruptions_allowed > 0) return std::nullopt;
  return Refusal{
      Reason::kBudgetWouldRefuse,
      fmt::format(
          "its PodDisruptionBudget {} allows no disruption now. The drain goes on by itself once that budget does",
          budget->name)};
}

}  // namespace ballast::rules
