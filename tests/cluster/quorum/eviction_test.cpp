#include <fmt/core.h>

#include "common/base/clock.h"
#include "tests/lab/relay.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kOverride = "ballast.dev/allow-disruption-until";
constexpr const char* kDryRun = R"({"dryRun":["All"]})";

class EvictionTest : public BallastTest {
 protected:
  void Start(int replicas = 3, const std::string& class_spec = {}) {
    AddNodes({"a1", "b1", "c1", "d1", "e1", "f1"});
    Apply(ClassYaml("plain", class_spec));
    StartSet("db", {.replicas = replicas, .scheduling_class = "plain"});
  }

  void Break(const std::string& pod, int healthy, const std::string& state = "false") {
    SetReady(pod, state);
    AwaitHealthy("db", healthy);
  }

  // A refusal may come from a cache that has yet to see the last change.
  void AwaitAllowed(const std::string& pod, const std::string& options = "{}") {
    Await(pod + " to be evicted", [&] { return static_cast<bool>(Evict(pod, options)); });
  }

  // Keeps evicted pods terminating, so that the StatefulSet does not replace them.
  void Linger(int pods) {
    for (int i = 0; i < pods; ++i) Annotate(kube::kPods, fmt::format("db-{}", i), kLingerAnnotation, "true");
  }

  std::string GroupVersion() const { return Get(kube::kReplicaGroups, "db")["metadata"]["resourceVersion"].String(); }
};

TEST_F(EvictionTest, ADrainWaitsWithTheCauseAndFinishesUnaidedWhenTheMemberReturns) {
  Start();
  Break("db-1", 2);
  Service drain = StartDrain(NodeOf("db-0"), "db");
  Await("the refusal", [&] { return drain.Log().find("will retry") != std::string::npos; });
  EXPECT_THAT(drain.Log(), AllOf(HasSubstr("group " + ns + "/db would lose quorum"), HasSubstr("db-1 is not Ready"),
                                 HasSubstr(kOverride)));
  Await("the events",
        [&] { return !Events("db-0", "EvictionRefused").empty() && !Events("db", "EvictionRefused").empty(); });
  EXPECT_GE(
      extender->Metric(fmt::format(
          R"(ballast_refusals_total{{action="Eviction",enforced="true",group="db",namespace="{}",reason="QuorumWouldBeLost"}})",
          ns)),
      1);
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["status"]["disruptionsAllowed"].Int(), 0);

  SetReady("db-1", "true");
  EXPECT_EQ(drain.Wait(60s), 0) << drain.Log();
}

TEST_F(EvictionTest, TheStatusShowsMembersDomainsAndHowManyMayGo) {
  Start(5, kByZone);
  AwaitCondition("db", "Ready", "True");
  Break("db-3", 4, "crashed");
  const JsonDocument group = Get(kube::kReplicaGroups, "db");
  EXPECT_EQ(group["status"]["minHealthy"].Int(), 3);
  EXPECT_EQ(group["status"]["disruptionsAllowed"].Int(), 1);
  const JsonView member = group["status"]["members"].At(3);
  EXPECT_EQ(member["problem"].Text(), "is not running");
  EXPECT_EQ(member["domains"][kZoneLabel].Text(), NodeOf("db-3").substr(0, 1));
  EXPECT_THAT(Kubectl({"get", "rg"}), testing::ContainsRegex("db +True +4 +5 +1 +plain"));

  Patch(kube::kNamespaces, ns, "metadata: {labels: {ballast.dev/enabled: null}}");
  EXPECT_THAT(AwaitCondition("db", "Guarded", "False"), HasSubstr("kubectl label namespace " + ns));
}

TEST_F(EvictionTest, PodsOfNoGroupAndPodsThatDoNotExistAreLeftToKubernetes) {
  Start();
  Break("db-1", 2);
  Apply(PodYaml("web", {.app = "web", .spec = "nodeName: a1"}));
  EXPECT_THAT(Evict("web"), IsAllowed());
  EXPECT_TRUE(Evict("nobody").error().NotFound());
  EXPECT_TRUE(Evict("db-0", R"({"preconditions":{"uid":"an-earlier-pod"}})").error().Conflict());
}

