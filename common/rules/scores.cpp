#include "common/rules/scores.h"

#include <algorithm>
#include <set>

namespace ballast::rules {
namespace {

// How well a node suits the primary.
struct Fit {
  bool required = false;
  int weight = 0;

  auto operator<=>(const Fit&) const = default;
};

Fit FitOf(const kube::NodeAffinity& affinity, const kube::Node& node) {
  if (!affinity.required.Matches(node.name, node.labels)) return {};
  return {true, affinity.Weight(node.name, node.labels)};
}

// Higher is better, and earlier fields count first.
struct Merit {
  Fit fit;
  bool leaves_room = true;
  int emptiness = 0;

  auto operator<=>(const Merit&) const = default;
};

enum class Part {
  kBystander,
  kWanted,  // the likely primary, or the candidate that a later switchover needs
  kEarlyStandby,
};

// The best of the nodes that a member of the group could take now.
std::vector<NodeId> BestForPrimary(const Placement& placement, const kube::NodeAffinity& affinity, Fit& best) {
  std::vector<NodeId> nodes;
  best = {.required = true};
  for (NodeId id = 0; id < placement.Nodes().Nodes().size(); ++id) {
    const kube::Node& node = placement.Nodes().At(id);
    if (node.draining || placement.Check(id)) continue;
    const Fit fit = FitOf(affinity, node);
    if (fit > best) nodes.clear();
    if (fit < best) continue;
    best = fit;
    nodes.push_back(id);
  }
  return nodes;
}

Part PartOf(const Placement& placement, const kube::NodeAffinity& affinity, Fit best) {
  const Group& group = placement.TheGroup();
  const Member& member = placement.Placed();
  const Member* primary = group.Primary();
  if (primary != nullptr ? primary->name == member.name : member.likely_primary) return Part::kWanted;

  const auto any_other = [&](auto&& test) {
    return std::ranges::any_of(
        group.members, [&](const Member& other) { return other.name != member.name && other.node && test(other); });
  };
  const bool primary_placed =
      any_other([&](const Member& other) { return primary != nullptr ? other.primary : other.likely_primary; });
  if (!primary_placed && (primary != nullptr || !group.first_primary_is_a_race)) return Part::kEarlyStandby;
  const bool served =
      any_other([&](const Member& other) { return other.votes && FitOf(affinity, *other.node) >= best; });
  return served || !member.votes ? Part::kBystander : Part::kWanted;
}

std::vector<Merit> Merits(const Placement& placement, std::span<const NodeId> candidates) {
  std::vector<Merit> merits(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) merits[i].emptiness = -placement.Crowding(candidates[i]);
  const api::ClassPtr& scheduling_class = placement.TheGroup().scheduling_class;
  if (!scheduling_class || !scheduling_class->primary || scheduling_class->primary->affinity.empty()) return merits;

  const kube::NodeAffinity& affinity = scheduling_class->primary->affinity;
  Fit best;
  const std::vector<NodeId> wanted = BestForPrimary(placement, affinity, best);
  const Part part = PartOf(placement, affinity, best);
  if (part == Part::kWanted) {
    for (std::size_t i = 0; i < candidates.size(); ++i)
      merits[i].fit = FitOf(affinity, placement.Nodes().At(candidates[i]));
  } else if (part == Part::kEarlyStandby) {
    const std::vector<bool> shuts_out = placement.WouldShutOut(wanted);
    for (std::size_t i = 0; i < candidates.size(); ++i) merits[i].leaves_room = !shuts_out[candidates[i]];
  }
  return merits;
}

}  // namespace

std::vector<int> Score(const Placement& placement, std::span<const NodeId> candidates) {
  const std::vector<Merit> merits = Merits(placement, candidates);
  const std::set<Merit, std::greater<>> distinct(merits.begin(), merits.end());
  std::vector<int> scores(candidates.size());
  if (distinct.size() <= 1) return scores;

  const std::vector<Merit> best_first(distinct.begin(), distinct.end());
  const int steps = std::min(static_cast<int>(best_first.size()) - 1, kTopScore);
  for (std::size_t i = 0; i < merits.size(); ++i) {
    const auto rank =
        static_cast<int>(std::ranges::lower_bound(best_first, merits[i], std::greater<>()) - best_first.begin());
    scores[i] = std::max(0, steps - rank) * kTopScore / steps;
  }
  return scores;
}

}  // namespace ballast::rules
