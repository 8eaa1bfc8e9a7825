#include <fmt/core.h>

#include "common/base/system/files.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

class GroupsTest : public BallastTest {
 protected:
  void SetUp() override {
    BallastTest::SetUp();
    AddNodes({"a1", "b1", "c1"});
    Apply(ClassYaml("plain"));
  }

  JsonDocument Group(const std::string& name = "db") const { return Get(kube::kReplicaGroups, name); }
  void AwaitNoGroup() const {
    Await("the group to go", [&] { return !Group().Root(); });
  }
  std::string Rejection(const std::string& yaml) const {
    const Status applied = TheCluster().TryApply(yaml, ns);
    return applied ? "accepted" : applied.error().message;
  }
};

TEST_F(GroupsTest, AStatefulSetsGroupFollowsItAndGoesWithIt) {
  StartSet("db", {.scheduling_class = "plain"});
  EXPECT_EQ(Group()["metadata"]["ownerReferences"].At(0)["uid"].Text(),
            Get(kube::kStatefulSets, "db")["metadata"]["uid"].Text());

  Patch(kube::kReplicaGroups, "db", "spec: {minHealthy: 1}");
  Apply(ClassYaml("other"));
  Annotate(kube::kStatefulSets, "db", "ballast.dev/scheduling-class", "other");
  Await("the new class", [&] { return Group()["spec"]["className"].Text() == "other"; });
  EXPECT_EQ(Group()["spec"]["minHealthy"].Int(), 1);

  Delete(kube::kReplicaGroups, "db");
  AwaitHealthy("db", 3);
  Delete(kube::kStatefulSets, "db");
  AwaitNoGroup();
}

TEST_F(GroupsTest, AdoptingRunningPodsRestartsNoneAndGivingUpTheClassRemovesTheGroup) {
  Apply(StatefulSetYaml("db", {.pod = {.spec = kOurScheduler}}));
  AwaitNode("db-0");
  const std::string uid = Get(kube::kPods, "db-0")["metadata"]["uid"].String();
  EXPECT_FALSE(Group().Root());
  Annotate(kube::kStatefulSets, "db", "ballast.dev/scheduling-class", "plain");
  AwaitHealthy("db", 3);
  EXPECT_EQ(Get(kube::kPods, "db-0")["metadata"]["uid"].Text(), uid);
  Annotate(kube::kStatefulSets, "db", "ballast.dev/scheduling-class", "");
  AwaitNoGroup();
}

TEST_F(GroupsTest, AGroupOutlivesAnOrphaningDeleteAndIsAdoptedAgain) {
  StartSet("db", {.scheduling_class = "plain"});
  const std::string uid = Group()["metadata"]["uid"].String();
  Kubectl({"delete", "statefulset", "db", "--cascade=orphan"});
  AwaitCondition("db", "Quorate", "Unknown", "SizeUnknown");
  StartSet("db", {.scheduling_class = "plain"});
  Await("the new owner", [&] { return static_cast<bool>(Group()["metadata"]["ownerReferences"]); });
  EXPECT_EQ(Group()["metadata"]["uid"].Text(), uid);
}

TEST_F(GroupsTest, ANamespacesClassCoversStatefulSetsOnlyAndAllowsFragileDrains) {
  Patch(kube::kNamespaces, ns, "metadata: {labels: {ballast.dev/scheduling-class: plain}}");
  StartSet("db", {.replicas = 2, .pod = {.spec = kOurScheduler}});
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  Apply(PodYaml("web", {.app = "web"}));
  EXPECT_EQ(Get(kube::kPods, "web")["spec"]["schedulerName"].Text(), "default-scheduler");
  EXPECT_FALSE(Get(kube::kPods, "web")["metadata"]["annotations"]);
}

TEST_F(GroupsTest, AGroupWhoseNameIsTakenGetsAnother) {
  Apply(
      "{apiVersion: ballast.dev/v1alpha1, kind: ReplicaGroup, metadata: {name: db}, spec: {selector: {matchLabels: "
      "{app: other}}}}");
  AwaitGroup("db");
  Apply(StatefulSetYaml("db", {.pod = {.annotations = "ballast.dev/scheduling-class: plain"}}));
  AwaitHealthy("db-statefulset", 3);
  EXPECT_EQ(Group()["spec"]["selector"]["matchLabels"]["app"].Text(), "other");

  // Its holds and history would not survive a move to the freed name.
  Delete(kube::kReplicaGroups, "db");
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "client");
  Await("the change", [&] { return Group("db-statefulset")["spec"]["probe"]["secretName"].Text() == "client"; });
  EXPECT_FALSE(Group().Root());
}

// Each change brings a review, some of them while the new group is on its way into the cache.
TEST_F(GroupsTest, AWorkloadThatKeepsChangingGetsOneGroup) {
  constexpr int kSets = 20;
  for (int set = 0; set < kSets; ++set) {
    const std::string name = fmt::format("db{}", set);
    Apply(StatefulSetYaml(name, {.replicas = 0}));
    Annotate(kube::kStatefulSets, name, "ballast.dev/scheduling-class", "plain");
    for (int change = 0; change < 10; ++change) Annotate(kube::kStatefulSets, name, "change", std::to_string(change));
    AwaitGroup(name);
  }
  EXPECT_THAT(Kubectl({"get", "events"}),
              testing::AllOf(HasSubstr("made ReplicaGroup db0 "), testing::Not(HasSubstr("-statefulset with"))));
}

