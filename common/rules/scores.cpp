#include "common/rules/scores.h"

#include <algorithm>
#include <climits>
#include <set>

namespace ballast::rules {
namespace {

// How good a place for the primary a node is.
struct Appeal {
  Fit fit;
  int fewness = 0;  // of primaries nearby

  auto operator<=>(const Appeal&) const = default;
};

// Higher is better, and earlier fields count first.
struct Merit {
  Appeal appeal;
  bool leaves_room = true;
  int emptiness = 0;

  auto operator<=>(const Merit&) const = default;
};

enum class Part {
  kBystander,
  kPrimary,    // or likely to be
  kCandidate,  // the member that a later switchover needs
  kMakesWay,   // for one of those two, which is still to be placed
};

Appeal AppealOf(const api::PrimaryPolicy& policy, const PrimaryCounts& primaries, const kube::Node& node) {
  return {FitOf(policy.affinity, node), -PrimariesNear(policy, primaries, node)};
}

// The best of the nodes that a member of the group could take now.
std::vector<NodeId> BestForPrimary(const Placement& placement, const PrimaryCounts& primaries, Appeal& best) {
  std::vector<NodeId> nodes;
  best = {{.required = true}, INT_MIN};
  for (NodeId id = 0; id < placement.Nodes().Nodes().size(); ++id) {
    const kube::Node& node = placement.Nodes().At(id);
    if (node.draining || placement.Check(id)) continue;
    const Appeal appeal = AppealOf(*placement.TheGroup().PrimaryPolicy(), primaries, node);
    if (appeal > best) nodes.clear();
    if (appeal < best) continue;
    best = appeal;
    nodes.push_back(id);
  }
  return nodes;
}

Part PartOf(const Placement& placement, const kube::NodeAffinity& affinity, Fit best) {
  const Group& group = placement.TheGroup();
  const Member& member = placement.Placed();
  const Member* primary = group.Primary();
  if (primary != nullptr ? primary->name == member.name : member.likely_primary) return Part::kPrimary;

  const auto any_other = [&](auto&& test) {
    return std::ranges::any_of(
        group.members, [&](const Member& other) { return other.name != member.name && other.node && test(other); });
  };
  const auto eligible = [](const Member& each) { return each.TakesSeat() && each.electable; };
  if (primary == nullptr && group.first_primary_is_a_race) {
    // The first to start tends to win.
    if (eligible(member) && !any_other(eligible)) return Part::kPrimary;
  } else if (!any_other(
                 [&](const Member& other) { return primary != nullptr ? other.primary : other.likely_primary; })) {
    return Part::kMakesWay;
  }
  if (any_other([&](const Member& other) { return eligible(other) && FitOf(affinity, *other.node) >= best; }))
    return Part::kBystander;
  return eligible(member) ? Part::kCandidate : Part::kMakesWay;
}

std::vector<Merit> Merits(const Placement& placement, std::span<const NodeId> candidates,
                          const PrimaryCounts& primaries) {
  std::vector<Merit> merits(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) merits[i].emptiness = -placement.Crowding(candidates[i]);
  const api::PrimaryPolicy* policy = placement.TheGroup().PrimaryPolicy();
  if (policy == nullptr || (policy->affinity.empty() && policy->spread_by.empty())) return merits;

  Appeal best;
  const std::vector<NodeId> wanted = BestForPrimary(placement, primaries, best);
  const Part part = PartOf(placement, policy->affinity, best.fit);
  if (part == Part::kMakesWay) {
    const std::vector<bool> shuts_out = placement.WouldShutOut(wanted);
    for (std::size_t i = 0; i < candidates.size(); ++i) merits[i].leaves_room = !shuts_out[candidates[i]];
  } else if (part != Part::kBystander) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      merits[i].appeal = AppealOf(*policy, primaries, placement.Nodes().At(candidates[i]));
      if (part == Part::kCandidate) merits[i].appeal.fewness = 0;
    }
  }
  return merits;
}

}  // namespace

std::vector<int> Score(const Placement& placement, std::span<const NodeId> candidates, const PrimaryCounts& primaries) {
  const std::vector<Merit> merits = Merits(placement, candidates, primaries);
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
