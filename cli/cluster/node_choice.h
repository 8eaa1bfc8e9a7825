#pragma once

#include <string>
#include <vector>

#include "common/base/flags.h"
#include "common/rules/quorum/placement/topology.h"

namespace ballast::cli {

// The nodes that a command line names, in any of three ways.
struct NodeChoice {
  std::vector<std::string> names;
  std::vector<std::string> zones;
  std::string selector;

  void Declare(Flags& flags, const std::string& help_for_names = "Nodes by name");
  bool Empty() const { return names.empty() && zones.empty() && selector.empty(); }
};

// In the order of their names. It is an error if any part of the choice matches no node.
Result<std::vector<rules::NodeId>> ChooseNodes(const rules::Topology& topology, const NodeChoice& choice);

std::vector<std::string> NamesOf(const rules::Topology& topology, const std::vector<rules::NodeId>& nodes);

// The syntax of `kubectl -l`.
Result<kube::LabelSelector> ParseSelectorText(std::string_view text);

}  // namespace ballast::cli
