#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "common/rules/quorum/placement/way_back.h"

namespace ballast::rules {

// Where members could run, for a caller that asks about every member of a cluster. Placement looks at each node for
// each member. This looks nodes up by their labels, and shares the answer among members with the same rules. Not
// thread-safe.
class Destinations {
 public:
  // The topology must outlive it.
  explicit Destinations(const Topology& topology) : topology_(topology) {}

  const Topology& Nodes() const { return topology_; }

  // The nodes that the member's class, its template's node rules and its volumes allow, whatever their state and
  // wherever its siblings are. Those that take pods come first, and the zones take turns.
  const std::vector<NodeId>& Suitable(const Group& group, const Member& member, const VolumeAffinities& affinity_of);

  // FindWayBack's objection, if it has one.
  Objection NoWayBack(const Group& group, const Member& member, const VolumeAffinities& affinity_of);

 private:
  std::vector<NodeId> Candidates(const std::vector<kube::NodeSelector>& selectors);
  const std::vector<NodeId>& Labelled(const std::string& key, const std::string& value);

  const Topology& topology_;
  std::map<std::string, std::vector<std::vector<NodeId>>> by_label_;  // by key, then by DomainId
  // By the class's name, and the rules of the pod and its volumes.
  std::map<std::tuple<std::string, std::vector<kube::Toleration>, std::vector<kube::NodeSelector>>, std::vector<NodeId>>
      suitable_;
};

inline bool TakesPods(const kube::Node& node) { return node.ready && !node.draining && !node.under_strain; }

}  // namespace ballast::rules
