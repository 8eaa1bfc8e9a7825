#pragma once

#include <span>
#include <vector>

#include "common/rules/placement.h"
#include "common/rules/primary.h"

namespace ballast::rules {

inline constexpr int kTopScore = 10;

// A score from 0 to kTopScore for each candidate. First comes the class's wish for the primary, then for the likely
// primary few other primaries nearby, then emptier domains. Nodes that differ in any get different scores, as far as
// the range allows; if none differ, all get 0.
std::vector<int> Score(const Placement& placement, std::span<const NodeId> candidates,
                       const PrimaryCounts& primaries = {});

}  // namespace ballast::rules
