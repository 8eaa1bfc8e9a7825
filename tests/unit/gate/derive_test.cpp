#include "common/groups/derive.h"

#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/rules/quorum/disruption.h"
#include "tests/unit/gate/objects.h"

// Which groups a cluster calls for, with no cluster.
namespace ballast::gate {
namespace {

constexpr const char* kMongo =
    "app.kubernetes.io/name: mongodb, app.kubernetes.io/instance: r, app.kubernetes.io/component: ";

class DeriveTest : public testing::Test {
 protected:
  // "NAME: SET,SET", or empty for no group.
  std::string GroupFor(const std::string& set) const {
    const auto derived = groups::DeriveGroups(cluster, {cluster.Set("shop", set)});
    return derived.empty() ? "" : derived[0].wanted.name + ": " + Join(derived[0].wanted.StatefulSets(), ",");
  }
  // As the controller would.
  api::GroupPtr Make(const std::string& set, const api::QuorumSettings& edits = {}) {
    api::ReplicaGroup group = groups::DeriveGroups(cluster, {cluster.Set("shop", set)}).at(0).wanted;
    group.spec.quorum = edits;
    auto stored = std::make_shared<const api::ReplicaGroup>(std::move(group));
    cluster.Put(kube::kReplicaGroups, stored);
    return stored;
  }
  void AddMongoDb(const std::string& arbiters_annotations = {}) {
    cluster.AddSet("db", 2, kMongo + std::string("mongodb"));
    cluster.AddSet("db-arbiter", 1, kMongo + std::string("arbiter"), arbiters_annotations);
  }

  Objects cluster;
};

TEST_F(DeriveTest, AChartsNameAndInstanceAloneJoinNothing) {
  const std::string kafka =
      "app.kubernetes.io/name: kafka, app.kubernetes.io/instance: r, app.kubernetes.io/component: ";
  cluster.AddSet("broker", 3, kafka + "broker");
  cluster.AddSet("controller", 3, kafka + "controller");
  EXPECT_EQ(GroupFor("broker"), "broker: broker");
}

TEST_F(DeriveTest, AConventionJoinsOnlyWhatHasTheSameClassAndStandsForItself) {
  AddMongoDb();
  EXPECT_EQ(GroupFor("db-arbiter"), "db: db,db-arbiter");
  for (const char* annotation :
       {"ballast.dev/scheduling-class: other", "ballast.dev/ignore: ' True'", "ballast.dev/group: own"}) {
    AddMongoDb(annotation);
    EXPECT_EQ(GroupFor("db"), "db: db") << annotation;
  }
}

TEST_F(DeriveTest, AJoinTakesOverAnUneditedGroupOfItsNameAndLeavesAnEditedOne) {
  cluster.AddSet("db", 2, kMongo + std::string("mongodb"));
  const Objects alone = cluster;
  Make("db", {.max_unavailable = 1});
  AddMongoDb();
  EXPECT_EQ(GroupFor("db"), "db-statefulset: db,db-arbiter");

  cluster.Erase(kube::kReplicaGroups, "shop", "db");
  cluster.Put(kube::kReplicaGroups, std::make_shared<const api::ReplicaGroup>(
                                        groups::DeriveGroups(alone, {alone.Set("shop", "db")}).at(0).wanted));
  EXPECT_EQ(GroupFor("db"), "db: db,db-arbiter");
  EXPECT_THAT(groups::Assess(groups::GroupsOf(cluster, cluster.Pod("shop", "db-0")).at(0)).unusable.value().reason,
              rules::Reason::kGroupMissing)
      << "the stored group would still count only two";
}

TEST_F(DeriveTest, AJoinedGroupKeepsItsNameAsStatefulSetsComeAndGo) {
  for (const char* set : {"ingester-zone-a", "ingester-zone-b"})
    cluster.AddSet(set, 1, fmt::format("rollout-group: ingester, name: {}", set));
  Make("ingester-zone-a");
  cluster.AddSet("extra", 1, "rollout-group: ingester, name: extra");
  EXPECT_EQ(GroupFor("extra"), "ingester-zone: extra,ingester-zone-a,ingester-zone-b");
  for (const std::string set : {"extra", "ingester-zone-b"}) {
    cluster.Erase(kube::kStatefulSets, "shop", set);
    cluster.Erase(kube::kPods, "shop", set + "-0");
  }
  EXPECT_EQ(GroupFor("ingester-zone-a"), "ingester-zone: ingester-zone-a");
}

TEST_F(DeriveTest, AGroupNameThatNoObjectCanHaveStillJoins) {
  for (const char* set : {"db-a", "db-b"})
    cluster.AddSet(set, 1, fmt::format("app: {}", set), "ballast.dev/group: ' My DB '");
  EXPECT_EQ(GroupFor("db-b"), "db: db-a,db-b");
}

TEST_F(DeriveTest, AWrittenGroupTakesThePlaceOfAnAutomaticOne) {
  cluster.AddSet("db", 3, "app: db");
  cluster.AddGroup("mine");
  EXPECT_EQ(GroupFor("db"), "");
}

TEST_F(DeriveTest, OnlyAStatefulSetsOwnPodsAndItsOrphansAreMembers) {
  cluster.AddSet("db", 3, "app: db");
  cluster.AddSet("db-metrics", 1, "app: db");
  cluster.AddPod("proxy-x", "app: db", "ReplicaSet", "proxy");
  cluster.Add(kube::kPods, "metadata: {namespace: shop, name: db-1, uid: orphan, labels: {app: db}}");
  cluster.Add(kube::kPods, "metadata: {namespace: shop, name: db-client, uid: debug, labels: {app: db}}");
  std::vector<std::string> members;
  for (const kube::PodPtr& pod : groups::FactsOf(cluster, Make("db")).pods) members.push_back(pod->name);
  EXPECT_THAT(members, testing::ElementsAre("db-0", "db-1", "db-2"));
}

TEST_F(DeriveTest, UnderOneDomainAtATimeAVoterOfNoKnownDomainStopsEveryZone) {
  cluster.AddSet("db", 9, "app: db");
  cluster.SetClass("quorum: {oneDomainAtATime: zone}");
  const api::GroupPtr stored = Make("db");
  const auto may_go = [&] { return rules::Margin(groups::Assess(groups::FactsOf(cluster, stored))).MayGo(); };
  EXPECT_EQ(may_go(), 3);
  cluster.AddPod("db-0", "app: db", "StatefulSet", "db", 'a', false);
  EXPECT_EQ(may_go(), 2);
  cluster.Erase(kube::kPods, "shop", "db-0");
  EXPECT_EQ(may_go(), 0);
}

TEST_F(DeriveTest, AClassesMinHealthyNeverExceedsAGroupNorLowersWhatItsApplicationNeeds) {
  cluster.AddSet("db", 3, "app: db");
  cluster.AddSet("etcd", 3, "app: etcd", "", "etcd");
  const auto needed = [&](const std::string& set) {
    return rules::Count(groups::Assess(groups::FactsOf(cluster, Make(set)))).value().needed;
  };
  cluster.SetClass("minHealthy: 1");
  EXPECT_EQ(needed("db"), 1);
  EXPECT_EQ(needed("etcd"), 2);
  cluster.SetClass("minHealthy: 5");
  EXPECT_EQ(needed("db"), 3);
}

}  // namespace
}  // namespace ballast::gate
