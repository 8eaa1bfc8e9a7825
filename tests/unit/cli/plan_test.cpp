#include <ctime>

#include "cli/upgrade/schedule.h"
#include "cli/wait/obstacles.h"
#include "tests/unit/cli/saved.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Planning : public Saved {
 protected:
  void AddControlPlane(const std::string& name, const std::string& role, bool ready = true) {
    Add("v1", "Node",
        fmt::format(
            "metadata: {{name: {}, labels: {{node-role.kubernetes.io/{}: ''}}}}, status: {{conditions: [{{type: "
            "Ready, status: '{}'}}]}}",
            name, role, ready ? "True" : "False"));
  }

  // A Deployment's pod, labelled app=APP.
  void AddReplica(const std::string& app, const std::string& node, const std::string& labels = {},
                  const std::string& spec = {}) {
    Add("v1", "Pod",
        fmt::format(
            "metadata: {{namespace: shop, name: {0}-{1}, labels: {{app: {0}, {2}}}, ownerReferences: "
            "[{{apiVersion: apps/v1, kind: ReplicaSet, name: {0}, controller: true}}]}}, spec: {{nodeName: {3}, "
            "{4}}}, status: {{phase: Running, conditions: [{{type: Ready, status: 'True'}}]}}",
            app, replicas_++, labels, node, spec));
  }

  std::vector<std::string> Waves(int max_nodes = 0) {
    std::vector<std::string> waves;
    for (const auto& wave : lab::Must(Planned({}, max_nodes)).waves) waves.push_back(Join(wave, " "));
    return waves;
  }

 private:
  int replicas_ = 0;
};

TEST_F(Planning, TheControlPlaneGoesFirstAndAloneThoughItsEtcdIsNoPod) {
  AddNodes("a1 a2");
  AddControlPlane("m1", "control-plane");
  AddControlPlane("m2", "etcd");
  AddControlPlane("m3", "master");
  AddReplica("web", "a1");
  EXPECT_THAT(Waves(), ElementsAre("m1", "m2", "m3", "a1 a2"));
  EXPECT_EQ(Planned()->lower_bound, 4);

  const ClusterView cluster(lab::Must(Read(yaml)));
  const rules::Topology& nodes = *cluster.Nodes();
  const rules::DrainLimits limits(nodes);
  EXPECT_THAT(ObstaclesToWave(nodes, limits, {*nodes.Find("m1")}), IsEmpty());
  EXPECT_THAT(ObstaclesToWave(nodes, limits, {*nodes.Find("m1"), *nodes.Find("m2")}), testing::SizeIs(1));

  AddControlPlane("m3", "master", false);
  EXPECT_THAT(Waves(), ElementsAre("m3", "a1 a2"));
  EXPECT_EQ(Planned()->blocked.size(), 2);
}

TEST_F(Planning, EachWaveListsWhatGoesDown) {
  AddNodes("a1 b1 c1");
  AddSet("db", "a1 b1 c1");
  AddSet("single", "b1");
  for (const std::string zone : {"a", "b", "c"}) AddSet("zk-" + zone, zone + "1", {.spec = "serviceName: zk"});
  AddReplica("wiki", "c1", "", "volumes: [{persistentVolumeClaim: {claimName: pages}}]");
  AddReplica("web", "a1");
  const DrainPlan plan = lab::Must(Planned());
  std::vector<std::string> down;
  for (std::size_t i = 0; i < plan.waves.size(); ++i) {
    for (const Outage& outage : plan.down.at(i)) down.push_back(plan.waves[i].at(0) + " " + outage.subject);
  }
  EXPECT_THAT(down, testing::UnorderedElementsAre("b1 shop/single", "c1 shop/wiki-0"));
  EXPECT_THAT(AsJson(plan), HasSubstr("\"subject\": \"shop/single\""));
}

