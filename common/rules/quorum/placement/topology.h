#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/mutex.h"
#include "common/kube/objects.h"

namespace ballast::rules {

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = UINT32_MAX;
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
  // In step with the names; kNoNode for one that is not known.
  std::vector<NodeId> FindAll(std::span<const std::string_view> names) const;
  bool Draining(NodeId id) const { return draining_[id]; }
  const Axis& Along(const std::string& key) const;
  // For each node: kUnsuitable if it fails the required terms, and otherwise the weight of the preferences it meets.
  static constexpr int kUnsuitable = -1;
  const std::vector<int>& Ratings(const kube::NodeAffinity& affinity) const;

  // The value of `key` that a volume with this node affinity is tied to, if it is tied to one.
  std::optional<std::string> PinnedDomain(const kube::NodeSelector& affinity, const std::string& key) const;

 private:
  NodeId Probe(std::string_view name, std::uint32_t hash) const;
  std::optional<std::string> PinnedDomain(const kube::NodeSelectorTerm& term, const std::string& key) const;
  const kube::Node* OnlyNode(const kube::NodeSelectorTerm& term) const;

  std::vector<kube::NodePtr> nodes_;
  std::vector<bool> draining_;
  // An open-addressed table over packed names. With a std::unordered_map, cache misses were most of a call's time.
  struct Slot {
    std::uint32_t hash = 0;
    NodeId id = kNoNode;
  };
  std::string names_;
  std::vector<std::uint32_t> name_starts_{0};  // by NodeId, and then the end of the last
  std::vector<Slot> slots_;
  mutable Mutex mutex_;
  mutable std::map<std::string, Axis> axes_ GUARDED_BY(mutex_);
  mutable std::list<std::pair<kube::NodeAffinity, std::vector<int>>> ratings_ GUARDED_BY(mutex_);
};

}  // namespace ballast::rules
