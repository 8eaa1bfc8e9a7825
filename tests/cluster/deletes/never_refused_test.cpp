#include "tests/cluster/deletes/delete_test.h"

// The deletes that go ahead whatever they cost, each made by the real controller.
namespace ballast::lab {
namespace {

using testing::HasSubstr;

// A group that can spare no member, and refuses an ordinary delete.
class NeverRefusedTest : public DeleteTest {
 protected:
  void StartDegraded(const SetSpec& set = {}) {
    StartDb(set);
    Degrade("db-0", "db-1");
  }
  void Degrade(const std::string& healthy, const std::string& broken) {
    Break(broken);
    ASSERT_THAT(TryDelete(healthy, R"({"dryRun":["All"]})"), IsRefusedFor("QuorumWouldBeLost"));
  }
  void AwaitReplaced(const std::string& pod, const std::string& uid) const {
    Await(pod + " to go", [&] { return Uid(pod) != uid; }, 2min);
  }

  void TearDown() override {
    // A controller that was refused and then got through would pass the test's own check.
    EXPECT_THAT(extender->Log(), testing::Not(HasSubstr(R"("action":"Delete")")));
    DeleteTest::TearDown();
  }
};

TEST_F(NeverRefusedTest, AnUnhealthyMemberEvenWithoutQuorum) {
  StartDegraded();
  SetReady("db-2", "false");
  EXPECT_THAT(Evict("db-2"), IsRefusedFor("NeededForRecovery"));
  EXPECT_THAT(TryDelete("db-2"), IsAllowed());
}

TEST_F(NeverRefusedTest, APodThatIsFinishedOrHasNoNode) {
  SetQuorum("");
  Apply(GroupYaml("db", "className: guarded, replicas: 3"));
  Apply(PodYaml("db-0", {.app = "db", .spec = "nodeName: a1"}));
  Apply(PodYaml("db-1", {.app = "db", .spec = "nodeName: b1"}));
  Apply(PodYaml("db-2", {.app = "db", .spec = "nodeSelector: {no: node}"}));
  AwaitHealthy("db", 2);
  Patch(kube::kPods, "db-1", "status: {phase: Failed}", "status");
  EXPECT_THAT(TryDelete("db-0", R"({"dryRun":["All"]})"), IsRefusedFor("QuorumWouldBeLost"));
  EXPECT_THAT(TryDelete("db-1"), IsAllowed());
  EXPECT_THAT(TryDelete("db-2"), IsAllowed());
}

TEST_F(NeverRefusedTest, AKubelet) {
  StartDegraded();
  EXPECT_EQ(WarningsOf({"delete", "--wait=false", "pod", "db-0", "--as=system:node:a1", "--as-group=system:masters"}),
            "");
}

TEST_F(NeverRefusedTest, APreemptingScheduler) {
  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}");
  const Service stock = StartScheduler(TheCluster(), {.name = "stock", .extender_port = 0});
  StartDegraded({.pod = {.cpu = "40"}});
  const std::string spec = fmt::format("priorityClassName: high, schedulerName: stock, nodeSelector: {{{}: {}}}",
                                       kHostLabel, NodeOf("db-0"));
  Apply(PodYaml("urgent", {.app = "urgent", .spec = spec, .cpu = "40"}));
  AwaitNode("urgent");
}

TEST_F(NeverRefusedTest, TheGarbageCollectorOfPodsWhoseNodeIsGone) {
  StartDegraded();
  const std::string uid = Uid("db-0");
  Delete(kube::kNodes, NodeOf("db-0"));
  AwaitReplaced("db-0", uid);
}

TEST_F(NeverRefusedTest, HelmUninstall) {
  SetQuorum("");
  const Folder chart;
  chart.Write("Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
  chart.Write("templates/db.yaml",
              "kind: List\napiVersion: v1\nitems: [" + StatefulSetYaml("db", {.scheduling_class = "guarded"}) + "]");
  const std::string kubeconfig = "--kubeconfig=" + TheCluster().Kubeconfig();
  lab::Run({"helm", kubeconfig, "--namespace=" + ns, "install", "db", chart.Path("")});
  AwaitHealthy("db", 3);
  Degrade("db-0", "db-1");
  SetReady("db-2", "false");
  lab::Run({"helm", kubeconfig, "--namespace=" + ns, "uninstall", "db", "--wait", "--cascade=foreground"});
  AwaitNoPods();
}

// Controllers have their own names only with --use-service-account-credentials.
class ByAnyNameTest : public NeverRefusedTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (std::exchange(own_names, GetParam()) != GetParam())
      TheCluster().StartControllers({fmt::format("--use-service-account-credentials={}", GetParam())});
    NeverRefusedTest::SetUp();
  }
  static void TearDownTestSuite() {
    if (std::exchange(own_names, false)) TheCluster().StartControllers({});
  }

  // A written group, since nothing else makes a Deployment's pods members.
  void StartDegradedDeployment() {
    SetQuorum("");
    Apply(GroupYaml("db", "className: guarded, replicas: 3"));
    Apply(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: db}, spec: {replicas: 3, selector: {matchLabels: "
        "{app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: none}]}}}}");
    AwaitHealthy("db", 3);
    const JsonDocument group = Get(kube::kReplicaGroups, "db");
    Degrade(group["status"]["members"].At(0)["name"].String(), group["status"]["members"].At(1)["name"].String());
  }

 private:
  static inline bool own_names = false;
};

TEST_P(ByAnyNameTest, TheGarbageCollector) {
  StartDegraded();
  Delete(kube::kStatefulSets, "db");
  AwaitNoPods();
}

TEST_P(ByAnyNameTest, TheGarbageCollectorOfADeployment) {
  StartDegradedDeployment();
  Kubectl({"delete", "deployment", "db"});
  AwaitNoPods();
}

TEST_P(ByAnyNameTest, TheNamespaceControllerWithoutQuorum) {
  StartDegraded();
  SetReady("db-2", "false");
  Delete(kube::kNamespaces, ns);
  AwaitNoPods();
}

TEST_P(ByAnyNameTest, TheTaintController) {
  StartDegraded();
  const std::string uid = Uid("db-0");
  Kubectl({"taint", "node", NodeOf("db-0"), "example.com/broken:NoExecute"});
  AwaitReplaced("db-0", uid);
}

TEST_P(ByAnyNameTest, AStatefulSetScaledToZero) {
  StartDegraded();
  EXPECT_THAT(WarningsOf({"scale", "statefulset/db", "--replicas=0"}), HasSubstr("a deliberate stop"));
  AwaitNoPods();
}

TEST_P(ByAnyNameTest, ADeploymentScaledToZero) {
  StartDegradedDeployment();
  Kubectl({"scale", "deployment/db", "--replicas=0"});
  AwaitNoPods();
}

// One suite for each, so that the controller manager restarts twice and not for every test.
INSTANTIATE_TEST_SUITE_P(OneName, ByAnyNameTest, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(OwnNames, ByAnyNameTest, testing::Values(true));

}  // namespace
}  // namespace ballast::lab
