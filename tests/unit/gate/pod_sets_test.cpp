#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/groups/workloads.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/placement.h"
#include "tests/unit/gate/objects.h"

// The objects are cut down from what each operator's source makes.
namespace ballast::gate {
namespace {

using rules::Departure;
using rules::Reason;

class PodSetTest : public testing::Test {
 protected:
  struct Owner {
    kube::Resource kind;
    std::string name;
  };
  static constexpr kube::Resource kStrimzi{"core.strimzi.io/v1beta2", "strimzipodsets", "StrimziPodSet"};
  static constexpr kube::Resource kInstances{"workloads.kubeblocks.io/v1", "instancesets", "InstanceSet"};
  static constexpr kube::Resource kKruise{"apps.kruise.io/v1beta1", "statefulsets", "StatefulSet"};

  void Add(const Owner& owner, const std::string& spec, const std::string& metadata = "") {
    cluster.Add(owner.kind, fmt::format("metadata: {{namespace: shop, name: {0}, uid: {0}, {1}}}, spec: {{{2}}}",
                                        owner.name, metadata, spec));
  }
  void AddPod(const std::string& name, const Owner& owner, const std::string& labels,
              const std::string& spec = "nodeName: a1") {
    cluster.Add(kube::kPods,
                fmt::format("metadata: {{namespace: shop, name: {0}, uid: {0}, labels: {{{1}}}, ownerReferences: "
                            "[{{apiVersion: {2}, kind: {3}, name: {4}, controller: true}}]}}, spec: {{containers: "
                            "[{{name: main}}], {5}}}, "
                            "status: {{conditions: [{{type: Ready, status: 'True'}}]}}",
                            name, labels, owner.kind.api_version, owner.kind.kind, owner.name, spec));
  }
  void AddPool(const std::string& name, int size, bool broker, bool controller) {
    const std::string labels = fmt::format(
        "strimzi.io/cluster: k, strimzi.io/kind: Kafka, strimzi.io/broker-role: '{}', strimzi.io/controller-role: '{}'",
        broker, controller);
    std::vector<std::string> pods;
    for (int i = 0; i < size; ++i) {
      pods.push_back(fmt::format("{{metadata: {{name: {}-{}, labels: {{{}}}}}}}", name, i, labels));
      AddPod(fmt::format("{}-{}", name, i), {kStrimzi, name}, labels);
    }
    Add({kStrimzi, name}, "pods: [" + Join(pods) + "]");
  }
  // With the template and the selector of an InstanceSet or of Kruise's set.
  void AddSet(const Owner& owner, const std::string& spec, const std::string& pods, const std::string& image = "db") {
    Add(owner, fmt::format("{}, selector: {{matchLabels: {{app: db}}}}, template: {{metadata: {{labels: {{app: db}}}}, "
                           "spec: {{containers: [{{image: {}}}]}}}}",
                           spec, image));
    for (const std::string& pod : Split(pods, ' ')) AddPod(pod, owner, "app: db");
  }
  void Remove(const std::string& pod) { cluster.Erase(kube::kPods, "shop", pod); }

  // Makes them first, as the controller would.
  std::vector<rules::Group> GroupsOf(const std::string& name) {
    const kube::PodPtr pod = cluster.Pod("shop", name);
    for (const auto& derived : groups::DeriveGroups(cluster, groups::WorkloadOf(cluster, *pod).value()))
      cluster.Put(kube::kReplicaGroups, std::make_shared<const api::ReplicaGroup>(derived.wanted));
    std::vector<rules::Group> found;
    for (const profiles::Facts& facts : groups::GroupsOf(cluster, pod)) found.push_back(groups::Assess(facts));
    return found;
  }
  // "NAME VOTERS" for each.
  std::string Sizes(const std::string& pod) {
    std::vector<std::string> sizes;
    for (const rules::Group& group : GroupsOf(pod)) sizes.push_back(fmt::format("{} {}", group.name, *group.Voters()));
    return Join(sizes);
  }
  std::optional<Reason> Refused(const std::string& pod, Departure departure = Departure::kDelete) {
    for (const rules::Group& group : GroupsOf(pod)) {
      if (const auto objection = rules::MayDisrupt(group, *group.FindPod(pod), departure)) return objection->reason;
    }
    return std::nullopt;
  }

