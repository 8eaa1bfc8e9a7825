#include "common/rules/quorum/placement/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "common/api/names.h"
#include "common/api/replacement.h"

namespace ballast::rules {
namespace {

// The voters that `member` may be taking over from: the one it names, else those on their way out, else those of an
// older ReplicaSet, one of which a rolling update removes as soon as this one is Ready.
std::vector<std::string_view> Predecessors(const Group& group, const Member& member) {
  const kube::Pod& pod = *member.pod;
  const auto those = [&](auto&& test) {
    std::vector<std::string_view> names;
    for (const Member& other : group.members) {
      if (other.TakesSeat() && other.pod && other.name != member.name && test(other)) names.push_back(other.name);
    }
    return names;
  };
  if (const auto named = pod.annotations.Find(api::kReplacesAnnotation)) {
    return those([&](const Member& other) { return other.name == *named; });
  }
  auto leaving = those([](const Member& other) { return other.pod->deleting || other.scaled_away; });
  if (!leaving.empty() || pod.owner_kind != "ReplicaSet") return leaving;
  return those([&](const Member& other) {
    return other.pod->owner_kind == pod.owner_kind && other.pod->owner_name != pod.owner_name &&
           other.pod->created <= pod.created;
  });
}

std::vector<NodeId> PossibleNodes(const Topology& topology, const Group& group, const Member& member,
                                  const InFlight& in_flight) {
  std::vector<NodeId> nodes;
  if (!member.pod || !member.pod->AwaitsNode()) return nodes;
  if (const auto offered = in_flight.find(member.pod->uid); offered != in_flight.end()) nodes = offered->second;
  for (const api::Hold& hold : group.holds) {
    if (hold.uid != member.pod->uid || hold.purpose != api::Hold::Purpose::kBinding) continue;
    if (const auto node = topology.Find(hold.node)) nodes.push_back(*node);
  }
  return nodes;
}

// The node that `kubectl ballast replace` takes the member off, for as long as no volume ties it anywhere.
NodeId NodeBeingLeft(const Topology& topology, const Member& member, const std::vector<kube::NodeSelector>& volumes) {
  const auto record = member.stateful_set ? api::ReplacementOn(*member.stateful_set) : std::nullopt;
  const bool free = std::ranges::all_of(volumes, [](const kube::NodeSelector& each) { return each.terms.empty(); });
  return record && record->member == member.name && free ? topology.Find(record->leaves).value_or(kNoNode) : kNoNode;
}

template <class Test>
int CountDomains(const Axis& axis, const Test& counts) {
  std::vector<bool> found(axis.names.size());
  for (NodeId node = 0; node < axis.domain_of.size(); ++node) {
    const DomainId domain = axis.domain_of[node];
    if (domain != kNoDomain && !found[domain] && counts(node)) found[domain] = true;
  }
  return static_cast<int>(std::ranges::count(found, true));
}

}  // namespace

std::optional<kube::NodeSelector> VolumeAffinity(const kube::Claim& claim, const kube::Volume* volume) {
  if (volume != nullptr) return volume->node_affinity;
  if (claim.selected_node.empty()) return std::nullopt;
  return kube::NodeSelector{{{.fields = {{"metadata.name", kube::Requirement::Operator::kIn, {claim.selected_node}}}}}};
}

std::optional<std::string> PinnedDomain(const Topology& topology, const Member& member,
                                        const VolumeAffinities& affinity_of, const std::string& key) {
  for (const std::string& claim : member.claims) {
    const auto nodes = affinity_of(claim);
    if (auto domain = nodes ? topology.PinnedDomain(*nodes, key) : std::nullopt) return domain;
  }
  return std::nullopt;
}

std::optional<std::string> DomainOf(const Topology& topology, const Member& member, const VolumeAffinities& affinity_of,
                                    const std::string& key) {
  if (member.node) return std::optional<std::string>(member.node->labels.Find(key));
  return PinnedDomain(topology, member, affinity_of, key);
}

Placement::Placement(const Topology& topology, const Group& group, const Member& member,
                     const VolumeAffinities& affinity_of, const InFlight& in_flight)
    : topology_(topology), group_(group), member_(member) {
  if (const api::ClassPtr& rules = group.scheduling_class) {
    std::vector<kube::NodeSelector> selectors = rules->node_selectors;
    if (!rules->node_labels.empty())
      selectors.push_back({{{kube::LabelSelector::Equals(rules->node_labels).requirements}}});
    for (kube::NodeSelector& selector : selectors) class_ratings_.push_back(&topology.Ratings({std::move(selector)}));
  }
  for (const std::string& claim : member.claims) {
    if (auto nodes = affinity_of(claim)) volumes_.push_back(*std::move(nodes));
  }
  if (member.TakesSeat()) Survey(affinity_of, in_flight);
  RelaxCaps();
  JudgeNodes();
  if (const NodeId left = NodeBeingLeft(topology, member, volumes_); left != kNoNode)
    nodes_[left].obstacle = {Reason::kNoWayBack};
  if (!volumes_.empty()) OpenWayToVolume();
}

void Placement::Survey(const VolumeAffinities& affinity_of, const InFlight& in_flight) {
  std::set<std::string_view> placed{member_.name};
  for (const Member& other : group_.members) {
    if (other.TakesSeat() && other.pod && !other.pod->node.empty()) placed.insert(other.name);
  }
  surplus_ = std::max(static_cast<int>(placed.size()) - group_.PlannedVoters(),
                      member_.pod->annotations.Has(api::kReplacesAnnotation) ? 1 : 0);
  if (surplus_ > 0) replaced_ = Predecessors(group_, member_);

  for (const Spread& spread : SpreadsOf(group_, member_)) {
    for (const std::string& key : group_.quorum.TopologyKeys()) {
      Dimension& dimension =
          dimensions_.emplace_back(Dimension{.axis = &topology_.Along(key), .spread = spread, .cap = spread.cap});
      if (const auto pin = PinnedDomain(topology_, member_, affinity_of, key))
        dimension.own_pin = dimension.axis->Find(*pin);
      Occupy(dimension, affinity_of, in_flight);
    }
  }
  // The key with the fewest domains is the one to report: it is the likeliest to be short of one.
  std::ranges::stable_sort(dimensions_, {}, [](const Dimension& dimension) {
    return std::pair(dimension.axis->names.size(), std::string_view(dimension.axis->key));
  });
}

void Placement::Occupy(Dimension& dimension, const VolumeAffinities& affinity_of, const InFlight& in_flight) const {
  const Axis& axis = *dimension.axis;
  dimension.domains.resize(axis.names.size());
  std::set<std::pair<std::string_view, DomainId>> counted;
  for (const Member& other : group_.members) {
    if (!dimension.spread.Has(other) || other.name == member_.name) continue;
    if (const auto name = DomainOf(topology_, other, affinity_of, axis.key)) {
      const DomainId domain = axis.Find(*name);
      if (domain == kNoDomain || !counted.emplace(other.name, domain).second) continue;
      ++dimension.domains[domain].settled;
      if (std::ranges::find(replaced_, other.name) != replaced_.end()) ++dimension.domains[domain].replaceable;
      continue;
    }
    const std::vector<NodeId> nodes = PossibleNodes(topology_, group_, other, in_flight);
    std::vector<bool> seen(nodes.empty() ? 0 : axis.names.size());
    for (const NodeId node : nodes) {
      const DomainId domain = axis.domain_of[node];
      if (domain == kNoDomain || seen[domain]) continue;
      seen[domain] = true;
      ++dimension.domains[domain].possible;
    }
  }
}

int Placement::Load(const Occupancy& domain) const {
  return domain.settled - std::min<int>(domain.replaceable, surplus_);
}

bool Placement::FillsEvenly(const Dimension& dimension) const {
  const Axis& axis = *dimension.axis;
  // The keys in force are then only a guess, which must not keep a member from its data.
  if (group_.unusable) return true;
  if (const auto asked = group_.quorum.when_unsatisfiable) return asked == api::WhenUnsatisfiable::kScheduleAnyway;
  if (!group_.found_by_namespace) return false;
  // Nobody chose the class for this workload, so a size or node rules that can never meet the cap must not stop it.
  const int open = CountDomains(axis, [this](NodeId node) { return MeetsOwnRules(node); });
  if (open * dimension.spread.cap >= dimension.spread.size) return false;
  if (open == 1 && member_.pod->node_rules && member_.pod->node_rules->Mentions(axis.key)) return true;
  constexpr int kEnoughDomains = 3;
  return CountDomains(axis, [this](NodeId node) { return InClass(node) && Tolerated(node); }) >= kEnoughDomains;
}

// Raises a key's cap just enough for the emptiest domain that could take the member now. The keys that keep their cap
// go first, then the coarser ones, so that the caps always leave some node open.
void Placement::RelaxCaps() {
  for (Dimension& dimension : dimensions_) dimension.fills_evenly = FillsEvenly(dimension);
  if (std::ranges::none_of(dimensions_, &Dimension::fills_evenly)) return;
  std::vector<NodeId> open;
  for (NodeId node = 0; node < topology_.Nodes().size(); ++node) {
    if (topology_.At(node).ready && !topology_.Draining(node) && MeetsOwnRules(node) && ReachesVolumes(node))
      open.push_back(node);
  }
  std::erase(open, NodeBeingLeft(topology_, member_, volumes_));
  for (const bool relaxing : {false, true}) {
    for (Dimension& dimension : dimensions_) {
      if (dimension.fills_evenly != relaxing) continue;
      const std::vector<DomainId>& domain_of = dimension.axis->domain_of;
      const auto load = [&](NodeId node) { return Load(dimension.domains[domain_of[node]]); };
      std::erase_if(open, [&](NodeId node) { return domain_of[node] == kNoDomain; });
      if (relaxing && !open.empty())
        dimension.cap = std::max(dimension.cap, load(std::ranges::min(open, {}, load)) + 1);
      std::erase_if(open,
                    [&](NodeId node) { return load(node) >= dimension.cap && dimension.own_pin != domain_of[node]; });
    }
  }
}

// Most calls ask about every node, and one tight pass for each key costs a fraction of asking node by node. A later
// pass overrules an earlier one, except that a sibling in flight, which soon goes, is the last obstacle to report.
void Placement::JudgeNodes() {
  nodes_.resize(topology_.Nodes().size());
  for (auto i = static_cast<std::uint16_t>(dimensions_.size()); i-- > 0;) {
    const Dimension& dimension = dimensions_[i];
    for (NodeId node = 0; Standing & standing : nodes_) {
      const DomainId domain = dimension.axis->domain_of[node++];
      if (domain == kNoDomain) {
        standing.obstacle = {Reason::kTopologyLabelMissing, i};
        continue;
      }
      const int load = Load(dimension.domains[domain]);
      const int most = load + dimension.domains[domain].possible;
      standing.crowding = static_cast<std::int16_t>(standing.crowding + most);
      // Refusing a member the way back to its volume would keep it down for good.
      if (most < dimension.cap || dimension.own_pin == domain) continue;
      if (load >= dimension.cap) {
        standing.obstacle = {Reason::kDomainFull, i};
      } else if (!standing.obstacle) {
        standing.obstacle = {Reason::kSiblingInFlight};
      }
    }
  }
  if (!group_.unusable && class_ratings_.empty()) return;
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    if (!InClass(node)) nodes_[node].obstacle = {Reason::kOutsideClass};
    if (group_.unusable && volumes_.empty()) nodes_[node].obstacle = {group_.unusable->reason};
  }
}

