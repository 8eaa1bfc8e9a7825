#pragma once

#include <span>
#include <vector>

#include "common/rules/primary/primary.h"
#include "common/rules/quorum/placement/placement.h"

namespace ballast::rules {

inline constexpr int kTopScore = 10;

// A score from 0 to kTopScore for each candidate. First comes the class's goal for the primary, then for the likely
// primary few other primaries nearby, then emptier domains. Nodes that differ in any get different scores, as far as
// the range allows; if none differ, all get 0.
std::vector<int> Score(const Placement& placement, std::span<const NodeId> candidates,
                       const PrimaryCounts& primaries = {});

struct ShortlistOptions {
  std::size_t size = 0;
  std::size_t turn = 0;                    // varies the choice among equals
  std::span<const std::uint8_t> fullness;  // by NodeId: the percentage of the node that pods have requested
};

// The positions of some of the best-scoring candidates, of which there must be some. Among those it takes the ones
// that the scheduler would prefer: no PreferNoSchedule taint, then the emptier. They are in one domain where that
// leaves a fair choice, so that a sibling can be placed elsewhere at once.
std::vector<std::size_t> Shortlist(const Placement& placement, std::span<const NodeId> candidates,
                                   const PrimaryCounts& primaries, const ShortlistOptions& options);

}  // namespace ballast::rules