  void SetUp() override { cluster.SetClass("quorum: {allowFragileDrain: false, topologyKeys: [zone]}"); }

  Objects cluster;
};

TEST_F(PodSetTest, StrimzisBrokersGoOneAtATimeAndItsControllersByMajorityAcrossPools) {
  AddPool("both", 2, true, true);
  AddPool("brokers", 3, true, false);
  AddPool("controllers", 3, false, true);
  EXPECT_EQ(Sizes("both-0"), "k-brokers 5, k-controllers 5");
  EXPECT_EQ(Refused("both-0"), std::nullopt);
  Remove("brokers-1");
  EXPECT_EQ(Sizes("brokers-0"), "k-brokers 5");
  EXPECT_EQ(Refused("both-0"), Reason::kMaxUnavailableReached);
  Remove("controllers-0");
  EXPECT_EQ(Refused("controllers-1"), std::nullopt);
  Remove("controllers-1");
  EXPECT_EQ(Refused("controllers-2"), Reason::kQuorumWouldBeLost);
}

TEST_F(PodSetTest, StrimziCanRollAPairOfBrokersAndDropThoseThatItScaledAway) {
  AddPool("brokers", 5, true, false);
  AddPool("brokers", 2, true, false);
  for (const char* pod : {"brokers-4", "brokers-3", "brokers-2"}) {
    EXPECT_EQ(Refused(pod), std::nullopt);
    Remove(pod);
  }
  EXPECT_EQ(Refused("brokers-1"), std::nullopt);
  Remove("brokers-1");
  EXPECT_EQ(Refused("brokers-0"), Reason::kQuorumWouldBeLost);
}

TEST_F(PodSetTest, AKafkaGivesItsPoolsTheirClassOrLeavesThemOut) {
  constexpr kube::Resource kKafka{"kafka.strimzi.io/v1", "kafkas", "Kafka"};
  cluster.Add(kube::kNamespaces, "metadata: {name: shop}");
  AddPool("both", 3, true, true);
  EXPECT_EQ(Sizes("both-0"), "");
  Add({kKafka, "k"}, "", "annotations: {ballast.dev/scheduling-class: plain, ballast.dev/ignore: 'true'}");
  EXPECT_EQ(Sizes("both-0"), "");
  Add({kKafka, "k"}, "", "annotations: {ballast.dev/scheduling-class: plain}");
  cluster.Add(kube::kReplicaGroups,
              "metadata: {namespace: shop, name: own}, spec: {replicas: 3, selector: {matchLabels: "
              "{strimzi.io/controller-role: 'true'}}}");
  EXPECT_EQ(groups::DeriveGroups(cluster, *groups::WorkloadOf(cluster, *cluster.Pod("shop", "both-0"))).size(), 1);
}

TEST_F(PodSetTest, AnInstanceSetsRolesSayWhetherItVotes) {
  AddSet({kInstances, "db"}, "replicas: 2, roles: [{name: primary}, {name: secondary}]", "db-0 db-1");
  EXPECT_EQ(Refused("db-0"), std::nullopt);
  const std::string roles = "roles: [{name: leader, participatesInQuorum: true}, {name: learner}]";
  AddSet({kInstances, "db"}, "replicas: 3, " + roles, "db-0 db-1");
  EXPECT_EQ(Refused("db-0"), Reason::kQuorumWouldBeLost);
  AddPod("db-2", {kInstances, "db"}, "app: db, kubeblocks.io/role: learner");
  EXPECT_EQ(Refused("db-0"), Reason::kFragile);
  EXPECT_EQ(Refused("db-2"), std::nullopt);
}

TEST_F(PodSetTest, KubeBlocksCanStopScaleInAndTakeAnInstanceOffline) {
  AddSet({kInstances, "db"}, "replicas: 3, offlineInstances: [db-1]", "db-0 db-1 db-2");
  EXPECT_EQ(Refused("db-1"), std::nullopt);
  EXPECT_EQ(Refused("db-0"), Reason::kQuorumWouldBeLost);
  AddSet({kInstances, "db"}, "replicas: 3, stop: true", "");
  EXPECT_EQ(Refused("db-0"), std::nullopt);
  Remove("db-1");
  AddSet({kInstances, "db"}, "replicas: 1, instances: [{name: big}]", "");
  EXPECT_EQ(Refused("db-2"), std::nullopt);
  AddSet({kInstances, "db"}, "replicas: 3, instances: [{name: big}]", "");
  EXPECT_EQ(Refused("db-2"), Reason::kQuorumWouldBeLost);
}

TEST_F(PodSetTest, KruisesSetSkipsReservedOrdinalsAndIsNotItsNamesake) {
  cluster.AddSet("db", 1, "app: db");
  AddSet({kKruise, "db"}, "replicas: 3, reserveOrdinals: [0, '2-3']", "db-1 db-4 db-5");
  EXPECT_EQ(Sizes("db-1"), "db 3");
  EXPECT_EQ(Sizes("db-0"), "db-statefulset 1");
  EXPECT_EQ(Refused("db-1"), std::nullopt);
  Remove("db-5");
  EXPECT_EQ(Refused("db-1"), Reason::kQuorumWouldBeLost);
}

TEST_F(PodSetTest, AProfileThatIsOnlyGuessedFromAPodSetsImageDoesNoHarm) {
  AddSet({kKruise, "db"}, "replicas: 3", "db-0 db-1 db-2", "etcd");
  GroupsOf("db-0");
  profiles::Facts facts = groups::FactsOf(cluster, cluster.Group("shop", "db"));
  facts.report = std::make_shared<const profiles::Report>(profiles::Report{.unknown = "connection refused"});
  EXPECT_EQ(facts.profile->name, "etcd");
  EXPECT_EQ(rules::Margin(groups::Assess(facts)).MayGo(), 1);
}

TEST_F(PodSetTest, RooksCanariesArePlacedAsItsMonitorsAndAMonitorReturnsToItsNode) {
  Add({{"ceph.rook.io/v1", "cephclusters", "CephCluster"}, "ceph"}, "mon: {count: 3}");
  const auto add = [&](const std::string& name, const std::string& labels, const std::string& spec) {
    AddPod(name, {kube::kReplicaSets, name}, "app: rook-ceph-mon, app.kubernetes.io/part-of: ceph, " + labels, spec);
  };
  const auto may_use_a1 = [&](const std::string& pod) {
    const rules::Group group = GroupsOf(pod).at(0);
    const auto nodes = cluster.Nodes();
    return !rules::Placement(*nodes, group, *group.FindPod(pod), cluster.VolumesIn("shop")).Check(*nodes->Find("a1"));
  };
  add("a", "mon: a", "nodeName: a1");
  add("b", "mon: b", "nodeName: b1");
  add("canary", "mon: c, mon_canary: 'true'", "");
  EXPECT_FALSE(may_use_a1("canary"));
  add("canary", "mon: c, mon_canary: 'true'", "nodeName: c1");
  EXPECT_EQ(Sizes("a"), "rook-ceph-mon 3");
  EXPECT_EQ(Refused("a"), Reason::kQuorumWouldBeLost);
  EXPECT_EQ(Refused("canary"), std::nullopt);

  add("c", "mon: c", "nodeSelector: {kubernetes.io/hostname: a1}");
  EXPECT_TRUE(may_use_a1("c"));
  add("c", "mon: c", "nodeName: a1");
  EXPECT_EQ(Refused("a"), std::nullopt);
}

}  // namespace
}  // namespace ballast::gate