// A mistyped topology key, or a class that no node is in, would keep a member from its volume for good.
void Placement::OpenWayToVolume() {
  const auto ids = std::views::iota(NodeId{0}, static_cast<NodeId>(nodes_.size()));
  const bool class_is_empty = std::ranges::none_of(ids, [this](NodeId node) { return InClass(node); });
  const auto by_mistake = [&](NodeId node) {
    const std::optional<Obstacle>& obstacle = nodes_[node].obstacle;
    return obstacle && (obstacle->reason == Reason::kTopologyLabelMissing ||
                        (obstacle->reason == Reason::kOutsideClass && class_is_empty));
  };
  if (!std::ranges::all_of(ids, [&](NodeId node) { return !ReachesVolumes(node) || by_mistake(node); })) return;
  for (const NodeId node : ids) {
    if (ReachesVolumes(node)) nodes_[node].obstacle.reset();
  }
}

bool Placement::InClass(NodeId node) const {
  return std::ranges::none_of(
      class_ratings_, [node](const std::vector<int>* ratings) { return (*ratings)[node] == Topology::kUnsuitable; });
}

bool Placement::Tolerated(NodeId node) const {
  return !member_.pod->node_rules || member_.pod->node_rules->ToleratesAll(topology_.At(node).taints);
}

