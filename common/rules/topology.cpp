#include "common/rules/topology.h"

#include <algorithm>
#include <bit>

#include "common/base/text.h"

namespace ballast::rules {
namespace {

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
  slots_.resize(std::bit_ceil(nodes_.size() * 3 + 1));
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const std::string& name = nodes_[id]->name;
    std::size_t slot = TextHash()(name) & (slots_.size() - 1);
    while (slots_[slot].size != 0) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = {static_cast<std::uint32_t>(names_.size()), static_cast<std::uint32_t>(name.size()), id};
    names_ += name;
    draining_.push_back(nodes_[id]->draining);
  }
}

std::optional<NodeId> Topology::Find(std::string_view name) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = TextHash()(name) & mask; slots_[slot].size != 0; slot = (slot + 1) & mask) {
    if (std::string_view(names_.data() + slots_[slot].offset, slots_[slot].size) == name) return slots_[slot].id;
  }
  return std::nullopt;
}

const std::vector<int>& Topology::Ratings(const kube::NodeAffinity& affinity) const {
  const std::scoped_lock lock(mutex_);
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
  const std::scoped_lock lock(mutex_);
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

std::optional<std::string> Topology::PinnedDomain(const kube::NodeSelector& reach, const std::string& key) const {
  std::optional<std::string> common;
  for (const kube::NodeSelectorTerm& term : reach.terms) {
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
