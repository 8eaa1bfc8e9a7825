#pragma once

#include <string>
#include <vector>

#include "common/rules/quorum/placement/destinations.h"

// What is wrong with where a group's members are, and the moves that would mend it. Nothing here moves anything.
namespace ballast::rules {

// A failure domain whose loss would break one of the group's needs.
struct Violation {
  std::string key;
  std::string domain;
  std::vector<std::string> voters;  // the need's members in it
  int left = 0;                     // its placed members outside it
  Need need;                        // without its list of members

  std::string Describe() const;
};

// For one topology key, the worst first. Beside the quorum, only needs that could spare a member are judged.
std::vector<Violation> FindViolations(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                                      const std::string& key);

// Those that a move could mend. The others come from a group that is too small, from members without a place, or from
// where the roles are.
std::vector<Violation> FindCrowding(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                                    const std::string& key);

// Why the group as it is placed would not survive the loss of some domain.
Problem WeakestDomain(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of);

struct Move {
  std::string member;
  NodeId from = kNoNode;
  NodeId to = kNoNode;                 // by labels, taints and spread; whether it has room is not judged
  std::vector<std::string> pinned_by;  // the claims that cannot follow it, so that the move discards their data
};

// The member's claims that cannot follow it to the node.
std::vector<std::string> Pins(const Member& member, const kube::Node& to, const VolumeAffinities& affinity_of);

struct Mending {
  std::vector<Move> moves;           // to be made one at a time, in this order
  std::vector<Violation> remaining;  // the crowding that is left after them
};

// Each move takes a voter out of a domain that holds too many, and puts too many into no other. Members that no volume
// pins go first, and standbys before the primary.
Mending PlanMoves(Destinations& destinations, Group group, const VolumeAffinities& affinity_of,
                  const std::vector<std::string>& keys);

}  // namespace ballast::rules