TEST_F(Planning, LonghornsNodesGoOneAtATime) {
  AddNodes("a1 a2 b1");
  for (const std::string node : {"a1", "a2"}) {
    AddReplica("manager-" + node, node, "longhorn.io/component: instance-manager");
    AddBudget("manager-" + node, "manager-" + node, "minAvailable: 1");
  }
  EXPECT_THAT(Planned()->blocked, IsEmpty());
  EXPECT_THAT(Waves(), testing::SizeIs(2));

  AddReplica("other", "b1");
  AddBudget("other", "other", "minAvailable: 1");
  EXPECT_EQ(Planned()->blocked.at(0).node, "b1");
}

TEST_F(Planning, MorePodsThanABudgetAllowsGoOneByOneIfAnotherNodeStays) {
  AddNodes("a1");
  AddReplica("web", "a1");
  AddReplica("web", "a1");
  AddBudget("web", "web", "maxUnavailable: 1");
  EXPECT_EQ(Planned()->blocked.size(), 1);
  AddNodes("b1");
  EXPECT_THAT(Waves(), testing::UnorderedElementsAre("a1", "b1"));

  AddSet("db", "a1 a1 b1 b1 b1", {.pinned_by = "kubernetes.io/hostname"});
  AddBudget("db", "db", "maxUnavailable: 1");
  EXPECT_EQ(Planned()->blocked.at(0).reason, "BudgetWouldRefuse");
}

TEST_F(Planning, APrimaryGoesAfterItsStandbys) {
  AddNodes("a1 b1 c1");
  AddSet("db", "a1 b1 c1", {.primary = "a1"});
  EXPECT_EQ(Waves().back(), "a1");
  EXPECT_THAT(Planned({.names = {"a1", "c1"}})->waves.back(), ElementsAre("a1"));
}

TEST_F(Planning, AnUpgradeSpendsAWaveToMoveEachPrimaryOnce) {
  AddNodes("a1 a2 b1 b2 c1 c2");
  AddSet("db", "a1 b1 c1", {.primary = "a1"});
  AddSet("queue", "a2 b2 c2", {.primary = "b2"});
  AddSet("cache", "a2 b1 c2", {.primary = "c2"});
  const ClusterView cluster(lab::Must(Read(yaml)));
  const Survey survey = lab::Must(SurveyCluster(cluster, ""));
  rules::DrainLimits limits(*cluster.Nodes());
  for (const GroupView& view : survey.groups) limits.AddGroup(view.group, cluster.VolumesIn("shop"));
  const rules::WavePlan plan = ScheduleUpgrade(*cluster.Nodes(), limits, {}, {0, 1, 2, 3, 4, 5}, 0);
  EXPECT_THAT(NamesOf(*cluster.Nodes(), plan.waves.at(0)), testing::Each(testing::AnyOf("a2", "b1", "c1")));
}

TEST_F(Planning, AnUpgradeTakesNoWorkerWhileTheControlPlaneIsBlocked) {
  AddNodes("a1");
  AddControlPlane("m1", "control-plane");
  Add("v1", "Pod", "metadata: {namespace: shop, name: bare}, spec: {nodeName: m1}, status: {phase: Running}");
  const ClusterView cluster(lab::Must(Read(yaml)));
  const rules::DrainLimits limits(*cluster.Nodes());
  const rules::WavePlan plan = ScheduleUpgrade(*cluster.Nodes(), limits, cluster.All<kube::Pod>(""), {0, 1}, 0);
  EXPECT_THAT(plan.waves, IsEmpty());
  EXPECT_EQ(plan.blocked.size(), 2);
}

