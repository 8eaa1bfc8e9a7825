#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/kube/objects.h"

namespace ballast::rules {

using NodeId = std::uint32_t;
using DomainId = std::int32_t;
inline constexpr DomainId kNoDomain = -1;

// The failure domains that one label key divides the nodes into.
struct Axis {
  std::string key;
  std::vector<DomainId> domain_of;      // by NodeId
  std::vector<std::string_view> names;  // by DomainId
  std::unordered_map<std::string_view, DomainId> ids;

  DomainId Find(std::string_view name) const;
};

// The cluster's nodes at one moment, numbered, so that judging thousands of them compares no strings. Thread-safe.
class Topology {
 public:
  explicit Topology(std::vector<kube::NodePtr> nodes);

  const std::vector<kube::NodePtr>& Nodes() const { return nodes_; }
  const kube::Node& At(NodeId id) const { return *nodes_[id]; }
  std::optional<NodeId> Find(std::string_view name) const;
  const Axis& Along(const std::string& key) const;

  // The value of `key` that a volume with this node affinity is tied to, if it is tied to one.
  std::optional<std::string> PinnedDomain(const kube::NodeSelector& reach, const std::string& key) const;

 private:
  std::optional<std::string> PinnedDomain(const kube::NodeSelectorTerm& term, const std::string& key) const;
  const kube::Node* OnlyNode(const kube::NodeSelectorTerm& term) const;

  std::vector<kube::NodePtr> nodes_;
  std::unordered_map<std::string_view, NodeId> ids_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Axis> axes_;
};

}  // namespace ballast::rules
