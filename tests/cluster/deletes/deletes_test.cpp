#include "common/api/names.h"
#include "tests/cluster/deletes/delete_test.h"

// What a person's own delete or scale-down meets.
namespace ballast::lab {
namespace {

using testing::HasSubstr;

TEST_F(DeleteTest, UnderWarnADeleteThatCostsQuorumGoesAheadWithAWarning) {
  StartDb({}, "deletes: Warn");
  AwaitCondition("db", "DeletesGuarded", "False", "WarnOnly");
  Break("db-1");
  const std::string uid = Uid("db-0");
  EXPECT_THAT(WarningsOf({"delete", "--wait=false", "pod", "db-0"}),
              HasSubstr("Ballast would refuse this delete: group"));
  Await("db-0 to go", [&] { return Uid("db-0") != uid; });
  EXPECT_THAT(AwaitEvent("db", "DeleteWouldBeRefused").message, HasSubstr("db-1 is not Ready"));
  EXPECT_THAT(Must(Fetch(extender->MetricsUrl())).body,
              testing::ContainsRegex("\nballast_refusals_total[^\n]*action=\"Delete\"[^\n]*enforced=\"false\""));
  EXPECT_THAT(WarningsOf({"scale", "statefulset/db", "--replicas=1"}), HasSubstr("would refuse this scale-down"));
}

TEST_F(DeleteTest, AllowSaysNothing) {
  StartDb({}, "deletes: Allow");
  Break("db-1");
  EXPECT_EQ(WarningsOf({"delete", "--wait=false", "pod", "db-0"}), "");
  EXPECT_EQ(WarningsOf({"scale", "statefulset/db", "--replicas=1"}), "");
}

TEST_F(DeleteTest, AnEmptyClassKeepsTheQuorumUntilItIsOverridden) {
  StartDb();
  AwaitCondition("db", "DeletesGuarded", "True");
  Break("db-1");
  EXPECT_THAT(TryDelete("db-0"), IsRefusedWith("db-1 is not Ready"));
  EXPECT_THAT(TryDelete("db-0", R"({"gracePeriodSeconds":0})"), IsRefusedFor("QuorumWouldBeLost"));
  AwaitEvent("db-0", "DeleteRefused");
  Annotate(kube::kPods, "db-0", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  EXPECT_THAT(WarningsOf({"delete", "--wait=false", "pod", "db-0"}), HasSubstr("Ballast is overridden"));
  AwaitEvent("db", "DeleteOverridden");
}

TEST_F(DeleteTest, ADeleteAndAnEvictionCannotEachTakeTheSpareMember) {
  StartDb({.pod = {.annotations = kLingers}});
  EXPECT_THAT(TryDelete("db-1", R"({"dryRun":["All"]})"), IsAllowed());
  ASSERT_TRUE(extender->Allows(ns, "db-0"));
  EXPECT_THAT(TryDelete("db-1"), IsRefusedWith("db-0 was just cleared"));
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(DeleteTest, DeletingEveryPodByLabelTakesOnlyTheSpareOnes) {
  StartDb({.replicas = 5, .pod = {.annotations = kLingers}});
  EXPECT_THAT(Api().Delete(Named(kube::kPods, "")), IsRefusedFor("QuorumWouldBeLost"));
  AwaitHealthy("db", 3);
}

TEST_F(DeleteTest, ABudgetHasNoSayInADelete) {
  StartDb();
  Apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, "
      "spec: {maxUnavailable: 0, selector: {matchLabels: {app: db}}}}");
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
}

TEST_F(DeleteTest, AScaleDownMustLeaveAQuorumOfTodaysVoters) {
  StartDb({.replicas = 5});
  EXPECT_THAT(TryScale(2), IsRefusedWith("db cannot be scaled to 2 now"));
  EXPECT_THAT(Api().Patch(Named(kube::kStatefulSets, "db"), R"({"spec":{"replicas":2}})"),
              IsRefusedWith("in smaller steps"));
  EXPECT_THAT(Api().Patch(Named(kube::kStatefulSets, "db"), R"({"spec":{"ordinals":{"start":3}}})"),
              IsRefusedFor("QuorumWouldBeLost"));
  SetReady("db-0", "false");
  EXPECT_THAT(TryScale(3), IsRefusedWith("db-0 is not Ready"));
  SetReady("db-0", "true");
  EXPECT_THAT(TryScale(3), IsAllowed());
  // The controller's deletes follow, and are not judged a second time.
  Await("two pods to go", [&] { return Pods() == 3; });
  EXPECT_TRUE(Events("db", "DeleteRefused").empty());
}

TEST_F(DeleteTest, TheOverrideOnTheStatefulSetLetsAScaleDownThrough) {
  StartDb();
  EXPECT_THAT(TryScale(1), IsRefusedWith("annotate the StatefulSet"));
  Annotate(kube::kStatefulSets, "db", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  Await("the scale-down", [&] { return static_cast<bool>(TryScale(1)); });
  Await("two pods to go", [&] { return Pods() == 1; });
}

TEST_F(DeleteTest, AMemberThatHasJustReturnedReleasesNoOther) {
  StartDb({.spec = "minReadySeconds: 600"});
  EXPECT_THAT(Evict("db-0"), IsRefusedWith("db-1 is within its settleTime until"));
  EXPECT_THAT(TryDelete("db-0"), IsRefusedWith("settleTime"));

  SetQuorum("settleTime: 3s");
  SetReady("db-1", "false");
  SetReady("db-1", "true");
  const WallTime returned =
      *ParseTime(Get(kube::kPods, "db-1")["status"]["conditions"].Find("type", "Ready")["lastTransitionTime"].Text());
  Await("the delete", [&] { return static_cast<bool>(TryDelete("db-0")); });
  EXPECT_GE(WallNow(), returned + 3s);
}

TEST_F(DeleteTest, ANewImageOrAResizeThatRestartsAMemberIsJudgedAsItsDelete) {
  SetQuorum("");
  Apply(GroupYaml("db", "className: guarded, replicas: 3"));
  for (const char* node : {"a1", "b1", "c1"}) {
    Apply(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: db-{0}, labels: {{app: db}}}}, spec: {{nodeName: {0}, "
        "containers: [{{name: main, image: one, resources: {{requests: {{cpu: 1m, memory: 1Mi}}}}, resizePolicy: "
        "[{{resourceName: memory, restartPolicy: RestartContainer}}]}}], "
        "initContainers: [{{name: mesh, image: one, restartPolicy: Always}}, {{name: setup, image: one}}]}}}}",
        node));
  }
  AwaitHealthy("db", 3);
  // The chart's webhooks have their own say in which updates are reviewed.
  RegisterChartWebhooks(TheCluster());
  // By this a kubelet shows that it can resize.
  Must(Api().Patch(Named(kube::kPods, "db-b1", "status"),
                   R"([{"op":"add","path":"/status/containerStatuses/0/resources","value":{"requests":{"cpu":"1m"}}}])",
                   kube::PatchType::kJson));
  const auto change = [&](const std::string& pod, const std::string& field, const char* value, const char* part = "") {
    return Api().Patch(Named(kube::kPods, pod, part),
                       fmt::format(R"([{{"op":"replace","path":"/spec/{}","value":"{}"}}])", field, value),
                       kube::PatchType::kJson);
  };
  EXPECT_THAT(change("db-a1", "containers/0/image", "two"), IsAllowed());
  EXPECT_THAT(change("db-b1", "containers/0/image", "two"), IsRefusedFor("QuorumWouldBeLost"));
  EXPECT_THAT(change("db-b1", "containers/0/resources/requests/memory", "2Mi", "resize"),
              IsRefusedFor("QuorumWouldBeLost"));
  EXPECT_THAT(change("db-b1", "containers/0/resources/requests/cpu", "2m", "resize"), IsAllowed());
  EXPECT_THAT(change("db-b1", "initContainers/0/image", "two"), IsRefusedFor("QuorumWouldBeLost"));
  EXPECT_THAT(change("db-b1", "initContainers/1/image", "two"), IsAllowed());
  RemoveWebhooks(TheCluster());
}

TEST_F(DeleteTest, TheTermsOfAClassNeverMakeAPodInvalid) {
  Apply(ClassYaml("guarded",
                  "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: "
                  "[{key: metadata.name, operator: In, values: [a1, b1, c1]}, {key: metadata.name, operator: NotIn, "
                  "values: [x, y1]}]}]}}, podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                  "[{topologyKey: kubernetes.io/hostname, matchLabelKeys: [app]}]}"));
  StartSet("db", {.scheduling_class = "guarded"});
  EXPECT_THAT((std::vector{NodeOf("db-0"), NodeOf("db-1"), NodeOf("db-2")}),
              testing::UnorderedElementsAre("a1", "b1", "c1"));
}

TEST_F(DeleteTest, DeletingAClassInUseNamesItsGroups) {
  StartDb();
  Apply(ClassYaml("unused", ""));
  EXPECT_THAT(WarningsOf({"delete", "schedulingclass", "unused"}), testing::Not(HasSubstr("in use")));
  EXPECT_THAT(WarningsOf({"delete", "schedulingclass", "guarded"}),
              testing::AllOf(HasSubstr("is in use"), HasSubstr(ns + "/db")));
}

TEST_F(DeleteTest, UnderWarnAHungOrDeadBallastBlocksNoDelete) {
  StartDb({.pod = {.annotations = kLingers}}, "deletes: Warn");
  RegisterChartWebhooks(TheCluster());
  extender->Signal(SIGSTOP);
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
  extender->Stop(SIGKILL);
  EXPECT_THAT(TryDelete("db-2"), IsAllowed());
  EXPECT_THAT(TryScale(1), IsAllowed());
}

}  // namespace
}  // namespace ballast::lab