TEST(Remainder, LeavesOutWhatARecentUpgradeHasDoneOrMade) {
  const WallTime began = ParseTime("2027-01-01T00:00:00Z").value();
  const auto node = [&](const char* name, const char* step, WallTime created) {
    kube::Node made{{.name = name, .created = created}};
    if (step != nullptr)
      made.annotations = {{"ballast.dev/upgrade", step}, {"ballast.dev/upgrade-began", FormatTime(began)}};
    return std::make_shared<const kube::Node>(std::move(made));
  };
  const rules::Topology nodes({node("done", "done", {}), node("missed", nullptr, {}),
                               node("new", nullptr, began + 1min), node("pending", "pending", {})});
  EXPECT_THAT(RemainderOf(nodes, {0, 1, 2, 3}, began + 1h).nodes,
              ElementsAre(testing::Key("missed"), testing::Key("pending")));
  EXPECT_EQ(RemainderOf(nodes, {0, 1, 2, 3}, began + 8 * 24h).nodes.size(), 4);
}

// One member on each node, in three StatefulSets that go one at a time.
double SecondsToPlan(int size, rules::Health first) {
  std::vector<std::string> names(size);
  for (int i = 0; i < size; ++i) names[i] = fmt::format("{}{}", static_cast<char>('a' + i % 3), i);
  const rules::Topology topology = rules::MakeTopology(names);
  rules::Group group = rules::MakeGroup(size, {});
  group.one_set_at_a_time = true;
  std::map<char, kube::StatefulSetPtr> sets;
  for (const char zone : {'a', 'b', 'c'})
    sets[zone] = std::make_shared<const kube::StatefulSet>(kube::StatefulSet{{.name = {zone}}});
  std::vector<rules::NodeId> all;
  for (const kube::NodePtr& node : topology.Nodes()) {
    rules::Member member = rules::MakeMember(node->name, all.empty() ? first : rules::Health::kHealthy, node);
    kube::Pod pod = *member.pod;
    pod.owner_kind = kube::kStatefulSets.kind;
    member.pod = std::make_shared<const kube::Pod>(std::move(pod));
    member.stateful_set = sets[node->name[0]];
    member.claims = {"kubernetes.io/hostname=" + node->name};
    group.members.push_back(std::move(member));
    all.push_back(all.size());
  }
  const std::clock_t start = std::clock();
  rules::DrainLimits limits(topology);
  limits.AddGroup(group, rules::AffinityByName);
  EXPECT_EQ(rules::PlanWaves(topology, limits, all, {}).waves.size(), first == rules::Health::kHealthy ? 3 : 1);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST(Waves, TakeTimeInProportionToTheSizeOfAGroup) {
  for (const rules::Health first : {rules::Health::kHealthy, rules::Health::kNotReady}) {
    // Ten times the members would take a hundred times as long, if it were quadratic.
    const double small = SecondsToPlan(300, first);
    EXPECT_LT(SecondsToPlan(3000, first), 30 * small);
  }
}

TEST(Waiting, LastsUntilBallastsOwnRolloutIsOver) {
  api::SchedulingClass rolling;
  rolling.rollout.emplace().enabled = true;
  rules::Group group = rules::MakeGroup(1, {rules::MakeMember("db-0")});
  api::ReplicaGroup stored{{.generation = 2}};
  stored.conditions = {{"RolledOut", false, "Halted", "", {}, 2}};
  EXPECT_FALSE(UnfinishedRollout(group, stored));
  group.scheduling_class = std::make_shared<const api::SchedulingClass>(rolling);
  EXPECT_TRUE(UnfinishedRollout(group, stored));
  stored.conditions = {{"RolledOut", true, "UpToDate", "", {}, 1}};
  EXPECT_TRUE(UnfinishedRollout(group, stored));
  stored.conditions[0].observed_generation = 2;
  EXPECT_FALSE(UnfinishedRollout(group, stored));

  // The template has changed, and the extender has yet to see that.
  group.members[0].stateful_set =
      std::make_shared<const kube::StatefulSet>(kube::StatefulSet{.update_revision = "new", .on_delete = true});
  EXPECT_TRUE(UnfinishedRollout(group, stored));
}

}  // namespace
}  // namespace ballast::cli