TEST_F(EvictionTest, DryRunsOfBothKindsAreJudgedAndTakeNoHold) {
  Start();
  AwaitCondition("db", "Ready", "True");
  const std::string version = GroupVersion();
  for (const char* pod : {"db-0", "db-1", "db-2"}) {
    EXPECT_THAT(Evict(pod, kDryRun), IsAllowed());
    EXPECT_THAT(
        Status(Api().Send({.method = "POST",
                           .target = kube::PathOf(Named(kube::kPods, pod, "eviction")) + "?dryRun=All",
                           .body = fmt::format(
                               R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}})", pod)})),
        IsAllowed());
  }
  EXPECT_EQ(GroupVersion(), version);
  Break("db-1", 2);
  EXPECT_THAT(Evict("db-0", kDryRun), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(EvictionTest, ABrokenMemberMayGoUnlessTheGroupMayNeedItToRecover) {
  Start();
  Break("db-0", 2);
  EXPECT_THAT(Evict("db-0", kDryRun), IsAllowed());
  Break("db-1", 1, "crashed");
  EXPECT_THAT(Evict("db-0", kDryRun), IsRefusedFor("NeededForRecovery"));
  EXPECT_THAT(Evict("db-1", kDryRun), IsAllowed());
  Await("the event", [&] { return !Events("db", "QuorumLost").empty(); });
}

TEST_F(EvictionTest, AReadyPodOnANodeThatIsNotReadyIsNotHealthy) {
  Start();
  Patch(kube::kNodes, NodeOf("db-2"), "status: {conditions: [{type: Ready, status: Unknown}]}", "status");
  EXPECT_THAT(Evict("db-0"), IsRefusedWith("db-2 is on a node that is not Ready"));
}

TEST_F(EvictionTest, AFragileGroupIsReleasedOneAtATimeOnlyOnRequest) {
  Start(2);
  Linger(2);
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("Fragile"));
  Patch(kube::kReplicaGroups, "db", "spec: {quorum: {allowFragileDrain: true}}");
  AwaitAllowed("db-0");
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(EvictionTest, MaxUnavailableTightens) {
  Start(5, "quorum: {maxUnavailable: 1}");
  Linger(2);
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("MaxUnavailableReached"));
}

TEST_F(EvictionTest, TheOverrideWorksOnPodOrNodeUntilItsTime) {
  Start();
  Break("db-2", 2);
  const auto refused_with = [&](const std::string& text) {
    Await(text, [&] { return testing::Value(Evict("db-0"), IsRefusedWith(text)); });
  };
  Annotate(kube::kPods, "db-0", kOverride, "tomorrow");
  refused_with("the pod's \"tomorrow\" is not a time");
  Annotate(kube::kPods, "db-0", kOverride, FormatTime(WallNow() - 1min));
  refused_with("ran out at");

  Annotate(kube::kPods, "db-0", kOverride, FormatTime(WallNow() + 1h));
  AwaitAllowed("db-0");
  Annotate(kube::kNodes, NodeOf("db-1"), kOverride, FormatTime(WallNow() + 1h));
  AwaitAllowed("db-1");
  Await("the event", [&] { return !Events("db", "EvictionOverridden").empty(); });
}

TEST_F(EvictionTest, WarnModeAllowsAndSaysWhatItWouldHaveRefused) {
  Start(3, "quorum: {enforcement: Warn}");
  Break("db-1", 2);
  Service drain = StartDrain(NodeOf("db-0"), "db");
  EXPECT_EQ(drain.Wait(60s), 0);
  EXPECT_THAT(drain.Log(), HasSubstr("Ballast would refuse this eviction"));
  Await("the event", [&] { return !Events("db", "EvictionWouldBeRefused").empty(); });
}

TEST_F(EvictionTest, AGroupOfUnknownSizeIsNotDrained) {
  AddNodes({"a1"});
  Apply(GroupYaml("db"));
  for (const char* pod : {"db-0", "db-1", "db-2"}) Apply(PodYaml(pod, {.app = "db", .spec = "nodeName: a1"}));
  for (const char* pod : {"db-0", "db-1", "db-2"}) SetReady(pod, "true");
  AwaitCondition("db", "Quorate", "Unknown", "SizeUnknown");
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("SizeUnknown"));
}

TEST_F(EvictionTest, APodInTwoGroupsNeedsTheConsentOfBoth) {
  Start();
  Apply(
      "{apiVersion: ballast.dev/v1alpha1, kind: ReplicaGroup, metadata: {name: a-loose}, spec: {selector: "
      "{matchLabels: {app: db}}, minHealthy: 1}}");
  Apply(
      "{apiVersion: ballast.dev/v1alpha1, kind: ReplicaGroup, metadata: {name: z-strict}, spec: {selector: "
      "{matchLabels: {app: db}}}}");
  SetReady("db-1", "false");
  AwaitHealthy("a-loose", 2);
  AwaitHealthy("z-strict", 2);
  Await("the automatic group to give way", [&] { return !Get(kube::kReplicaGroups, "db").Root(); });
  EXPECT_THAT(Evict("db-0"), IsRefusedWith("z-strict would lose quorum"));
  EXPECT_FALSE(Get(kube::kReplicaGroups, "a-loose")["status"]["holds"]);
}

TEST_F(EvictionTest, AnOperatorsBudgetOnThePrimaryDoesNotStarveTheReplica) {
  Start();
  Apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db-primary}, "
      "spec: {minAvailable: 1, selector: {matchLabels: {statefulset.kubernetes.io/pod-name: db-0}}}}");
  Await("the budget",
        [&] { return testing::Value(Evict("db-0", kDryRun), IsRefusedWith("PodDisruptionBudget db-primary")); });
  Service primary = StartDrain(NodeOf("db-0"), "db");
  Await("the refusal", [&] { return primary.Log().find("db-primary") != std::string::npos; });
  EXPECT_THAT(Evict("db-1", kDryRun), IsAllowed());
  Service replica = StartDrain(NodeOf("db-1"), "db");
  EXPECT_EQ(replica.Wait(60s), 0) << replica.Log();

  // What an operator does once the replica has moved and taken over.
  AwaitHealthy("db", 3);
  Delete(kube::kBudgets, "db-primary");
  EXPECT_EQ(primary.Wait(60s), 0) << primary.Log();
}

