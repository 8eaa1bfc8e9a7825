#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/rules/quorum/placement/placement.h"

namespace ballast::rules {

// A node's zone is the first letter of its name.
inline Topology MakeTopology(const std::vector<std::string>& names) {
  std::vector<kube::NodePtr> nodes;
  for (const std::string& name : names) {
    const std::string zone = name.substr(0, 1);
    const kube::Labels labels{{kube::kHostnameLabel, name}, {kube::kZoneLabel, zone}, {"driver.example/zone", zone}};
    nodes.push_back(std::make_shared<const kube::Node>(kube::Node{{.name = name, .labels = labels}, true}));
  }
  return Topology(std::move(nodes));
}

// Its pod's UID is its name.
inline Member MakeMember(const std::string& name, Health health = Health::kHealthy,
                         const kube::NodePtr& node = nullptr) {
  kube::Pod pod{{.ns = "shop", .name = name, .uid = name, .deleting = health == Health::kTerminating}};
  if (node) pod.node = node->name;
  return {.name = name,
          .pod = health == Health::kAbsent ? nullptr : std::make_shared<const kube::Pod>(std::move(pod)),
          .node = node,
          .health = health};
}

inline Group MakeGroup(int desired, std::vector<Member> members) {
  return {{.members = std::move(members), .desired_voters = desired},
          "shop",
          "db",
          {.topology_keys = std::vector{std::string(kube::kHostnameLabel), std::string(kube::kZoneLabel)}}};
}

// A claim named KEY=VALUE has a volume tied to that label.
inline std::optional<kube::NodeSelector> AffinityByName(const std::string& claim) {
  const std::size_t equals = claim.find('=');
  return kube::NodeSelector{
      {{.labels = {{claim.substr(0, equals), kube::Requirement::Operator::kIn, {claim.substr(equals + 1)}}}}}};
}

}  // namespace ballast::rules
