#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/layout.h"
#include "common/rules/quorum/report.h"
#include "tests/unit/gate/objects.h"

// What a group needs when nobody asks its members: by the catalogue, its class and its own spec.
namespace ballast::gate {
namespace {

using rules::Reason;

class NeedsTest : public testing::Test {
 protected:
  // The automatic group of a StatefulSet, with these edits to its spec.
  rules::Group Automatic(const std::string& name = "db") const {
    api::ReplicaGroup group = groups::DeriveGroups(cluster, {cluster.Set("shop", name)}).at(0).wanted;
    group.spec.quorum = own;
    profiles::Facts facts = groups::FactsOf(cluster, std::make_shared<const api::ReplicaGroup>(std::move(group)));
    return profiles::AsksMembers(facts) ? groups::AssessUnasked(facts) : groups::Assess(facts);
  }
  void Clear() {
    for (const kube::Resource& kind : {kube::kPods, kube::kStatefulSets}) {
      for (const kube::ObjectPtr& object : cluster.List(kind, "shop")) cluster.Erase(kind, "shop", object->name);
    }
  }
  int MayGo(const std::string& image, int size) {
    Clear();
    cluster.SetClass(class_spec);
    cluster.AddSet("db", size, "app: db", "", image);
    return rules::Margin(Automatic()).MayGo();
  }

  // Three StatefulSets of three, each in one zone, in which pods with one index hold one shard.
  rules::Group ByIndex(const std::string& image = "db") {
    cluster.SetClass("quorum: {shardBy: apps.kubernetes.io/pod-index, topologyKeys: [zone]}");
    for (const char zone : {'a', 'b', 'c'}) {
      const std::string set = fmt::format("db-{}", zone);
      cluster.AddSet(set, 3, "app: db, set: " + set, "ballast.dev/group: db", image);
      for (int i = 0; i < 3; ++i) {
        cluster.AddPod(fmt::format("{}-{}", set, i),
                       fmt::format("app: db, set: {}, apps.kubernetes.io/pod-index: '{}'", set, i), "StatefulSet", set,
                       zone);
      }
    }
    return Automatic("db-a");
  }

  static std::optional<Reason> Refused(const rules::Group& group, const std::vector<std::string>& names,
                                       rules::Departure departure = rules::Departure::kEviction) {
    std::vector<const rules::Member*> leaving;
    leaving.reserve(names.size());
    for (const std::string& name : names)
      leaving.push_back(&*std::ranges::find(group.members, name, &rules::Member::name));
    const rules::Objection objection = rules::MayLeave(group, departure, leaving);
    return objection ? std::optional(objection->reason) : std::nullopt;
  }

