#include <fmt/core.h>

#include <mutex>
#include <set>

#include "common/base/text.h"
#include "common/http/server.h"
#include "tests/cluster/primary/primary_test.h"
#include "tests/lab/provisioner.h"
#include "tests/lab/rolling_upgrade.h"

// The controller and the cnpg profile, against a stand-in for CloudNativePG and its instances' status port.
namespace ballast::lab {
namespace {

constexpr kube::Resource kClusters{"postgresql.cnpg.io/v1", "clusters", "Cluster"};
constexpr const char* kInStep = R"("replayLsn":"5/1000","replayLag":"00:00:00")";

class CnpgTest : public PrimaryTest {
 protected:
  void SetUp() override {
    Define(kClusters);
    PrimaryTest::SetUp();
  }

  void AddCluster(const std::string& spec = {}) const {
    Apply(
        fmt::format("{{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {{name: db, annotations: "
                    "{{ballast.dev/scheduling-class: db}}}}, spec: {{instances: 3, {}}}}}",
                    spec));
  }

  // db-1 on a1 is the primary, db-2 is on b1 and db-3 on c1.
  void StartCluster(bool tls = false) {
    Serve(tls);
    AddCluster();
    for (int i = 1; i <= 3; ++i)
      AddPod(fmt::format("db-{}", i), fmt::format("{:c}1", 'a' + i - 1),
             "cnpg.io/cluster: db, cnpg.io/podRole: instance");
    SetPrimary("db-1");
    Operate(kClusters, [this](JsonView cluster) {
      const std::string target = cluster["status"]["targetPrimary"].String();
      if (target == cluster["status"]["currentPrimary"].Text()) return;
      EXPECT_EQ(cluster["status"]["phase"].Text(), "Switchover in progress");
      EXPECT_EQ(cluster["status"]["conditions"].Find("type", "Ready")["status"].Text(), "False");
      EXPECT_TRUE(cluster["status"]["conditions"].Find("type", "ContinuousArchiving"));
      ++promotions;
      SetPrimary(target);
    });
    if (!hung) AwaitHealthy("db", 3);
  }

  void SetPrimary(const std::string& pod) const {
    const char* rest = "status: 'True', reason: Fine, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'";
    Patch(kClusters, "db",
          fmt::format("status: {{currentPrimary: {0}, targetPrimary: {0}, readyInstances: 3, phase: Cluster in healthy "
                      "state, conditions: [{{type: Ready, {1}}}, {{type: ContinuousArchiving, {1}}}]}}",
                      pod, rest),
          "status");
  }

  // One listener stands in for every instance: the lab's network has only loopback addresses.
  void Serve(bool tls) {
    const auto status = [this](const http::Request&) {
      const std::scoped_lock lock(mutex_);
      std::vector<std::string> streams;
      for (int i = 1; i <= 3; ++i)
        streams.push_back(fmt::format(R"({{"applicationName":"db-{}","state":"streaming",{}}})", i, replay_));
      return http::JsonResponse(fmt::format(R"({{"currentLsn":"5/1000","replicationInfo":[{}]}})", Join(streams)));
    };
    const CertificateFiles& files = TheCluster().ServingCertificate();
    server = Must(http::Server::Start({{"0.0.0.0", 8000},
                                       {{"/pg/status", {"GET", status}}},
                                       tls ? http::IdentityFromFiles(files.certificate, files.key) : nullptr}));
  }

  void SetReplay(const std::string& fields) {
    const std::scoped_lock lock(mutex_);
    replay_ = fields;
  }

  void KillLeader() {
    extender->Stop(SIGKILL);
    StartExtender();
  }

 private:
  std::mutex mutex_;
  std::string replay_ = kInStep;

