// The planner against brute force, with the eviction webhook's own rule as the judge of what is safe.

#include "cli/plan/waves.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <iostream>
#include <numeric>
#include <random>

#include "common/gate/judge.h"
#include "common/profiles/readings.h"
#include "common/rules/quorum/budgets.h"
#include "tests/lab/service.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::rules {
namespace {

using NodeSet = std::uint64_t;

// Whether the webhook would let the members in `leaving` go, in every order.
bool MayAllGo(const Group& group, unsigned leaving) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    if ((leaving >> i & 1U) != 0) order.push_back(i);
  }
  do {
    std::array groups{group};
    for (const std::size_t i : order) {
      const gate::Disruption eviction{gate::Disruption::Kind::kEviction, {{"shop", group.members[i].name}}};
      if (!gate::Judge(eviction, groups, {}, WallTime()).refusals.empty()) return false;
    }
  } while (std::ranges::next_permutation(order).found);
  return true;
}

class RandomCluster {
 public:
  RandomCluster(unsigned seed, int nodes, int groups)
      : dice_(seed), topology_(MakeTopology(Names(nodes))), limits_(topology_) {
    groups_.reserve(groups);
    for (int i = 0; i < groups; ++i) AddGroup(fmt::format("g{}", i));
    for (int i = Roll(3); i > 0; --i) AddBudget(fmt::format("b{}", i));
    max_nodes = Roll(3) == 0 ? 1 + Roll(4) : 0;
  }

  WavePlan Plan() const {
    std::vector<NodeId> all(topology_.Nodes().size());
    std::iota(all.begin(), all.end(), 0);
    return PlanWaves(topology_, limits_, all, {max_nodes});
  }

  bool Safe(NodeSet nodes) {
    if (max_nodes > 0 && std::popcount(nodes) > max_nodes) return false;
    const auto on_them = [&](const kube::PodPtr& pod) {
      return pod && (nodes >> *topology_.Find(pod->node) & 1U) != 0;
    };
    for (const Group& group : groups_) {
      unsigned leaving = 0;
      for (std::size_t i = 0; i < group.members.size(); ++i) leaving |= on_them(group.members[i].pod) ? 1U << i : 0;
      const auto [known, added] = verdicts_.try_emplace({&group, leaving});
      if (added) known->second = MayAllGo(group, leaving);
      if (!known->second) return false;
    }
    return std::ranges::all_of(
        budgets_, [&](const auto& each) { return std::ranges::count_if(each.second, on_them) <= each.first; });
  }

  // Of the nodes that are safe by themselves.
  int FewestWaves() {
    const NodeSet all = (NodeSet{1} << topology_.Nodes().size()) - 1;
    std::vector<bool> safe(all + 1);
    NodeSet free = 0;
    for (NodeSet nodes = 1; nodes <= all; ++nodes) {
      safe[nodes] = Safe(nodes);
      if (safe[nodes] && std::has_single_bit(nodes)) free |= nodes;
    }
    std::vector<int> fewest(all + 1, 1000);
    fewest[0] = 0;
    for (NodeSet nodes = 1; nodes <= all; ++nodes) {
      for (NodeSet wave = nodes; wave > 0; wave = (wave - 1) & nodes) {
        if (safe[wave]) fewest[nodes] = std::min(fewest[nodes], fewest[nodes ^ wave] + 1);
      }
    }
    return fewest[free];
  }

  int max_nodes = 0;

 private:
  static std::vector<std::string> Names(int count) {
    std::vector<std::string> names(count);
    for (int i = 0; i < count; ++i) names[i] = fmt::format("{}{}", static_cast<char>('a' + i % 3), i);
    return names;
  }
  int Roll(int sides) { return static_cast<int>(dice_() % sides); }

  // Mostly on nodes of their own, or nearly every node would be blocked.
  std::vector<kube::NodePtr> Places(int count) {
    std::vector<kube::NodePtr> nodes = topology_.Nodes();
    std::ranges::shuffle(nodes, dice_);
    nodes.resize(count, nodes.front());
    if (Roll(12) == 0) nodes.back() = nodes.front();
    return nodes;
  }

