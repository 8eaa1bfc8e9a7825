#include "tests/cluster/operations/operation_test.h"

// Ballast's own rollouts, with the real StatefulSet controller making each new pod.
namespace ballast::lab {
namespace {

constexpr const char* kRolledOut = "RolledOut";
constexpr const char* kRolling = "rollout: {enabled: true}";

// A stand-in for an application whose version "bad" never becomes Ready.
class BadVersions : public Workload {
 public:
  bool Ready(const SimulatedPod& pod) override { return pod.labels.Get("version") != "bad"; }
};

class OwnRolloutTest : public OperationTest {
 protected:
  void SetUp() override {
    OperationTest::SetUp();
    AddNodes({"a1", "a2", "b1", "b2", "c1", "c2"});
    Kubelet().SetWorkload(ns, std::make_shared<BadVersions>());
    SetClass(kRolling);
  }
  static SetSpec OnDelete(int replicas = 3) {
    return {.replicas = replicas, .scheduling_class = "db", .spec = "updateStrategy: {type: OnDelete}"};
  }
  void Edit(const std::string& version, const std::string& set = "db") const {
    Patch(kube::kStatefulSets, set,
          fmt::format("spec: {{template: {{metadata: {{labels: {{version: {0}}}}}, spec: {{containers: [{{name: main, "
                      "image: {0}}}]}}}}}}",
                      version));
  }
  void AwaitPods(const std::string& version, int count) const {
    Await(fmt::format("{} pods to be {}", count, version),
          [&] { return std::ssize(Pods("version=" + version)) == count; });
  }
};

TEST_F(OwnRolloutTest, ABadImageStopsAfterOneMemberAndACorrectedTemplateGoesOn) {
  SetClass("rollout: {enabled: false}");
  // Five could spare a second member.
  StartSet("db", OnDelete(5));
  const Uids before = Pods();
  Edit("bad");
  AwaitStage(kRolledOut, "ReportOnly", "evict db-4");
  EXPECT_THAT(ReplacedSince(before), testing::IsEmpty());

  SetClass(kRolling);
  AwaitStage(kRolledOut, "Replacing", "db-4 is not Ready");
  // As if its time had run out.
  Patch(kube::kReplicaGroups, "db", "status: {operations: {current: {deadline: '2020-01-01T00:00:00Z'}}}", "status");
  AwaitStage(kRolledOut, "Halted", "db-4");
  AwaitAnotherLook(kRolledOut);
  EXPECT_THAT(ReplacedSince(before), testing::ElementsAre("db-4"));
  EXPECT_FALSE(Group().operations.current);

  Edit("good");
  AwaitPods("good", 5);
  AwaitStage(kRolledOut, "UpToDate");
  ExpectEnded(5, "Rollout");
}

TEST_F(OwnRolloutTest, ATemplateThatMakesNoPodHaltsItEvenWhenAnotherMemberBreaks) {
  StartSet("db", OnDelete(5));
  const Uids before = Pods();
  Patch(kube::kStatefulSets, "db", "spec: {template: {spec: {priorityClassName: missing}}}");
  AwaitStage(kRolledOut, "Replacing", "db-4 has no pod");
  Patch(kube::kReplicaGroups, "db", "status: {operations: {current: {deadline: '2020-01-01T00:00:00Z'}}}", "status");
  AwaitStage(kRolledOut, "Halted");
  Annotate(kube::kPods, "db-1", kReadyAnnotation, "crashed");
  AwaitStage(kRolledOut, "Halted", "db-1");
  AwaitAnotherLook(kRolledOut);
  EXPECT_THAT(ReplacedSince(before), testing::ElementsAre("db-4"));
}

TEST_F(OwnRolloutTest, JoinedSetsGoOneZoneAtATimeWithAZonesMembersTogether) {
  SetClass(kRolling, "quorum: {oneDomainAtATime: topology.kubernetes.io/zone}");
  for (const std::string zone : {"a", "b", "c"}) {
    SetSpec set = OnDelete(2);
    set.annotations = "ballast.dev/group: db";
    set.pod = {.labels = "part: db", .spec = fmt::format("nodeSelector: {{{}: {}}}", kZoneLabel, zone)};
    Apply(StatefulSetYaml("db-" + zone, set));
  }
  AwaitHealthy("db", 6);
  Annotate(kube::kReplicaGroups, "db", "ballast.dev/pause-switchover", "true");
  for (const char* set : {"db-a", "db-b", "db-c"}) Edit("new", set);
  AwaitStage(kRolledOut, "Paused", "1 more");
  Annotate(kube::kReplicaGroups, "db", "ballast.dev/pause-switchover", "");
  AwaitPods("new", 6);
  ExpectEnded(3, "Rollout");
  Await("an event for each step", [&] { return Events("db", "RolloutStarted").size() == 3; });
  std::vector<std::string> steps;
  for (const SeenEvent& event : Events("db", "RolloutStarted")) steps.push_back(event.message);
  EXPECT_THAT(steps, testing::UnorderedElementsAre("evicting db-a-1, db-a-0", "evicting db-b-1, db-b-0",
                                                   "evicting db-c-1, db-c-0"));
}

TEST_F(OwnRolloutTest, AStepOutlastsItsLeaderAndKeepsItsTurn) {
  const ExtenderOptions one_at_a_time{.flags = {"--max-concurrent-switchovers=1"}};
  extender->Stop();
  StartExtender(one_at_a_time);
  StartSet("db", OnDelete());
  StartSet("other", OnDelete());
  Annotate(kube::kPods, "db-2", kLingerAnnotation, "true");
  Edit("new");
  AwaitStage(kRolledOut, "Replacing", "db-2 is terminating");
  const auto step = Group().operations.current;
  ASSERT_TRUE(step);

  Extender successor(TheCluster(), {.replica = 1, .flags = one_at_a_time.flags});
  successor.AwaitReady();
  RegisterWebhooks(TheCluster(), kWebhookPort + 1);
  scheduler.reset();
  scheduler = StartScheduler(TheCluster(), {.extender_port = kExtenderPort + 1});
  extender->Stop();
  Edit("new", "other");
  AwaitStage(kRolledOut, "Queued", "", "other");
  EXPECT_EQ(Group().operations.current, step);
  EXPECT_THAT(Pods("version=new"), testing::IsEmpty());

  Annotate(kube::kPods, "db-2", kLingerAnnotation, "");
  AwaitPods("new", 6);
  for (const char* group : {"db", "other"}) AwaitStage(kRolledOut, "UpToDate", "", group);
}

TEST_F(OwnRolloutTest, WithoutTheRightToEvictItSaysHowToGrantIt) {
  const auto grant = [&](const std::string& rules) {
    Apply(
        fmt::format("{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: limited}}, "
                    "rules: [{{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch, update, patch]}}, "
                    "{{apiGroups: ['*'], resources: [leases, events, replicagroups{}], verbs: [create]}}]}}",
                    rules));
  };
  grant("");
  Kubectl({"create", "clusterrolebinding", "limited", "--clusterrole=limited", "--user=tenant"});
  extender->Stop();
  StartExtender({.kubeconfig = TheCluster().WriteKubeconfig("limited", kApiPort, kTenantToken)});
  StartSet("db", OnDelete());
  Edit("new");
  AwaitStage(kRolledOut, "BackingOff", "extender.evict.namespaces");
  Await("a refusal to leave no hold", [&] { return Group().holds.empty(); }, 30s);
  grant(", pods/eviction");
  AwaitPods("new", 3);
}

TEST_F(OwnRolloutTest, AnotherControllersSetIsLeftAlone) {
  StartSet("db", OnDelete());
  Patch(kube::kStatefulSets, "db", "metadata: {labels: {rollout-group: db}}");
  const Uids before = Pods();
  Edit("new");
  AwaitStage(kRolledOut, "NotManaged", "rollout-operator");
  EXPECT_THAT(ReplacedSince(before), testing::IsEmpty());
}

}  // namespace
}  // namespace ballast::lab
