#include "cli/plan/waves.h"

#include <algorithm>
#include <random>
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

// Waves that are being filled.
class Packing {
 public:
  Packing(const Topology& topology, const std::vector<DrainLimit>& limits, int max_nodes)
      : stakes_(topology.Nodes().size()), max_nodes_(max_nodes > 0 ? max_nodes : stakes_.size()) {
    for (const DrainLimit& limit : limits) {
      for (const auto& [node, weight] : limit.weights) stakes_[node].push_back({&limit, weight});
    }
  }

  std::size_t Size() const { return waves_.size(); }
  std::size_t Degree(NodeId node) const { return stakes_[node].size(); }
  bool Full(std::size_t wave) const { return waves_[wave].nodes.size() >= max_nodes_; }
  std::int64_t Questions() const { return questions_; }

  bool Fits(NodeId node, std::size_t wave) {
    ++questions_;
    return !Full(wave) && std::ranges::all_of(stakes_[node], [&](const Stake& stake) {
      const auto found = waves_[wave].shares.find(stake.limit);
      if (found == waves_[wave].shares.end() || found->second.nodes.empty()) return true;
      if (found->second.taken + stake.weight > stake.limit->capacity) return false;
      if (!stake.limit->margin) return true;
      std::vector<NodeId> together = found->second.nodes;
      together.push_back(node);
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
      share.nodes.push_back(node);
    }
  }

  // Takes back the last Add.
  void Undo(std::size_t wave) {
    for (const Stake& stake : stakes_[waves_[wave].nodes.back()]) {
      Share& share = waves_[wave].shares[stake.limit];
      share.taken -= stake.weight;
      share.nodes.pop_back();
    }
    waves_[wave].nodes.pop_back();
    if (waves_[wave].nodes.empty()) waves_.pop_back();
  }

  Waves Take() {
    Waves waves;
    for (Wave& wave : std::exchange(waves_, {})) waves.push_back(std::move(wave.nodes));
    return waves;
  }

 private:
  struct Stake {
    const DrainLimit* limit;
    int weight;
  };
  struct Share {
    int taken = 0;
    std::vector<NodeId> nodes;
  };
  struct Wave {
    std::vector<NodeId> nodes;
    std::unordered_map<const DrainLimit*, Share> shares;
  };

  std::vector<std::vector<Stake>> stakes_;  // by NodeId
  const std::size_t max_nodes_;
  std::vector<Wave> waves_;
  std::int64_t questions_ = 0;
};

// Puts each node into the first wave that takes it. Given the waves of a plan, in any order, it never needs more.
Waves FirstFit(Packing& packing, const Waves& order) {
  std::size_t first_open = 0;
  for (const std::vector<NodeId>& nodes : order) {
    for (const NodeId node : nodes) {
      while (first_open < packing.Size() && packing.Full(first_open)) ++first_open;
      std::size_t wave = first_open;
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

}  // namespace

WavePlan PlanWaves(const Topology& topology, const DrainLimits& limits, std::span<const NodeId> nodes, int max_nodes) {
  WavePlan plan;
  std::vector<bool> planned(topology.Nodes().size());
  for (const NodeId node : nodes) planned[node] = true;
  std::ranges::copy_if(limits.Blockers(), std::back_inserter(plan.blocked),
                       [&](const Blocker& blocker) { return planned[blocker.node]; });
  std::ranges::stable_sort(plan.blocked, {}, &Blocker::node);
  for (const Blocker& blocker : plan.blocked) planned[blocker.node] = false;
  std::vector<NodeId> free;
  for (NodeId node = 0; node < planned.size(); ++node) {
    if (planned[node]) free.push_back(node);
  }
  if (free.empty()) return plan;

  plan.demands = LargestDemands(limits.Limits(), planned);
  plan.lower_bound = std::max(plan.demands.empty() ? 1 : plan.demands.front().waves,
                              max_nodes > 0 ? 1 + (static_cast<int>(free.size()) - 1) / max_nodes : 1);
  Packing packing(topology, limits.Limits(), max_nodes);
  plan.waves = FirstPlan(topology, packing, free);
  Regroup(packing, plan.waves, plan.lower_bound);
  while (free.size() <= kMostNodesToSearch && std::ssize(plan.waves) > plan.lower_bound) {
    const Search::Outcome outcome = Search(packing, free, plan.waves.size() - 1).Run();
    if (outcome == Search::Outcome::kGaveUp) break;
    if (outcome == Search::Outcome::kImpossible) plan.lower_bound = static_cast<int>(plan.waves.size());
    if (outcome == Search::Outcome::kFound) plan.waves = packing.Take();
  }
  // Only the first wave is certain, since members move. So it takes all that it can.
  std::ranges::stable_sort(plan.waves, {}, [](const std::vector<NodeId>& wave) { return -std::ssize(wave); });
  plan.waves = FirstFit(packing, plan.waves);
  for (std::vector<NodeId>& wave : plan.waves) std::ranges::sort(wave);
  return plan;
}

}  // namespace ballast::rules
