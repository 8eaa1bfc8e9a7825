#include "common/rules/quorum/destinations.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace ballast::rules {
namespace {

// Beside the siblings' own nodes. Nearly always one of so many can take the member.
constexpr std::size_t kSampledNodes = 6;

void LetZonesTakeTurns(const Topology& topology, std::vector<NodeId>& nodes) {
  const Axis& zones = topology.Along(std::string(kube::kZoneLabel));
  std::map<DomainId, int> seen;
  std::vector<std::tuple<bool, int, NodeId>> ranked;
  ranked.reserve(nodes.size());
  for (const NodeId node : nodes) {
    const bool closed = !TakesPods(topology.At(node));
    ranked.emplace_back(closed, closed ? 0 : seen[zones.domain_of[node]]++, node);
  }
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, nodes.begin(), [](const auto& each) { return std::get<2>(each); });
}

}  // namespace

const std::vector<NodeId>& Destinations::Labelled(const std::string& key, const std::string& value) {
  static const std::vector<NodeId> kNone;
  const Axis& axis = topology_.Along(key);
  const auto [entry, added] = by_label_.try_emplace(key, axis.names.size());
  for (NodeId node = 0; added && node < axis.domain_of.size(); ++node) {
    if (axis.domain_of[node] != kNoDomain) entry->second[axis.domain_of[node]].push_back(node);
  }
  const DomainId domain = axis.Find(value);
  return domain == kNoDomain ? kNone : entry->second[domain];
}

// Includes every node that all the selectors match.
std::vector<NodeId> Destinations::Candidates(const std::vector<kube::NodeSelector>& selectors) {
  const std::vector<NodeId>* fewest = nullptr;
  for (const kube::NodeSelector& selector : selectors) {
    if (selector.terms.size() != 1) continue;
    for (const kube::Requirement& each : selector.terms.front().labels) {
      if (each.op != kube::Requirement::Operator::kIn || each.values.size() != 1) continue;
      const std::vector<NodeId>& nodes = Labelled(each.key, each.values.front());
      if (fewest == nullptr || nodes.size() < fewest->size()) fewest = &nodes;
    }
  }
  if (fewest != nullptr) return *fewest;
  std::vector<NodeId> all(topology_.Nodes().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

const std::vector<NodeId>& Destinations::Suitable(const Group& group, const Member& member,
                                                  const VolumeAffinities& affinity_of) {
  const Member next = Successor(member);
  const kube::NodeRules own = next.pod->node_rules ? *next.pod->node_rules : kube::NodeRules();
  std::vector<kube::NodeSelector> selectors{own.required};
  for (const std::string& claim : next.claims) {
    if (auto reach = affinity_of(claim)) selectors.push_back(*std::move(reach));
  }
  const auto [entry, added] =
      suitable_.try_emplace({group.scheduling_class ? group.scheduling_class->name : "", own.tolerations, selectors});
  if (!added) return entry->second;
  for (const NodeId id : Candidates(selectors)) {
    const kube::Node& node = topology_.At(id);
    const auto matches = [&](const kube::NodeSelector& each) { return each.Matches(node.name, node.labels); };
    if (std::ranges::all_of(selectors, matches) && (!next.pod->node_rules || own.ToleratesAll(node.taints)) &&
        (!group.scheduling_class || group.scheduling_class->Admits(node)))
      entry->second.push_back(id);
  }
  LetZonesTakeTurns(topology_, entry->second);
  return entry->second;
}

Objection Destinations::NoWayBack(const Group& group, const Member& member, const VolumeAffinities& affinity_of) {
  if (!member.node || !IsMadeAnew(member)) return std::nullopt;
  const std::vector<NodeId>& suitable = Suitable(group, member, affinity_of);
  std::set<kube::NodePtr> sample;
  for (const Member& each : group.members) {
    const auto id = each.node ? topology_.Find(each.node->name) : std::nullopt;
    if (id) sample.insert(topology_.Nodes()[*id]);
  }
  for (std::size_t i = 0; i < std::min(suitable.size(), kSampledNodes); ++i)
    sample.insert(topology_.Nodes()[suitable[i]]);
  // A sibling without a node counts where its volumes are, which only the whole cluster shows.
  const bool all_placed = std::ranges::all_of(group.members, [](const Member& each) { return each.node != nullptr; });
  if (all_placed && !FindWayBack(Topology({sample.begin(), sample.end()}), group, member, affinity_of).none)
    return std::nullopt;
  return FindWayBack(topology_, group, member, affinity_of).none;
}

}  // namespace ballast::rules
