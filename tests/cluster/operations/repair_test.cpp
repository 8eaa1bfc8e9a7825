#include "tests/cluster/operations/operation_test.h"
#include "tests/lab/etcd.h"
#include "tests/lab/provisioner.h"

// Repairs, with the real scheduler placing each new pod.
namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

constexpr const char* kLayout = "MembersPlaced";

class RepairTest : public OperationTest {
 protected:
  // Two members in zone a, and one in b.
  Uids StartCrowded(SetSpec set = {}) const {
    AddNodes({"a1", "a2", "b1"});
    SetClass(kSpreadAnyway);
    set.scheduling_class = "db";
    StartSet("db", set);
    AwaitStage(kLayout, "NoBetterNode");
    return Pods();
  }
  void AwaitSpread() const {
    AwaitStage(kLayout, "Placed");
    EXPECT_THAT(Zones("db"), ElementsAre(Pair('a', 1), Pair('b', 1), Pair('c', 1)));
  }
};

TEST_F(RepairTest, RealEtcdGoesFromTwoOneZeroToOneInEachZoneInOneMoveOnceThereIsRoom) {
  const auto etcd = std::make_shared<EtcdCluster>(EtcdCluster::PodAddresses(Kubelet(), ns, "db", 3));
  Kubelet().SetWorkload(ns, etcd);
  const Uids before = StartCrowded({.pod = {.cpu = "1", .image = "example.com/coreos/etcd:v3.4.23"}});
  EtcdWriter writer(*etcd);
  ASSERT_TRUE(writer.Writes());

  // Only its init container makes the node too full.
  Apply(
      PodYaml("filler", {.app = "filler",
                         .spec = "nodeName: c1, initContainers: [{name: big, image: none, resources: {requests: {cpu: "
                                 "1500m}}}]"}));
  AddNodes({"c1"}, "2");
  SetClass(kSpreadAnyway, kRepairAtOnce);
  AwaitStage(kLayout, "NoRoom", "cpu");
  AwaitAnotherLook(kLayout);
  EXPECT_THAT(ReplacedSince(before), IsEmpty());
  EXPECT_FALSE(Group().operations.last);

  Delete(kube::kPods, "filler");
  AwaitSpread();
  AwaitCondition("db", "DomainTolerant", "True");
  AwaitAnotherLook(kLayout);
  EXPECT_THAT(ReplacedSince(before), SizeIs(1));
  EXPECT_FALSE(Group().operations.current);
  ExpectEnded(1, "Repair");
  EXPECT_FALSE(etcd->LostQuorum());
  ASSERT_TRUE(writer.Writes());
  const EtcdWriter::Report report = writer.Finish();
  EXPECT_EQ(report.missing, 0);
  std::cout << report.acknowledged << " writes; the longest pause was " << FormatDuration(report.longest_pause) << '\n';
}

TEST_F(RepairTest, ItOnlyReportsUntilEnabledAndHeedsItsWindowThePauseAndBudgets) {
  const Uids before = StartCrowded();
  AddNodes({"c1"});
  SetClass(kSpreadAnyway, "repair: {enabled: false}");
  AwaitStage(kLayout, "ReportOnly", "c1");

  SetClass(kSpreadAnyway, "repair: {enabled: true}");
  AwaitStage(kLayout, "ObservationWindow");
  const auto since = Group().operations.movable_since;
  ASSERT_TRUE(since);
  extender->Stop(SIGKILL);
  StartExtender();
  AwaitAnotherLook(kLayout);
  EXPECT_EQ(Group().operations.movable_since, since);

  Annotate(kube::kStatefulSets, "db", "ballast.dev/pause-switchover", "true");
  AwaitStage(kLayout, "Paused");
  SetClass(kSpreadAnyway, kRepairAtOnce);
  Apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: none}, spec: {maxUnavailable: 0, selector: "
      "{matchLabels: {app: db}}}}");
  AwaitAnotherLook(kLayout);
  Annotate(kube::kStatefulSets, "db", "ballast.dev/pause-switchover", "");
  AwaitStage(kLayout, "CannotSpare", "PodDisruptionBudget none");
  EXPECT_THAT(ReplacedSince(before), IsEmpty());

  Delete(kube::kBudgets, "none");
  AwaitSpread();
  EXPECT_THAT(ReplacedSince(before), SizeIs(1));
}

