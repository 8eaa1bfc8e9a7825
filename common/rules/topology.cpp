#include "common/rules/topology.h"

#include <algorithm>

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
  ids_.reserve(nodes_.size());
  for (NodeId id = 0; id < nodes_.size(); ++id) ids_.emplace(nodes_[id]->name, id);
}

std::optional<NodeId> Topology::Find(std::string_view name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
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
