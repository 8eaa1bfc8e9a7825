#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/rules/quorum/needs.h"
#include "common/rules/quorum/placement/topology.h"

// Which nodes a member may go to, so that no failure domain holds more members than a need can spare.
namespace ballast::rules {

// The nodes that a claim's volume can be used on; no terms when it can be used anywhere. Nothing for a claim that has
// no volume yet.
using VolumeAffinities = std::function<std::optional<kube::NodeSelector>(const std::string& claim)>;

// A claim's reach from its volume, which may be null. Until the volume exists, the node chosen for it stands in.
std::optional<kube::NodeSelector> VolumeAffinity(const kube::Claim& claim, const kube::Volume* volume);

// For pods that the scheduler is about to bind, by UID: every node that it may have chosen.
using InFlight = std::map<std::string, std::vector<NodeId>>;

// The domain of `key` that a member's volumes tie it to.
std::optional<std::string> PinnedDomain(const Topology& topology, const Member& member,
                                        const VolumeAffinities& affinity_of, const std::string& key);

// Where one member may go, given where the others are or may soon be.
class Placement {
 public:
  // A reason to refuse a node. Cheap, since a call may meet it thousands of times; Explain gives the words.
  struct Obstacle {
    Reason reason;
    std::uint16_t axis = 0;

    auto operator<=>(const Obstacle&) const = default;
  };

  // The topology, the group and its member must outlive it.
  Placement(const Topology& topology, const Group& group, const Member& member, const VolumeAffinities& affinity_of,
            const InFlight& in_flight = {});

  std::optional<Obstacle> Check(NodeId node) const { return nodes_[node].obstacle; }
  // The text names no node and changes only with the cause: a new text makes the scheduler try again at once.
  Refusal Explain(Obstacle obstacle) const;
  // The topology key behind kDomainFull and kTopologyLabelMissing.
  const std::string& KeyOf(Obstacle obstacle) const { return dimensions_.at(obstacle.axis).axis->key; }
  // What the scheduler itself checks: the class, the pod's own node rules and tolerations; and its volumes.
  bool MeetsOwnRules(NodeId node) const;
  bool ReachesVolumes(NodeId node) const;

  // The other voters that are or may soon be in the node's domains, added up over the keys.
  int Crowding(NodeId node) const { return nodes_[node].crowding; }
  // For each node: whether this member, placed there, would leave a sibling no room on any of `wanted`.
  std::vector<bool> WouldShutOut(std::span<const NodeId> wanted) const;

  // The topology key with the fewest domains; null for a member that no key applies to.
  const Axis* Coarsest() const { return dimensions_.empty() ? nullptr : dimensions_.front().axis; }
  const Topology& Nodes() const { return topology_; }
  const Group& TheGroup() const { return group_; }
  const Member& Placed() const { return member_; }

 private:
  struct Occupancy {
    std::uint16_t settled = 0;
    std::uint16_t possible = 0;     // in flight
    std::uint16_t replaceable = 0;  // of the settled, those that this member replaces
  };
  // One spread along one key.
  struct Dimension {
    const Axis* axis = nullptr;
    Spread spread;
    std::vector<Occupancy> domains;
    std::optional<DomainId> own_pin;
    int cap = 0;                // the spread's, unless it had to be raised
    bool fills_evenly = false;  // in place of refusing, once every domain is at the cap
  };

  struct Standing {
    std::optional<Obstacle> obstacle;
    std::int16_t crowding = 0;
  };

  void Survey(const VolumeAffinities& affinity_of, const InFlight& in_flight);
  void RelaxCaps();
  bool FillsEvenly(const Dimension& dimension) const;
  void JudgeNodes();
  void OpenWayToVolume();
  void Occupy(Dimension& dimension, const VolumeAffinities& affinity_of, const InFlight& in_flight) const;
  int Load(const Occupancy& domain) const;
  bool InClass(NodeId node) const;
  bool Tolerated(NodeId node) const;

  const Topology& topology_;
  const Group& group_;
  const Member& member_;
  std::vector<const std::vector<int>*> class_ratings_;  // a node must be suitable in each
  std::vector<std::string_view> replaced_;              // names of the members that this one may be replacing
  int surplus_ = 0;
  std::vector<kube::NodeSelector> volumes_;  // the node affinity of each that it already has
  std::vector<Dimension> dimensions_;
  std::vector<Standing> nodes_;  // by NodeId
};

// The domain of `key` that a member is in, by its pod's node or else its volumes.
std::optional<std::string> DomainOf(const Topology& topology, const Member& member, const VolumeAffinities& affinity_of,
                                    const std::string& key);

}  // namespace ballast::rules