 protected:
  std::unique_ptr<http::Server> server;
};

// The budget is the operator's, which removes it once enablePDB is false.
TEST_F(CnpgTest, TheAuditsCommandFreesAPrimarysNodeForAnAutoscalerAndBallastStillGuardsIt) {
  RegisterWebhooks(TheCluster());
  Apply(ClassYaml("db"));
  StartCluster();
  Kubectl({"label", "node", "a1", "b1", "c1", "karpenter.sh/nodepool=default"});
  Kubectl({"label", "pod", "db-1", "cnpg.io/instanceRole=primary"});
  Apply(R"({apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db-primary}, spec: {minAvailable: 1,
            selector: {matchLabels: {cnpg.io/cluster: db, cnpg.io/instanceRole: primary}}}})");
  const auto audit = [&] {
    return Must(JsonDocument::Parse(RunScript(TheCluster(), "kubectl ballast audit -o json -n " + ns, 1min).output));
  };
  const auto reasons = [&] {
    std::set<std::string> found;
    const JsonDocument report = audit();
    for (const JsonView finding : report["findings"].Items()) found.insert(finding["reason"].String());
    return found;
  };
  std::set<std::string> before;
  Await("the finding", [&] { return (before = reasons()).contains("AutoscalerBlocked"); });
  const std::string command = audit()["findings"].Find("reason", "AutoscalerBlocked")["commands"].At(0).String();
  ASSERT_EQ(RunScript(TheCluster(), command, 1min).exit_code, 0) << command;
  ASSERT_EQ(Get(kClusters, "db")["spec"]["enablePDB"].Bool(), false);
  Delete(kube::kBudgets, "db-primary");

  before.erase("AutoscalerBlocked");
  EXPECT_THAT(reasons(), testing::IsSubsetOf(before));
  EXPECT_THAT(Evict("db-1", R"({"dryRun":["All"]})"), IsAllowed());
  SetReady("db-2", "false");
  SetReady("db-3", "false");
  EXPECT_FALSE(Evict("db-1"));
}

TEST_F(CnpgTest, AfterAFailoverThePrimaryReturnsOnceAndAKilledLeaderKeepsTheWindow) {
  WantPrimaryIn("a", "enabled: true, minObservationWindow: 6s");
  StartCluster(true);
  AwaitReason("Placed", "db-1 is on a1");
  SetPrimary("db-2");
  AwaitReason("ObservationWindow", "db-2 is on b1");
  const WallTime since = Group().switchover.primary_since.value();

  hung = true;
  KillLeader();
  AwaitReason("SwitchingOver", "from db-2 to db-1");
  const api::SwitchoverStatus moving = Group().switchover;
  EXPECT_EQ(moving.primary_since, since);
  EXPECT_GE(moving.intent.value().started, since + 6s);
  hung = false;
  AwaitReason("Placed", "db-1 is on a1");
  EXPECT_EQ(promotions, 1);
  AwaitEvent("SwitchoverSucceeded");

  SetPrimary("db-3");
  AwaitReason("Cooldown");
  KillLeader();
  AwaitAnotherLook();
  AwaitReason("Cooldown");
  EXPECT_EQ(promotions, 1);
}

TEST_F(CnpgTest, AnotherReplicaFinishesTheSwitchoverOfAKilledLeaderWithoutAskingAgain) {
  WantPrimaryIn("b", kAtOnce);
  hung = true;
  StartCluster();
  Await("the request", [&] { return Get(kClusters, "db")["status"]["targetPrimary"].Text() == "db-2"; });
  const std::string version = Get(kClusters, "db")["metadata"]["resourceVersion"].String();
  const WallTime started = Group().switchover.intent.value().started;
  extender->Stop(SIGKILL);
  // As if it had died between the request and its record.
  Patch(kube::kReplicaGroups, "db", "status: {switchover: {intent: {phase: Requesting}}}", "status");
  StartExtender({.replica = 1});
  RegisterWebhooks(TheCluster(), kWebhookPort + 1);
  EXPECT_THAT(Evict("db-3"), IsRefusedFor("SwitchoverInProgress"));
  Await("the new leader", [&] { return Group().switchover.intent.value().phase == api::Intent::Phase::kRequested; });
  EXPECT_EQ(Group().switchover.intent.value().started, started);
  EXPECT_EQ(Get(kClusters, "db")["metadata"]["resourceVersion"].Text(), version);
  hung = false;
  AwaitReason("Placed", "db-2 is on b1");
  EXPECT_EQ(promotions, 1);
}

TEST_F(CnpgTest, ItOnlyReportsByDefaultAndStandsAsideWhenPausedOrBusy) {
  WantPrimaryIn("b", "");
  StartCluster();
  AwaitReason("ReportOnly", "would move it to db-2 on b1");
  AwaitEvent("SwitchoverWouldStart");
  Annotate(kClusters, "db", "ballast.dev/pause-switchover", "true");
  AwaitReason("Paused", "Cluster db");
  WantPrimaryIn("b", kAtOnce);
  Patch(kClusters, "db", "status: {phase: Upgrading cluster}", "status");
  Annotate(kClusters, "db", "ballast.dev/pause-switchover", "");
  AwaitReason("Unsettled", "Upgrading cluster");
  Annotate(kClusters, "db", "cnpg.io/fencedInstances", R"(["db-2"])");
  SetPrimary("db-1");
  AwaitReason("Unsettled", "db-2 is fenced");
  EXPECT_EQ(promotions, 0);
  Annotate(kClusters, "db", "cnpg.io/fencedInstances", "");
  AwaitReason("Placed", "db-2");
}

