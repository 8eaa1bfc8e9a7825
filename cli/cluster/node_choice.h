#pragma once

#include <string>
#include <vector>

#include "common/rules/quorum/topology.h"

namespace ballast::cli {

// The nodes that a command line names, in any of three ways.
struct NodeChoice {
  std::vector<std::string> names;
  std::vector<std::string> zones;
  std::string selector;

  bool Empty() const { return names.empty() && zones.empty() && selector.empty(); }
};

// In the order of their names. It is an error if any part of the choice matches no node.
Result<std::vector<rules::NodeId>> ChooseNodes(const rules::Topology& topology, const NodeChoice& choice);

// The syntax of `kubectl -l`.
Result<kube::LabelSelector> ParseSelectorText(std::string_view text);

}  // namespace ballast::cli