  Objects cluster;
  std::string class_spec;
  api::QuorumSettings own;
};

TEST_F(NeedsTest, TheCatalogueSaysWhatAnApplicationNeeds) {
  EXPECT_EQ(MayGo("unheard-of", 5), 2);
  EXPECT_EQ(MayGo("cassandra", 9), 1);
  EXPECT_EQ(MayGo("haproxy", 3), 3);
  own.allow_fragile_drain = false;
  EXPECT_EQ(MayGo("unheard-of", 2), 0);
  EXPECT_EQ(MayGo("prometheus", 2), 1);
  EXPECT_EQ(MayGo("redis", 2), 1);
}

TEST_F(NeedsTest, CrunchysInstancesAreOneGroupWithoutTheirPostgresCluster) {
  for (const std::string set : {"db-a", "db-b", "db-c"}) {
    cluster.AddSet(set, 1,
                   "postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/data: postgres, "
                   "postgres-operator.crunchydata.com/instance: " +
                       set);
  }
  EXPECT_EQ(Automatic("db-a").members.size(), 3);
  EXPECT_EQ(rules::Margin(Automatic("db-a")).MayGo(), 1);
}

TEST_F(NeedsTest, ASidecarDoesNotLoosenItsDatabase) {
  EXPECT_EQ(MayGo("db'}, {image: 'haproxy", 3), 1);
  EXPECT_EQ(MayGo("logs'}, {image: 'cassandra", 9), 1);
}

TEST_F(NeedsTest, ANamespacesLabelReleasesAPairOnlyWhileItIsNotKnownToVote) {
  EXPECT_EQ(MayGo("unheard-of", 2), 1);
  for (const char* image : {"etcd", "zookeeper", "clickhouse-keeper"}) {
    EXPECT_EQ(MayGo(image, 2), 0) << image;
    EXPECT_EQ(Refused(Automatic(), {"db-0"}), Reason::kFragile);
  }
}

TEST_F(NeedsTest, OnlyAGroupsOwnSpecOrThePlaceOfItsCopiesLetsMoreOfAShardedStoreGo) {
  class_spec = "minHealthy: 1, quorum: {maxUnavailable: 2}";
  EXPECT_EQ(MayGo("cassandra", 9), 1);
  EXPECT_EQ(Refused(Automatic(), {"db-8"}, rules::Departure::kScaleDown), std::nullopt);
  EXPECT_EQ(Refused(Automatic(), {"db-7", "db-8"}, rules::Departure::kScaleDown), Reason::kMaxUnavailableReached);
  class_spec = "quorum: {oneDomainAtATime: zone}";
  EXPECT_EQ(MayGo("cassandra", 9), 3);
  class_spec = "";
  own.max_unavailable = 2;
  EXPECT_EQ(MayGo("cassandra", 9), 2);
  EXPECT_EQ(Refused(Automatic(), {"db-6", "db-7", "db-8"}, rules::Departure::kScaleDown),
            Reason::kMaxUnavailableReached);
}

TEST_F(NeedsTest, UnderShardByEachShardLosesOneCopyAtATime) {
  EXPECT_EQ(rules::Margin(ByIndex("cassandra")).MayGo(), 3);
  EXPECT_EQ(Refused(ByIndex(), {"db-a-0", "db-b-1", "db-c-2"}), std::nullopt);
  EXPECT_EQ(Refused(ByIndex(), {"db-a-0", "db-b-0"}), Reason::kShardWouldBeLost);
  cluster.Erase(kube::kPods, "shop", "db-a-0");
  EXPECT_EQ(Refused(Automatic("db-a"), {"db-b-0"}), Reason::kShardWouldBeLost);
  EXPECT_EQ(Refused(Automatic("db-a"), {"db-b-1"}), std::nullopt);
}

TEST_F(NeedsTest, ShardByLoosensNeitherAKnownMajorityNorMembersWithoutTheLabel) {
  EXPECT_EQ(rules::Count(ByIndex("clickhouse-keeper"))->needed, 5);
  class_spec = "quorum: {shardBy: no-such-label}";
  EXPECT_EQ(MayGo("db", 5), 1);
}

TEST_F(NeedsTest, TheCopiesOfAShardAreKeptApart) {
  ByIndex();
  const auto topology = cluster.Nodes();
  const rules::VolumeAffinities volumes = cluster.VolumesIn("shop");
  cluster.AddPod("db-c-1", "app: db, set: db-c, apps.kubernetes.io/pod-index: '1'", "StatefulSet", "db-c", 'a');
  const rules::Group group = Automatic("db-a");
  EXPECT_EQ(rules::FindCrowding(*topology, group, volumes, "zone").at(0).need.name, "shard 1");
  rules::Destinations destinations(*topology);
  EXPECT_EQ(topology->At(rules::PlanMoves(destinations, group, volumes, {"zone"}).moves.at(0).to).name, "c1");

  const rules::Member next = rules::Successor(*group.FindPod("db-c-1"));
  const rules::Placement placement(*topology, group, next, volumes);
  EXPECT_EQ(placement.Check(*topology->Find("a1")).value().reason, Reason::kDomainFull);
  EXPECT_EQ(placement.Check(*topology->Find("b1")).value().reason, Reason::kDomainFull);
  EXPECT_FALSE(placement.Check(*topology->Find("c1")));
}

TEST_F(NeedsTest, ProxiesThatASelectorMatchesDoNotStandInForVoters) {
  for (const char* owner : {"StatefulSet", "Store"}) {
    Clear();
    if (owner == std::string_view("StatefulSet")) cluster.AddSet("db", 3, "app: db");
    for (const char* name : {"db-0", "db-1", "db-2"}) cluster.AddPod(name, "app: db", owner, "db");
    for (const char* name : {"proxy-x", "proxy-y"}) cluster.AddPod(name, "app: db", "ReplicaSet", "proxy");
    cluster.AddGroup("db", "replicas: 3");
    api::ReplicaGroup stored = *cluster.Group("shop", "db");
    const auto assess = [&] {
      return groups::Assess(groups::FactsOf(cluster, std::make_shared<const api::ReplicaGroup>(stored)));
    };
    EXPECT_EQ(rules::Margin(assess()).MayGo(), 1) << owner;

    cluster.AddPod("proxy-z", "app: db", "ReplicaSet", "proxy");
    stored.status = rules::Summarise(*cluster.Nodes(), assess(), cluster.VolumesIn("shop"));
    cluster.Erase(kube::kPods, "shop", "proxy-z");
    EXPECT_EQ(rules::Margin(assess()).MayGo(), 1) << "a Deployment's pod is not missed";
    cluster.Erase(kube::kPods, "shop", "db-0");
    EXPECT_EQ(Refused(assess(), {"db-1"}), Reason::kQuorumWouldBeLost) << owner;
  }
}

TEST(StoredTrust, IsReadFromEachFormat) {
  const auto answered_as = [](const std::string& status) {
    const auto json =
        lab::Must(ParseYaml("{metadata: {generation: 1}, spec: {profile: etcd}, status: {" + status + "}}"));
    return api::ParseReplicaGroup(json.at(0).Root()).status.answered_as;
  };
  EXPECT_EQ(answered_as("answeredAs: vault"), "vault");
  EXPECT_EQ(
      answered_as("conditions: [{type: ProfileConfirmed, status: 'True', message: its members have answered as nats}]"),
      "nats");
  EXPECT_EQ(answered_as("conditions: [{type: ProfileConfirmed, status: 'False', message: it looks like etcd}]"), "");
  EXPECT_EQ(answered_as("observedGeneration: 1, healthyVoters: 3"), "etcd");
  EXPECT_EQ(answered_as("observedGeneration: 1, healthyVoters: 3, conditions: [{type: MembersExpected}]"), "");
}

}  // namespace
}  // namespace ballast::gate