TEST_F(GroupsTest, MembersGetTheClasssFiveRulesWithTheirGroupsSelector) {
  Apply(ClassYaml("all", R"(
    nodeSelector: {lab.ballast.dev/simulated: 'true'},
    nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: DoesNotExist}]}]}},
    podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: rack, labelSelector: {}}}]},
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]},
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}],
    quorum: {nativeAntiAffinity: true})"));
  StartSet("db", {.scheduling_class = "all", .pod = {.spec = "nodeSelector: {lab.ballast.dev/simulated: 'false'}"}});

  const JsonDocument pod = Get(kube::kPods, "db-0");
  const JsonView affinity = pod["spec"]["affinity"];
  EXPECT_EQ(pod["spec"]["schedulerName"].Text(), kSchedulerName);
  EXPECT_THAT(affinity["nodeAffinity"].Dump(), HasSubstr("gpu"));
  EXPECT_THAT(affinity["podAffinity"].Dump(), HasSubstr(R"("labelSelector":{})"));
  const JsonView terms = affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  EXPECT_EQ(terms.At(0).Dump(), R"({"labelSelector":{"matchLabels":{"app":"db"}},"topologyKey":"rack"})");
  EXPECT_EQ(terms.Find("topologyKey", kHostLabel)["labelSelector"]["matchLabels"].Dump(), R"({"app":"db"})");
  EXPECT_EQ(pod["spec"]["topologySpreadConstraints"].At(0)["labelSelector"]["matchLabels"]["app"].Text(), "db");
  AwaitCondition("db", "MembersAdmitted", "True");
}

TEST_F(GroupsTest, OnlyTheDefaultSchedulersNameIsReplacedAndOnlyIfAsked) {
  const PodSpec pod{.app = "web", .annotations = "ballast.dev/scheduling-class: plain"};
  Apply(PodYaml("own", {.app = pod.app, .annotations = pod.annotations, .spec = "schedulerName: volcano"}));
  EXPECT_EQ(Get(kube::kPods, "own")["spec"]["schedulerName"].Text(), "volcano");
  StartExtender({.flags = {"--scheduler-name="}});
  Apply(PodYaml("default", pod));
  EXPECT_EQ(Get(kube::kPods, "default")["spec"]["schedulerName"].Text(), "default-scheduler");
  EXPECT_EQ(Get(kube::kPods, "default")["metadata"]["annotations"]["ballast.dev/applied-class"].Text(), "plain");
}

TEST_F(GroupsTest, CozystacksClassIsReadOnceItsCrdAppearsAndOursAddsToIt) {
  const auto real = Environment("BALLAST_OPERATOR_CRDS");
  TheCluster().InstallDefinitions(real ? *real + "/cozystack.io_schedulingclasses.yaml"
                                       : TheCluster().Files().Write("cozystack.yaml", R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: schedulingclasses.cozystack.io}
spec:
  group: cozystack.io
  scope: Cluster
  names: {plural: schedulingclasses, kind: SchedulingClass}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}})"));
  Apply(
      "{apiVersion: cozystack.io/v1alpha1, kind: SchedulingClass, metadata: {name: cozy}, spec: {nodeSelector: {disk: "
      "ssd, tier: a}, "
      "podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}}");
  const PodSpec pod{.app = "web",
                    .labels =
                        "apps.cozystack.io/application.group: g, apps.cozystack.io/application.kind: k, "
                        "apps.cozystack.io/application.name: one",
                    .annotations = "scheduler.cozystack.io/scheduling-class: cozy"};
  Apply(PodYaml("alone", pod));
  EXPECT_THAT(Get(kube::kPods, "alone")["spec"]["affinity"].Dump(),
              HasSubstr(R"("apps.cozystack.io/application.name":"one")"));

  Apply(ClassYaml("cozy", "nodeSelector: {tier: b}"));
  int attempt = 0;
  Await("both classes in one pod", [&] {
    const std::string name = fmt::format("both-{}", ++attempt);
    Apply(PodYaml(name, pod));
    return Get(kube::kPods, name)["spec"]["nodeSelector"].Dump() == R"({"disk":"ssd","tier":"b"})";
  });
  Kubectl({"delete", "crd", "schedulingclasses.cozystack.io"});
  extender->AwaitReady();
}

TEST_F(GroupsTest, TheCrdsRefuseMistakesInPlainWords) {
  const auto group = [](const std::string& spec) {
    return "{apiVersion: ballast.dev/v1alpha1, kind: ReplicaGroup, metadata: {name: bad}, spec: {" + spec + "}}";
  };
  EXPECT_THAT(Rejection(group("replicas: 3")), HasSubstr("take a selector"));
  EXPECT_THAT(Rejection(group("selector: {}")), HasSubstr("an empty selector"));
  EXPECT_THAT(Rejection(GroupYaml("bad", "profile: cnpg")), HasSubstr("take a targetName"));
  EXPECT_THAT(Rejection(GroupYaml("bad", "minHealthy: most")), HasSubstr("must be Majority"));
  EXPECT_THAT(Rejection(GroupYaml("bad", "minHealthy: 4, replicas: 3")), HasSubstr("cannot be larger than replicas"));
  EXPECT_THAT(Rejection(group("selector: {matchExpressions: [{key: a, operator: In}]}")),
              HasSubstr("In and NotIn need values"));
  EXPECT_THAT(Rejection(group("selector: {matchLabels: {app: 'db,x!=y'}}")),
              HasSubstr("spec.selector.matchLabels.app"));
  EXPECT_THAT(Rejection(ClassYaml("bad", "primary: {switchoverPolicy: {cooldown: '5'}}")),
              HasSubstr("must be a duration with its unit"));
  EXPECT_THAT(Rejection(ClassYaml("bad", "quorum: {topologyKey: [zone]}")), HasSubstr("topologyKey"));
  EXPECT_EQ(Rejection(GroupYaml("good", "minHealthy: Majority, replicas: 3")), "accepted");
}

}  // namespace
}  // namespace ballast::lab
