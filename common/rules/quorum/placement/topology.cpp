#include "common/rules/quorum/placement/topology.h"

#include <algorithm>
#include <bit>

#include "common/base/text.h"

namespace ballast::rules {
namespace {

std::uint32_t HashOf(std::string_view name) { return static_cast<std::uint32_t>(TextHash()(name)); }

const std::string* OnlyValue(const kube::Requirement& requirement) {
  return requirement.op == kube::Requirement::Operator::kIn && requirement.values.size() == 1
             ? requirement.values.data()
             : nullptr;
}

// Drivers of node-local volumes have keys of their own, such as topology.topolvm.io/node and openebs.io/nodeid.
bool NamesANode(std::string_view key) {
  const std::string_view name = key.substr(key.find('/') + 1);
  return key == "metadata.name" || name.starts_with("node") || name.ends_with("node") || name.ends_with("hostname");
}

}  // namespace

DomainId Axis::Find(std::string_view name) const {
  const auto found = ids.find(name);
  return found == ids.end() ? kNoDomain : found->second;
}

Topology::Topology(std::vector<kube::NodePtr> nodes) : nodes_(std::move(nodes)) {
  std::ranges::sort(nodes_, {}, [](const kube::NodePtr& node) -> const std::string& { return node->name; });
  slots_.resize(std::bit_ceil(nodes_.size() * 4 + 1));
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const std::string& name = nodes_[id]->name;
    const std::uint32_t hash = HashOf(name);
    std::size_t slot = hash & (slots_.size() - 1);
    while (slots_[slot].id != kNoNode) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = {hash, id};
    names_ += name;
    name_starts_.push_back(names_.size());
    draining_.push_back(nodes_[id]->draining);
  }
}

inline NodeId Topology::Probe(std::string_view name, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = hash & mask;; slot = (slot + 1) & mask) {
    const NodeId id = slots_[slot].id;
    if (id == kNoNode) return id;
    if (slots_[slot].hash == hash &&
        std::string_view(names_.data() + name_starts_[id], name_starts_[id + 1] - name_starts_[id]) == name)
      return id;
  }
}

std::optional<NodeId> Topology::Find(std::string_view name) const {
  const NodeId id = Probe(name, HashOf(name));
  return id == kNoNode ? std::nullopt : std::optional(id);
}

std::vector<NodeId> Topology::FindAll(std::span<const std::string_view> names) const {
  // In two passes, so that a slot is on its way from memory while other names are hashed.
  std::vector<std::uint32_t> hashes(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    hashes[i] = HashOf(names[i]);
    __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
  }
  std::vector<NodeId> ids(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) ids[i] = Probe(names[i], hashes[i]);
  return ids;
}

const std::vector<int>& Topology::Ratings(const kube::NodeAffinity& affinity) const {
  const Lock lock(mutex_);
  for (const auto& [known, ratings] : ratings_) {
    if (known == affinity) return ratings;
  }
  std::vector<int>& ratings = ratings_.emplace_back(affinity, std::vector<int>(nodes_.size())).second;
  std::ranges::transform(nodes_, ratings.begin(), [&](const kube::NodePtr& node) {
    return affinity.required.Matches(node->name, node->labels) ? affinity.Weight(node->name, node->labels)
                                                               : kUnsuitable;
  });
  return ratings;
}

const Axis& Topology::Along(const std::string& key) const {
  const Lock lock(mutex_);
  const auto [entry, added] = axes_.try_emplace(key);
  Axis& axis = entry->second;
  if (!added) return axis;
  axis.key = key;
  axis.domain_of.assign(nodes_.size(), kNoDomain);
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const auto name = nodes_[id]->labels.Find(key);
    if (!name) continue;
    const auto [domain, is_new] = axis.ids.try_emplace(*name, static_cast<DomainId>(axis.names.size()));
    if (is_new) axis.names.push_back(*name);
    axis.domain_of[id] = domain->second;
  }
  return axis;
}

std::optional<std::string> Topology::PinnedDomain(const kube::NodeSelector& affinity, const std::string& key) const {
  std::optional<std::string> common;
  for (const kube::NodeSelectorTerm& term : affinity.terms) {
    auto domain = PinnedDomain(term, key);
    if (!domain || (common && common != domain)) return std::nullopt;
    common = std::move(domain);
  }
  return common;
}

const kube::Node* Topology::OnlyNode(const kube::NodeSelectorTerm& term) const {
  for (const auto* requirements : {&term.fields, &term.labels}) {
    for (const kube::Requirement& requirement : *requirements) {
      const std::string* value = OnlyValue(requirement);
      const auto id = value != nullptr && NamesANode(requirement.key) ? Find(*value) : std::nullopt;
      if (id && term.Matches(At(*id).name, At(*id).labels)) return &At(*id);
    }
  }
  return nullptr;
}

std::optional<std::string> Topology::PinnedDomain(const kube::NodeSelectorTerm& term, const std::string& key) const {
  for (const kube::Requirement& requirement : term.labels) {
    if (requirement.key == key)
      return OnlyValue(requirement) != nullptr ? std::optional(*OnlyValue(requirement)) : std::nullopt;
  }
  if (const kube::Node* node = OnlyNode(term)) return std::optional<std::string>(node->labels.Find(key));
  // A zone that has one node today does not tie its volumes to that node.
  if (key == kube::kHostnameLabel) return std::nullopt;

  // The volume names a domain by another key, such as its driver's own zone label.
  const Axis& axis = Along(key);
  DomainId common = kNoDomain;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (!term.Matches(At(id).name, At(id).labels)) continue;
    if (axis.domain_of[id] == kNoDomain || (common != kNoDomain && common != axis.domain_of[id])) return std::nullopt;
    common = axis.domain_of[id];
  }
  return common == kNoDomain ? std::nullopt : std::optional<std::string>(axis.names[common]);
}

}  // namespace ballast::rules