bool Placement::MeetsOwnRules(NodeId node) const {
  const kube::Node& object = topology_.At(node);
  return InClass(node) && Tolerated(node) &&
         (!member_.pod->node_rules || member_.pod->node_rules->required.Matches(object.name, object.labels));
}

bool Placement::ReachesVolumes(NodeId node) const {
  const kube::Node& object = topology_.At(node);
  return std::ranges::all_of(volumes_,
                             [&](const kube::NodeSelector& each) { return each.Matches(object.name, object.labels); });
}

Refusal Placement::Explain(Obstacle obstacle) const {
  if (group_.unusable) return *group_.unusable;
  const std::string group = group_.Key();
  const auto refuse = [&](std::string text) { return Refusal{obstacle.reason, std::move(text)}; };
  if (obstacle.reason == Reason::kOutsideClass) {
    return refuse(fmt::format("node(s) are outside SchedulingClass {}, which places the quorum of {}",
                              group_.scheduling_class->name, group));
  }
  if (obstacle.reason == Reason::kSiblingInFlight) {
    return refuse(
        fmt::format("node(s) could break the quorum of {} together with another member that is being placed", group));
  }
  if (obstacle.reason == Reason::kNoWayBack)
    return refuse(fmt::format("node(s) are being left by this member of {}, under kubectl ballast replace", group));
  if (obstacle.reason == Reason::kNodeUnknown) {
    return refuse(fmt::format("node(s) are not known to Ballast yet, so the quorum of {} cannot be checked", group));
  }
  const Axis& axis = *dimensions_.at(obstacle.axis).axis;
  if (obstacle.reason == Reason::kTopologyLabelMissing) {
    return refuse(fmt::format("node(s) lack the label {}, by which the quorum of {} is spread", axis.key, group));
  }
  const auto [shard, size, cap] = dimensions_.at(obstacle.axis).spread;
  const std::string members =
      shard != nullptr ? fmt::format("the {} copies of {}", size, shard->name) : fmt::format("its {} voters", size);
  if (dimensions_.at(obstacle.axis).fills_evenly) {
    return refuse(
        fmt::format("node(s) would put the quorum of {} at risk: {} are spread evenly, and another {} "
                    "holds fewer",
                    group, members, axis.key));
  }
  std::string text =
      fmt::format("node(s) would put the quorum of {} at risk: their {} already holds {} of {}, the most that one may",
                  group, axis.key, cap, members);
  const int needed = (size + cap - 1) / cap;
  if (const int usable = CountDomains(axis, [this](NodeId node) { return InClass(node); }); usable < needed) {
    text += fmt::format(
        " (a domain is missing: the group needs {} and has {} to choose from). Add one, or set "
        "quorum.whenUnsatisfiable: ScheduleAnyway",
        needed, usable);
  }
  return refuse(std::move(text));
}

std::vector<bool> Placement::WouldShutOut(std::span<const NodeId> wanted) const {
  std::vector<bool> shuts_out(topology_.Nodes().size());
  for (const Dimension& dimension : dimensions_) {
    const std::vector<DomainId>& domain_of = dimension.axis->domain_of;
    const DomainId only = wanted.empty() ? kNoDomain : domain_of[wanted.front()];
    if (only == kNoDomain || Load(dimension.domains[only]) + 1 < dimension.cap) continue;
    if (!std::ranges::all_of(wanted, [&](NodeId node) { return domain_of[node] == only; })) continue;
    for (NodeId node = 0; node < domain_of.size(); ++node) shuts_out[node] = shuts_out[node] || domain_of[node] == only;
  }
  return shuts_out;
}

}  // namespace ballast::rules
