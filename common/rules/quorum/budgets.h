#pragma once

#include <span>

#include "common/kube/objects.h"
#include "common/rules/quorum/verdict.h"

namespace ballast::rules {

// Whether the API server would refuse the eviction after we had allowed it. Our hold would then only starve the peers
// that the budget's owner is waiting for.
Objection BudgetObjection(const kube::Pod& pod, std::span<const kube::BudgetPtr> budgets_of_namespace);

}  // namespace ballast::rules