TEST_F(EvictionTest, ScalingDownCountsTheVotersThatStillExist) {
  Start(5);
  Linger(5);
  Kubectl({"scale", "statefulset/db", "--replicas=3"});
  AwaitHealthy("db", 3);
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("QuorumWouldBeLost"));
  for (const char* pod : {"db-3", "db-4"}) Annotate(kube::kPods, pod, kLingerAnnotation, "");
  AwaitAllowed("db-0");
}

TEST_F(EvictionTest, ScalingUpCountsTheVotersThatAreComing) {
  Start();
  scheduler.reset();
  Kubectl({"scale", "statefulset/db", "--replicas=5"});
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("QuorumWouldBeLost"));
  scheduler = StartScheduler(TheCluster());
  AwaitAllowed("db-0");
}

TEST_F(EvictionTest, WhileTheWatchStallsReadinessFailsAndNothingIsApproved) {
  Relay network({kApiPort});
  StartExtender({.kubeconfig = TheCluster().WriteKubeconfig("relayed", network.Port())});
  Start();
  network.Stall(true);
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("StateUnknown"));
  Await("readiness to fail", [&] { return Must(Fetch(extender->MetricsUrl("/readyz"))).status == 503; });
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("StateUnknown"));
  EXPECT_GT(
      extender->Metric(fmt::format(R"(ballast_eviction_wait_seconds{{namespace="{}",group="db",pod="db-0"}})", ns)), 1);

  network.Stall(false);
  AwaitAllowed("db-0");
}

}  // namespace
}  // namespace ballast::lab