TEST_F(CnpgTest, NothingMovesOffACordonedNodeOrOntoOne) {
  Kubectl({"cordon", "a1", "b1"});
  WantPrimaryIn("b", kAtOnce);
  StartCluster();
  AwaitReason("NodeDraining");
  Kubectl({"uncordon", "a1"});
  AwaitReason("NoCandidate", "db-2 is on a node that is cordoned");
  EXPECT_EQ(promotions, 0);
}

TEST_F(CnpgTest, AStandbyWhoseLagIsLargeOrUnknownIsNotPromoted) {
  SetReplay(R"("replayLsn":"5/F00","replayLag":"00:15:00.123456")");
  WantPrimaryIn("b", kAtOnce);
  StartCluster();
  AwaitReason("Lagging", "db-2 is more than 10s behind");
  AwaitEvent("PrimaryMisplaced");
  server.reset();
  AwaitAnotherLook();
  AwaitReason("LagUnknown", "db-1 cannot be asked");
  SetReplay(R"("replayLsn":"4/1000","replayLag":"00:00:01")");
  Serve(false);
  AwaitAnotherLook();
  AwaitReason("Lagging", "more than 16Mi behind");
  EXPECT_EQ(promotions, 0);
  WantPrimaryIn("b", std::string(kAtOnce) + ", maxLagBytes: 5Gi");
  AwaitReason("Placed", "db-2");
}

TEST_F(CnpgTest, AMemberWhoseVolumeCannotGrowIsNotPromoted) {
  Apply(
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-2, annotations: "
      "{ballast.dev/cannot-grow: at_limit}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "
      "1Gi}}}}");
  WantPrimaryIn("b", kAtOnce);
  StartCluster();
  AwaitReason("NoCandidate", "mounts data-db-2, which is nearly full");
  EXPECT_EQ(promotions, 0);
  Annotate(kube::kClaims, "data-db-2", "ballast.dev/cannot-grow", "");
  AwaitReason("Placed", "db-2");
}

TEST_F(CnpgTest, AHungSwitchoverWithNoSafeAbortShowsAsStuckAndHoldsDrainsUntilItIsGivenUp) {
  RegisterWebhooks(TheCluster());
  WantPrimaryIn("b", std::string(kAtOnce) + ", timeout: 2s");
  hung = true;
  StartCluster();
  AwaitReason("Stuck", "no safe way to abort");
  AwaitEvent("SwitchoverStuck");
  EXPECT_EQ(Get(kClusters, "db")["status"]["targetPrimary"].Text(), "db-2");
  for (const char* pod : {"db-1", "db-2"})
    EXPECT_THAT(Evict(pod, R"({"dryRun":["All"]})"), IsRefusedFor("SwitchoverInProgress"));

  // As if it had been stuck for long.
  Patch(kube::kReplicaGroups, "db", "status: {switchover: {intent: {deadline: '2020-01-01T00:00:00Z'}}}", "status");
  ExpectSwitchovers(1, "cnpg", "TimedOut");
  EXPECT_FALSE(Group().switchover.intent);
  AwaitReason("Stuck");
  EXPECT_THAT(Evict("db-3", R"({"dryRun":["All"]})"), IsAllowed());
  hung = false;
  AwaitReason("Placed", "db-2");
}

TEST_F(CnpgTest, BeforeDrainMovesThePrimaryAndThenLetsItsPodGo) {
  RegisterWebhooks(TheCluster());
  WantPrimaryIn("a", "enabled: true");
  StartCluster();
  Kubectl({"cordon", NodeOf("db-1")});
  EXPECT_THAT(Evict("db-1", R"({"dryRun":["All"]})"), IsRefusedWith("beforeDrain"));
  EXPECT_FALSE(Group().switchover.drain);
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("beforeDrain"));
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-1")); });
  EXPECT_NE(Get(kClusters, "db")["status"]["currentPrimary"].Text(), "db-1");
  EXPECT_EQ(promotions, 1);
}