TEST_F(RepairTest, AnotherPodsAntiAffinityKeepsItFromTheOnlyBetterZone) {
  const Uids before = StartCrowded();
  Apply(PodYaml("loner",
                {.app = "loner",
                 .spec = "nodeName: c2, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                         "[{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}}]}}"}));
  AddNodes({"c2", "c1"});
  SetClass(kSpreadAnyway, kRepairAtOnce);
  AwaitStage(kLayout, "NoRoom", "/loner");
  EXPECT_THAT(ReplacedSince(before), IsEmpty());
}

TEST_F(RepairTest, DataOnTheHostIsAReasonNotToMove) {
  const Uids before = StartCrowded({.pod = {.spec = "volumes: [{name: data, hostPath: {path: /data}}]"}});
  AddNodes({"c1"});
  SetClass(kSpreadAnyway, kRepairAtOnce);
  AwaitStage(kLayout, "CannotJudge", "hostPath");
  EXPECT_THAT(ReplacedSince(before), IsEmpty());
}

TEST_F(RepairTest, DataInAnEmptyDirIsAReasonNotToMove) {
  const Uids before = StartCrowded({.pod = {.spec = "volumes: [{name: data, emptyDir: {}}]"}});
  AddNodes({"c1"});
  SetClass(kSpreadAnyway, kRepairAtOnce);
  AwaitStage(kLayout, "CannotJudge", "emptyDir");
  AwaitAnotherLook(kLayout);
  EXPECT_THAT(ReplacedSince(before), IsEmpty());
}

TEST_F(RepairTest, APinnedMemberStaysAndIsReported) {
  const Provisioner provisioner(TheCluster(), "zonal", kZoneLabel);
  const Uids before = StartCrowded({.storage_class = "zonal"});
  AddNodes({"c1"});
  SetClass(kSpreadAnyway, kRepairAtOnce);
  AwaitStage(kLayout, "Pinned", "data-db-");
  EXPECT_THAT(lab::Run({BinaryPath("kubectl-ballast"), "--kubeconfig", TheCluster().Kubeconfig(), "-n", ns, "explain",
                        "db-0", "-o", "json"}),
              testing::HasSubstr(R"("reason": "Pinned")"));
  AwaitAnotherLook(kLayout);
  EXPECT_THAT(ReplacedSince(before), IsEmpty());
}

TEST_F(RepairTest, MembersFollowAClassThatNowNamesOtherNodes) {
  for (const std::string name : {"a1", "b1", "c1"}) TheCluster().AddNode({name, name.substr(0, 1), {{"pool", "old"}}});
  for (const std::string name : {"a2", "b2", "c2"}) TheCluster().AddNode({name, name.substr(0, 1), {{"pool", "new"}}});
  SetClass(kByZone, "nodeSelector: {pool: old}");
  StartSet("db", {.scheduling_class = "db"});
  SetClass(kByZone, std::string("nodeSelector: {pool: new}, ") + kRepairAtOnce);
  ExpectEnded(3, "Repair");
  AwaitSpread();
  for (const char* pod : {"db-0", "db-1", "db-2"}) EXPECT_THAT(NodeOf(pod), testing::EndsWith("2"));
}

TEST_F(RepairTest, AStandbyGoesWhereThePrimaryBelongs) {
  AddNodes({"a1", "b1", "c1"});
  SetClass(kByZone);
  StartSet("db", {.scheduling_class = "db"});
  Patch(kube::kReplicaGroups, "db",
        "spec: {primarySelector: {matchLabels: {statefulset.kubernetes.io/pod-name: db-2}}}");
  const Uids before = Pods();
  AddNodes({"d1", "e1", "f1"});
  SetClass(kByZone,
           fmt::format("{}, primary: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                       "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {}, operator: In, values: [e]}}]}}]}}}}}}",
                       kRepairAtOnce, kZoneLabel));
  ExpectEnded(1, "Repair");
  AwaitStage(kLayout, "Placed");
  EXPECT_THAT(ReplacedSince(before), ElementsAre("db-1"));
  EXPECT_EQ(NodeOf("db-1"), "e1");
}

TEST_F(RepairTest, TwoGroupsDoNotBothCountOnTheLastRoom) {
  StartCrowded({.pod = {.cpu = "1"}});
  StartSet("other", {.scheduling_class = "db", .pod = {.cpu = "1"}});
  const Uids before = Pods("app");
  AddNodes({"c1"}, "1");
  SetClass(kSpreadAnyway, kRepairAtOnce);
  ExpectEnded(1, "Repair");
  AwaitStage(kLayout, "NoRoom", "", Zones("db").contains('c') ? "other" : "db");
  EXPECT_THAT(ReplacedSince(before, "app"), SizeIs(1));
}

}  // namespace
}  // namespace ballast::lab