  void AddGroup(const std::string& name) {
    const int size = std::array{1, 2, 3, 3, 3, 4, 5, 5}.at(Roll(8));
    Group& group = groups_.emplace_back(MakeGroup(size, {}));
    group.name = name;
    for (const kube::NodePtr& node : Places(size)) {
      const Health health = Roll(25) > 0 ? Health::kHealthy
                                         : std::array{Health::kNotReady, Health::kStopped, Health::kAbsent}.at(Roll(3));
      Member& member =
          group.members.emplace_back(MakeMember(fmt::format("{}-{}", name, group.members.size()), health, node));
      member.domain = node->labels.Get(kube::kZoneLabel);
      member.electable = Roll(8) > 0;
    }
    group.members.front().primary = Roll(2) == 0;
    profiles::NeedSuccessor(group);
    group.quorum.allow_fragile_drain = Roll(6) > 0;
    if (Roll(5) == 0) group.quorum.max_unavailable = 1;
    if (Roll(5) == 0) group.min_healthy = {1};
    if (Roll(5) == 0) group.quorum.one_domain_at_a_time = kube::kZoneLabel;
    limits_.AddGroup(group, AffinityByName);
  }

  void AddBudget(const std::string& name) {
    auto& [allowed, pods] = budgets_.emplace_back(Roll(10) == 0 ? 0 : 1 + Roll(2), std::vector<kube::PodPtr>());
    for (const kube::NodePtr& node : Places(2 + Roll(4))) {
      kube::Pod pod = *MakeMember(fmt::format("{}-{}", name, pods.size()), Health::kHealthy, node).pod;
      pod.phase = kube::Pod::Phase::kRunning;
      pod.ready = true;
      pods.push_back(std::make_shared<const kube::Pod>(std::move(pod)));
    }
    limits_.AddBudget(
        std::make_shared<const kube::Budget>(kube::Budget{{.name = name}, kube::LabelSelector(), true, allowed}), pods);
  }

  std::mt19937 dice_;
  const Topology topology_;
  DrainLimits limits_;
  std::vector<Group> groups_;
  std::vector<std::pair<int, std::vector<kube::PodPtr>>> budgets_;
  std::map<std::pair<const Group*, unsigned>, bool> verdicts_;
};

void ExpectSafeAndComplete(RandomCluster& cluster, const WavePlan& plan, int nodes) {
  NodeSet seen = 0;
  for (const std::vector<NodeId>& wave : plan.waves) {
    NodeSet together = 0;
    for (const NodeId node : wave) together |= NodeSet{1} << node;
    EXPECT_TRUE(together != 0 && cluster.Safe(together));
    EXPECT_EQ(seen & together, 0);
    seen |= together;
  }
  for (NodeId node = 0; node < static_cast<NodeId>(nodes); ++node) {
    const bool blocked = std::ranges::count(plan.blocked, node, &Blocker::node) > 0;
    EXPECT_EQ(blocked, !cluster.Safe(NodeSet{1} << node)) << node;
    EXPECT_NE(blocked, (seen >> node & 1U) != 0) << node;
  }
  EXPECT_LE(plan.lower_bound, std::ssize(plan.waves));
}

TEST(Waves, AreSafeAndAsFewAsBruteForceFinds) {
  const auto first = static_cast<unsigned>(lab::Setting("BALLAST_SEED", 1));
  std::map<int, int> plans_by_waves;
  for (unsigned seed = first; seed < first + lab::Setting("BALLAST_SEEDS", 500) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("BALLAST_SEED={}", seed));
    const int nodes = 4 + static_cast<int>(seed % 6);
    RandomCluster cluster(seed, nodes, 1 + static_cast<int>(seed % 7));
    const WavePlan plan = cluster.Plan();
    ExpectSafeAndComplete(cluster, plan, nodes);
    const int fewest = cluster.FewestWaves();
    EXPECT_EQ(plan.waves.size(), fewest);
    EXPECT_LE(plan.lower_bound, fewest);
    ++plans_by_waves[fewest];
  }
  std::cout << "plans by their number of waves: " << testing::PrintToString(plans_by_waves) << '\n';
}

TEST(Waves, AreSafeOnClustersTooLargeForBruteForce) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    RandomCluster cluster(seed, 60, 40);
    ExpectSafeAndComplete(cluster, cluster.Plan(), 60);
  }
}

}  // namespace
}  // namespace ballast::rules
