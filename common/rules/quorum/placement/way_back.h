#pragma once

#include "common/rules/quorum/placement/placement.h"

// Where an evicted member's next pod could go. It goes by labels, taints, volumes and Ballast's own rules. Spare
// capacity, cordons and the pod's affinity to other pods are left out.
namespace ballast::rules {

struct WayBack {
  Objection none;  // no node could take it, not even its own
  // Set when no other node that takes pods now could take it: its own node if that is legal, or else one that is.
  std::optional<std::string> waits_for;
  std::string why_no_other;
};

// False for a pod that nothing would make anew, or that no scheduler places.
bool IsMadeAnew(const Member& member);
// The member as it will be once its controller has made its pod anew. It must have a pod.
Member Successor(const Member& member);

// The earlier pod of its StatefulSet that must be Ready before its own is made anew; null if there is none.
const Member* AwaitedPredecessor(const Group& group, const Member& member);
// Finds nothing wrong for a pod that is not made anew.
WayBack FindWayBack(const Topology& topology, const Group& group, const Member& member,
                    const VolumeAffinities& affinity_of);

// Why no new member of the group could go to any node.
Problem NoNodeSuits(const Topology& topology, const Group& group);

}  // namespace ballast::rules