TEST_F(CnpgTest, BeforeDrainGivesWayToQuorumWhenNoStandbyIsFit) {
  RegisterWebhooks(TheCluster());
  SetReplay(R"("replayLsn":"0/0")");
  WantPrimaryIn("a", "enabled: true, timeout: 3s");
  StartCluster();
  Kubectl({"cordon", NodeOf("db-1")});
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("beforeDrain"));
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-1")); });
  EXPECT_EQ(promotions, 0);
}

// Karpenter's part is a stand-in: its NodeClaim, with the condition that it sets on a drift.
TEST_F(CnpgTest, ThePrimaryLeavesANodeThatHasDriftedWithoutAnyEviction) {
  WantPrimaryIn("a", "enabled: true");
  StartCluster();
  AwaitReason("Placed", "db-1");
  constexpr kube::Resource kNodeClaims{"karpenter.sh/v1", "nodeclaims", "NodeClaim"};
  Define(kNodeClaims);
  Apply("{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: first}, spec: {}}");
  Must(Api().Patch({kNodeClaims, ns, "first", "status"},
                   R"({"status":{"nodeName":"a1","conditions":[{"type":"Drifted","status":"True"}]}})"));
  ExpectSwitchovers(1, "cnpg", "Succeeded", "OutdatedNode");
  AwaitReason("NoCandidate", "is to be replaced");
  Delete(kNodeClaims, "first");
}

TEST_F(CnpgTest, OfTwoInstancesTheStandbyGoesUnlessCommitsWouldWaitForIt) {
  RegisterWebhooks(TheCluster());
  WantPrimaryIn("a", "");
  AddCluster();
  Patch(kClusters, "db", "spec: {instances: 2, postgresql: {synchronous: {method: any, number: 1}}}");
  AddPod("db-1", "a1", "cnpg.io/cluster: db, cnpg.io/podRole: instance");
  AddPod("db-2", "b1", "cnpg.io/cluster: db, cnpg.io/podRole: instance");
  SetPrimary("db-1");
  AwaitHealthy("db", 2);
  EXPECT_THAT(Evict("db-2"), IsRefusedFor("Fragile"));
  Patch(kClusters, "db", "spec: {minSyncReplicas: 1, maxSyncReplicas: 1, postgresql: {synchronous: null}}");
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-2")); });
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(CnpgTest, EachSetupJobCountsAsItsMemberAndTheFirstPinsItsVolumeInTheWantedZone) {
  scheduler = StartScheduler(TheCluster());
  RegisterWebhooks(TheCluster());
  const Provisioner provisioner(TheCluster(), "late", kHostLabel);
  WantPrimaryIn("c", "");
  AddCluster("postgresql: {synchronous: {method: any, number: 1}}");
  Patch(kClusters, "db", "status: {targetPrimary: db-1}", "status");
  // The standbys' Jobs come first, and every Job would rather be in the primary's zone.
  for (const char* instance : {"db-2", "db-3", "db-1"}) {
    Apply(
        fmt::format("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {}}}, spec: {{accessModes: "
                    "[ReadWriteOnce], storageClassName: late, resources: {{requests: {{storage: 1Gi}}}}}}}}",
                    instance));
    Apply(PodYaml(fmt::format("{}-job", instance),
                  {.app = "db",
                   .labels = fmt::format("cnpg.io/cluster: db, cnpg.io/instanceName: {}, cnpg.io/jobRole: "
                                         "snapshot-recovery",
                                         instance),
                   .spec = fmt::format("{}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: {}}}}}]",
                                       Prefers("c"), instance)}));
    AwaitNode(fmt::format("{}-job", instance));
  }
  EXPECT_EQ(NodeOf("db-1-job"), "c1");
  EXPECT_EQ(Zones("db").size(), 3);
  Await("the members", [&] {
    const auto members = Group().status.members;
    return members.size() == 3 && members[0].name == "db-1" && members[0].problem == "is being set up";
  });
}

TEST_F(CnpgTest, RulesThatExcludeEachOtherAreReportedAsDisjoint) {
  WantPrimaryIn("d", kAtOnce, "nodeSelector: {topology.kubernetes.io/zone: a}");
  StartCluster();
  AwaitReason("NoMatchingNode");
  AddNodes({"d1"});
  AwaitAnotherLook();
  AwaitReason("DisjointRules", "disjoint");
  WantPrimaryIn("d", kAtOnce);
  AwaitReason("NoCandidate", "no member");
}

}  // namespace
}  // namespace ballast::lab
