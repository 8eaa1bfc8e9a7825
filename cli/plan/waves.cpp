#include "cli/plan/waves.h"

#include <algorithm>
#include <random>
#include <set>
#include <unordered_map>

namespace ballast::rules {
namespace {

using Waves = std::vector<std::vector<NodeId>>;

// Effort is counted in questions, and not in time, so that a slow machine finds the same plan.
constexpr std::int64_t kQuestionsToRegroup = 3'000'000;
constexpr std::int64_t kQuestionsToSearch = 2'000'000;
constexpr int kMostRegroupings = 60;
constexpr std::size_t kMostNodesToSearch = 200;

int DivideUp(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

// What one node means to one limit.
struct Stake {
  const DrainLimit* limit;
  int weight;
  bool plain = true;               // its members all vote and serve, so `capacity` speaks for the needs of all voters
  std::vector<std::size_t> needs;  // those that name one of its members
};

std::vector<std::vector<Stake>> StakesByNode(const Topology& topology, const std::vector<DrainLimit>& limits) {
  std::vector<std::vector<Stake>> stakes(topology.Nodes().size());
  for (const DrainLimit& limit : limits) {
    for (const auto& [node, weight] : limit.weights) stakes[node].push_back({&limit, weight});
    if (limit.group == nullptr) continue;
    std::multimap<std::string_view, std::size_t> naming;
    for (std::size_t i = 0; i < limit.group->needs.size(); ++i) {
      if (!limit.group->needs[i].members) continue;
      for (const std::string& name : *limit.group->needs[i].members) naming.emplace(name, i);
    }
    // Whether that member has the last copy depends on all the others.
    const bool loses_data = std::ranges::any_of(limit.group->members,
                                                [](const Member& each) { return each.terminating_claim.has_value(); });
    for (const auto& [node, members] : limit.members) {
      Stake& stake = stakes[node].back();
      stake.plain = !loses_data && stake.weight == std::ssize(members);
      for (const Member* member : members) {
        for (auto [entry, end] = naming.equal_range(member->name); entry != end; ++entry)
          stake.needs.push_back(entry->second);
      }
    }
  }
  return stakes;
}

// What the nodes of one wave take from one limit.
struct Share {
  int taken = 0;
  std::vector<NodeId> plain;
  std::vector<NodeId> odd;
  std::map<std::size_t, std::vector<NodeId>> by_need;

  // The node, and those that can bear on whether it may join them. So a question does not grow with the wave.
  std::vector<NodeId> Around(NodeId node, const Stake& stake) const {
    std::set<NodeId> nodes(odd.begin(), odd.end());
    nodes.insert(node);
    // They are all in one domain, if that matters, so one stands for the rest.
    nodes.insert(plain.begin(), stake.plain && !plain.empty() ? plain.begin() + 1 : plain.end());
    for (const std::size_t need : stake.needs) {
      if (const auto found = by_need.find(need); found != by_need.end())
        nodes.insert(found->second.begin(), found->second.end());
    }
    return {nodes.begin(), nodes.end()};
  }
};

// Waves that are being filled.
class Packing {
 public:
  Packing(const Topology& topology, const std::vector<DrainLimit>& limits, int max_nodes)
      : stakes_(StakesByNode(topology, limits)), max_nodes_(max_nodes > 0 ? max_nodes : stakes_.size()) {}

  std::size_t Size() const { return waves_.size(); }
  std::size_t Degree(NodeId node) const { return stakes_[node].size(); }
  bool Full(std::size_t wave) const { return waves_[wave].nodes.size() >= max_nodes_; }
  std::int64_t Questions() const { return questions_; }

  // The first wave in which none of the node's limits is used up. Not after an Undo.
  std::size_t FirstWithRoom(NodeId node) {
    std::size_t first = 0;
    for (const Stake& stake : stakes_[node]) {
      if (stake.weight == 0) continue;
      std::size_t& wave = first_with_room_[stake.limit];
      while (wave < Size() && waves_[wave].shares.contains(stake.limit) &&
             waves_[wave].shares.at(stake.limit).taken >= stake.limit->capacity)
        ++wave;
      first = std::max(first, wave);
    }
    return first;
  }

  bool Fits(NodeId node, std::size_t wave) {
    ++questions_;
    return !Full(wave) && std::ranges::all_of(stakes_[node], [&](const Stake& stake) {
      const auto found = waves_[wave].shares.find(stake.limit);
      if (found == waves_[wave].shares.end()) return true;
      if (found->second.taken + stake.weight > stake.limit->capacity) return false;
      if (!stake.limit->margin) return true;
      const std::vector<NodeId> together = found->second.Around(node, stake);
      questions_ += std::ssize(together);
      return !stake.limit->margin->Against(Departure::kEviction, stake.limit->MembersOn(together));
    });
  }

  // A `wave` of Size() opens a new one.
  void Add(NodeId node, std::size_t wave) {
    if (wave == waves_.size()) waves_.emplace_back();
    waves_[wave].nodes.push_back(node);
    for (const Stake& stake : stakes_[node]) {
      Share& share = waves_[wave].shares[stake.limit];
      share.taken += stake.weight;
      (stake.plain ? share.plain : share.odd).push_back(node);
      for (const std::size_t need : stake.needs) share.by_need[need].push_back(node);
    }
  }

  // Takes back the last Add.
  void Undo(std::size_t wave) {
    for (const Stake& stake : stakes_[waves_[wave].nodes.back()]) {
      Share& share = waves_[wave].shares[stake.limit];
      share.taken -= stake.weight;
      (stake.plain ? share.plain : share.odd).pop_back();
      for (const std::size_t need : stake.needs) share.by_need[need].pop_back();
      if (share.plain.empty() && share.odd.empty()) waves_[wave].shares.erase(stake.limit);
    }
    waves_[wave].nodes.pop_back();
    if (waves_[wave].nodes.empty()) waves_.pop_back();
  }

  Waves Take() {
    first_with_room_.clear();
    Waves waves;
    for (Wave& wave : std::exchange(waves_, {})) waves.push_back(std::move(wave.nodes));
    return waves;
  }

 private:
  struct Wave {
    std::vector<NodeId> nodes;
    std::unordered_map<const DrainLimit*, Share> shares;
  };

  const std::vector<std::vector<Stake>> stakes_;  // by NodeId
  const std::size_t max_nodes_;
  std::vector<Wave> waves_;
  std::unordered_map<const DrainLimit*, std::size_t> first_with_room_;
  std::int64_t questions_ = 0;
};

// Puts each node into the first wave that takes it. Given the waves of a plan, in any order, it never needs more.
Waves FirstFit(Packing& packing, const Waves& order) {
  std::size_t first_open = 0;
  for (const std::vector<NodeId>& nodes : order) {
    for (const NodeId node : nodes) {
      while (first_open < packing.Size() && packing.Full(first_open)) ++first_open;
      std::size_t wave = std::max(first_open, packing.FirstWithRoom(node));
      while (wave < packing.Size() && !packing.Fits(node, wave)) ++wave;
      packing.Add(node, wave);
    }
  }
  return packing.Take();
}

// Groups are usually spread over zones, and then the zones are already the best waves.
Waves FirstPlan(const Topology& topology, Packing& packing, std::vector<NodeId> nodes) {
  std::ranges::stable_sort(nodes, {}, [&](NodeId node) { return -static_cast<int>(packing.Degree(node)); });
  Waves by_degree = FirstFit(packing, {nodes});
  const Axis& zones = topology.Along(std::string(kube::kZoneLabel));
  std::ranges::stable_sort(nodes, {}, [&](NodeId node) { return zones.domain_of[node]; });
  Waves by_zone = FirstFit(packing, {nodes});
  return by_zone.size() <= by_degree.size() ? by_zone : by_degree;
}

void Regroup(Packing& packing, Waves& waves, int lower_bound) {
  std::minstd_rand dice;
  const std::int64_t last_question = packing.Questions() + kQuestionsToRegroup;
  for (int i = 0; i < kMostRegroupings && std::ssize(waves) > lower_bound && packing.Questions() < last_question; ++i) {
    std::ranges::reverse(waves);
    if (i % 2 == 1) std::swap(waves.front(), waves[dice() % waves.size()]);
    waves = FirstFit(packing, waves);
  }
}

// Backtracking, always on the node that has the fewest waves left to choose from.
class Search {
 public:
  enum class Outcome { kFound, kImpossible, kGaveUp };

  Search(Packing& packing, std::vector<NodeId> nodes, std::size_t most_waves)
      : packing_(packing),
        left_(std::move(nodes)),
        most_waves_(most_waves),
        last_question_(packing.Questions() + kQuestionsToSearch) {}

  // After kFound the packing holds the plan; otherwise it is empty again.
  Outcome Run() {
    if (left_.empty()) return Outcome::kFound;
    if (packing_.Questions() > last_question_) return Outcome::kGaveUp;
    const std::vector<std::size_t> choices = PutHardestLast();
    const NodeId node = left_.back();
    left_.pop_back();
    Outcome outcome = Outcome::kImpossible;
    for (const std::size_t wave : choices) {
      packing_.Add(node, wave);
      outcome = Run();
      if (outcome == Outcome::kFound) return outcome;
      packing_.Undo(wave);
      if (outcome == Outcome::kGaveUp) break;
    }
    left_.push_back(node);
    return outcome;
  }

 private:
  // Returns the waves that it may join.
  std::vector<std::size_t> PutHardestLast() {
    std::vector<std::size_t> fewest;
    std::size_t hardest = 0;
    for (std::size_t i = 0; i < left_.size(); ++i) {
      std::vector<std::size_t> open;
      for (std::size_t wave = 0; wave < packing_.Size(); ++wave) {
        if (packing_.Fits(left_[i], wave)) open.push_back(wave);
      }
      if (i > 0 && std::pair(open.size(), packing_.Degree(left_[hardest])) >=
                       std::pair(fewest.size(), packing_.Degree(left_[i])))
        continue;
      fewest = std::move(open);
      hardest = i;
    }
    std::swap(left_[hardest], left_.back());
    if (packing_.Size() < most_waves_) fewest.push_back(packing_.Size());
    return fewest;
  }

  Packing& packing_;
  std::vector<NodeId> left_;
  const std::size_t most_waves_;
  const std::int64_t last_question_;
};

std::vector<WavePlan::Demand> LargestDemands(const std::vector<DrainLimit>& limits, const std::vector<bool>& planned) {
  std::vector<WavePlan::Demand> largest;
  for (const DrainLimit& limit : limits) {
    int taken = 0;
    for (const auto& [node, weight] : limit.weights) taken += planned[node] ? weight : 0;
    const int waves = DivideUp(taken, std::max(1, limit.capacity));
    if (waves < (largest.empty() ? 2 : largest.front().waves)) continue;
    if (!largest.empty() && waves > largest.front().waves) largest.clear();
    largest.push_back({&limit, taken, waves});
  }
  return largest;
}

// The primaries on a node that might move a second time if it went now.
struct Primaries {
  int must = 0;   // the nodes of all their standbys are still to go
  int might = 0;  // those of some are

  auto operator<=>(const Primaries&) const = default;
};

// By NodeId.
std::vector<Primaries> WaitingPrimaries(const std::vector<DrainLimit>& limits, const std::vector<bool>& to_go) {
  std::vector<Primaries> waiting(to_go.size());
  for (const DrainLimit& limit : limits) {
    std::optional<NodeId> primary;
    bool one_goes = false;
    bool one_stays = false;
    for (const auto& [node, members] : limit.members) {
      for (const Member* member : members) {
        if (member->primary) primary = node;
        if (!member->primary && member->Healthy() && member->votes && member->electable)
          (to_go[node] ? one_goes : one_stays) = true;
      }
    }
    if (primary && one_goes) ++(one_stays ? waiting[*primary].might : waiting[*primary].must);
  }
  return waiting;
}

// Only the first wave is certain, since members move. So it takes all that it can, but for primaries.
Waves Order(Packing& packing, Waves waves, const std::vector<Primaries>& waiting, bool may_add_wave) {
  const auto waits = [&](NodeId node) { return waiting[node].must > 0; };
  std::ranges::stable_sort(waves, {}, [&](const std::vector<NodeId>& wave) {
    Primaries sum;
    for (const NodeId node : wave) sum = {sum.must + waiting[node].must, sum.might + waiting[node].might};
    return std::tuple(std::ranges::all_of(wave, waits), sum, -std::ssize(wave));
  });
  waves = FirstFit(packing, waves);
  std::vector<NodeId> late;
  std::ranges::copy_if(waves.front(), std::back_inserter(late), waits);
  if (late.empty() || late.size() == waves.front().size()) return waves;
  std::erase_if(waves.front(), waits);
  for (std::size_t wave = 0; wave < waves.size(); ++wave) {
    for (const NodeId node : waves[wave]) packing.Add(node, wave);
  }
  for (const NodeId node : late) {
    std::size_t wave = packing.Size() - 1;
    while (wave > 0 && !packing.Fits(node, wave)) --wave;
    packing.Add(node, wave == 0 && may_add_wave ? packing.Size() : wave);
  }
  return packing.Take();
}

void Divide(const Topology& topology, const DrainLimits& limits, const std::vector<NodeId>& nodes,
            const std::vector<Primaries>& waiting, const WaveOptions& options, WavePlan& plan) {
  std::vector<bool> planned(topology.Nodes().size());
  for (const NodeId node : nodes) planned[node] = true;
  plan.demands = LargestDemands(limits.Limits(), planned);
  plan.lower_bound = std::max(plan.demands.empty() ? 1 : plan.demands.front().waves,
                              options.max_nodes > 0 ? 1 + (static_cast<int>(nodes.size()) - 1) / options.max_nodes : 1);
  Packing packing(topology, limits.Limits(), options.max_nodes);
  plan.waves = FirstPlan(topology, packing, nodes);
  Regroup(packing, plan.waves, plan.lower_bound);
  while (nodes.size() <= kMostNodesToSearch && std::ssize(plan.waves) > plan.lower_bound) {
    const Search::Outcome outcome = Search(packing, nodes, plan.waves.size() - 1).Run();
    if (outcome == Search::Outcome::kGaveUp) break;
    if (outcome == Search::Outcome::kImpossible) plan.lower_bound = static_cast<int>(plan.waves.size());
    if (outcome == Search::Outcome::kFound) plan.waves = packing.Take();
  }
  plan.waves = Order(packing, std::move(plan.waves), waiting, options.spare_primaries);
  for (std::vector<NodeId>& wave : plan.waves) std::ranges::sort(wave);
}

}  // namespace

WavePlan PlanWaves(const Topology& topology, const DrainLimits& limits, std::span<const NodeId> nodes,
                   const WaveOptions& options) {
  WavePlan plan;
  std::vector<bool> planned(topology.Nodes().size());
  for (const NodeId node : nodes) planned[node] = true;
  const std::vector<Primaries> waiting = WaitingPrimaries(limits.Limits(), planned);
  std::ranges::copy_if(limits.Blockers(), std::back_inserter(plan.blocked),
                       [&](const Blocker& blocker) { return planned[blocker.node]; });
  std::ranges::stable_sort(plan.blocked, {}, &Blocker::node);
  for (const Blocker& blocker : plan.blocked) planned[blocker.node] = false;
  std::vector<NodeId> workers;
  Waves first;
  for (NodeId node = 0; node < planned.size(); ++node) {
    if (!planned[node]) continue;
    // No kubelet may be newer than an API server, so no worker shares these waves.
    RunsControlPlane(topology.At(node)) ? first.push_back({node}) : workers.push_back(node);
  }
  if (!workers.empty()) Divide(topology, limits, workers, waiting, options, plan);

  std::ranges::stable_sort(first, {}, [&](const std::vector<NodeId>& wave) { return waiting[wave.front()]; });
  plan.waves.insert(plan.waves.begin(), first.begin(), first.end());
  const int count = static_cast<int>(first.size());
  plan.lower_bound += count;
  if (count > 0) {
    const auto limit = std::ranges::find(limits.Limits(), DrainLimit::Kind::kControlPlane, &DrainLimit::kind);
    plan.demands.push_back({&*limit, count, count});
  }
  return plan;
}

}  // namespace ballast::rules
