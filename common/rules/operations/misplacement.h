#pragma once

#include <string>
#include <vector>

#include "common/rules/quorum/placement/layout.h"

// Which members are in the wrong place, and which nodes would be better for them. A better node mends one of a member's
// faults and crowds no domain further, so no series of moves can go round in a circle.
namespace ballast::rules {

struct Misplacement {
  const Member* member = nullptr;
  bool outside_class = false;
  std::vector<std::string> crowded_by;  // the topology keys by which its domain is over the cap
  bool could_be_candidate = false;      // the primary belongs elsewhere, and no standby is there
  std::string complaint;
};

// Standbys first, and of those the ones whose move mends most. The result points into the group.
std::vector<Misplacement> FindMisplaced(const Topology& topology, const Group& group,
                                        const VolumeAffinities& affinity_of);

// The nodes that take pods now, that the scheduler's filter would pass for the member's next pod, and that are better.
// Whether they have room is not judged.
std::vector<NodeId> BetterNodes(const Topology& topology, const Group& group, const Misplacement& misplaced,
                                const VolumeAffinities& affinity_of);

// Whether the member, which used to be on `before`, is now in a better place.
bool HasImproved(const Topology& topology, const Group& group, const Member& member, const std::string& before,
                 const VolumeAffinities& affinity_of);

}  // namespace ballast::rules
