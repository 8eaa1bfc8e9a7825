#include <fmt/core.h>

#include "tests/cluster/cli/plugin_test.h"

namespace ballast::lab {
namespace {

using testing::Contains;
using testing::HasSubstr;
using DoctorCommand = PluginTest;

std::string Message(const JsonDocument& report, const std::string& reason) {
  const JsonView finding = report["findings"].Find("reason", reason);
  return fmt::format("{}: {}", finding["subject"].Text(), finding["message"].Text());
}

TEST_F(DoctorCommand, PassesASoundClusterAndListsWhoIsUnprotected) {
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard", ""));
  Apply(StatefulSetYaml("early", {1, "standard"}));
  const JsonDocument before = PluginJson("doctor", 3);
  EXPECT_THAT(Message(before, "GroupMissing"), HasSubstr("/early"));
  EXPECT_TRUE(before["findings"].Find("reason", "WebhookMissing"));

  Await("the early pod", [&] { return static_cast<bool>(Get(kube::kPods, "early-0").Root()); });
  Must(Api().Post(Named(kube::kPods, "early-0", "binding"),
                  R"({"metadata":{"name":"early-0"},"target":{"name":"a1"}})"));
  StartBallast();
  AwaitHealthy("early", 1);
  EXPECT_THAT(Message(PluginJson("doctor"), "MissedWebhook"), HasSubstr(": early-0"));
  Kubectl({"delete", "statefulset/early", "replicagroup/early", "--ignore-not-found"});

  Apply(StatefulSetYaml("db", {3, "standard"}));
  AwaitHealthy("db", 3);
  Await("a clean bill", [&] { return Plugin("doctor --strict").exit_code == 0; });
  EXPECT_TRUE(PluginJson("doctor")["findings"].Find("reason", "WebhookAnswers"));

  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}");
  EXPECT_THAT(Message(PluginJson("doctor --strict", 3), "ExposedToPreemption"), HasSubstr("urgent: db-0, db-1, db-2"));
  Kubectl({"delete", "priorityclass", "urgent"});

  extender->Stop(SIGKILL);
  EXPECT_THAT(PluginJson("doctor", 3)["findings"].Find("reason", "WebhookUnavailable")["fix"].String(),
              HasSubstr("kubectl delete validatingwebhookconfiguration ballast"));
}

TEST_F(DoctorCommand, FindsAnEmergencyPatchThatWasLeftInPlace) {
  StartBallast();
  AddNodes({"a1", "a2", "b1"});
  Apply(ClassYaml("standard", kByZone));
  Apply(StatefulSetYaml("db", {3, "standard"}));
  AwaitHealthy("db", 2);
  Patch(kube::kReplicaGroups, "db", "spec: {quorum: {topologyKeys: [kubernetes.io/hostname]}}");
  AwaitHealthy("db", 3);
  const JsonDocument report = PluginJson("doctor --strict", 3);
  EXPECT_THAT(Message(report, "WeakerThanClass"), HasSubstr("quorum.topologyKeys"));

  const std::string fix = report["findings"].Find("reason", "WeakerThanClass")["fix"].String();
  lab::Run({"env", "KUBECONFIG=" + TheCluster().Kubeconfig(), "sh", "-c", fix.substr(fix.find("kubectl"))});
  EXPECT_FALSE(PluginJson("doctor", 3)["findings"].Find("reason", "WeakerThanClass"));
}

TEST_F(DoctorCommand, FindsMembersThatCannotComeBack) {
  AddNodes({"a1", "b1"});
  AddGroup("");
  AddPod("db-0", "a1");
  Patch(kube::kNodes, "a1", "status: {conditions: [{type: Ready, status: Unknown}]}", "status");
  Apply(R"(
apiVersion: v1
kind: PersistentVolume
metadata: {name: lost}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /data}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [c1]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {volumeName: lost, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})");
  AddPod("db-1", "", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]");
  EXPECT_THAT(Reasons("doctor"), testing::IsSupersetOf({"db-0 Stranded", "db-1 Stranded"}));
  AddNodes({"c1"});
  EXPECT_THAT(Reasons("doctor"), testing::Not(Contains("db-1 Stranded")));
}

TEST_F(DoctorCommand, FindsPartsOfBallastThatDoNotRun) {
  AddNodes({"a1"});
  const std::string labels = "app.kubernetes.io/name: ballast, app.kubernetes.io/component: ";
  AddPod("extender", "a1", labels + "extender");
  SetReady("extender", "crashed");
  Kubectl({"label", "namespace", ns, "pod-security.kubernetes.io/enforce=baseline"});
  Apply(fmt::format(R"(
apiVersion: apps/v1
kind: DaemonSet
metadata: {{name: agent, labels: {{{0}agent}}}}
spec:
  selector: {{matchLabels: {{{0}agent}}}}
  template:
    metadata: {{labels: {{{0}agent}}}}
    spec: {{containers: [{{name: agent, image: none}}], volumes: [{{name: pods, hostPath: {{path: /pods}}}}]}})",
                    labels));
  const JsonDocument report = PluginJson("doctor --ballast-namespace " + ns, 3);
  EXPECT_EQ(report["findings"].Find("reason", "PodsNotReady")["subject"].Text(), "extender");
  EXPECT_EQ(report["findings"].Find("reason", "NoPods")["subject"].Text(), "agent");
  Kubectl({"delete", "daemonset", "agent"});

  EXPECT_FALSE(report["findings"].Find("reason", "SchedulerNotReady"));
  Apply(PodYaml("bundled",
                {.app = "ballast", .labels = labels + "extender", .spec = "nodeName: a1", .sidecar = "scheduler"}));
  SetReady("bundled", "crashed:scheduler");
  EXPECT_THAT(Message(PluginJson("doctor --ballast-namespace " + ns, 3), "SchedulerNotReady"), HasSubstr("bundled"));
}

TEST_F(DoctorCommand, FindsVolumeSettingsThatDoNotReachTheClaims) {
  Apply(StatefulSetYaml(
      "db", {.replicas = 1, .storage_class = "none", .annotations = "resize.topolvm.io/storage_limit: 9GB"}));
  Await("the claim", [&] { return static_cast<bool>(Get(kube::kClaims, "data-db-0").Root()); });
  EXPECT_THAT(Message(PluginJson("doctor -n " + ns, 3), "InvalidAnnotation"), HasSubstr("did you mean \"9Gi\""));
  Annotate(kube::kStatefulSets, "db", "resize.topolvm.io/storage_limit", "9Gi");
  EXPECT_THAT(Message(PluginJson("doctor -n " + ns, 3), "ClaimsNotUpdated"), HasSubstr("data-db-0"));
  StartBallast();
  Await("the finding to go",
        [&] { return Plugin("doctor -o json -n " + ns).output.find("ClaimsNotUpdated") == std::string::npos; });
}

// The CRD is a stand-in with no schema, and no operator runs.
TEST_F(DoctorCommand, FindsOperatorsThatAGrownClaimWouldStop) {
  constexpr kube::Resource kServers{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};
  TheCluster().InstallDefinitions(TheCluster().Files().Write("percona.yaml", R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: perconaservermongodbs.psmdb.percona.com}
spec:
  group: psmdb.percona.com
  scope: Namespaced
  names: {plural: perconaservermongodbs, kind: PerconaServerMongoDB}
  versions: [{name: v1, served: true, storage: true,
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}])"));
  Must(
      Api().Post({kServers, ns},
                 R"({"apiVersion":"psmdb.percona.com/v1","kind":"PerconaServerMongoDB","metadata":{"name":"mongo"}})"));
  const auto add_claim = [this](const char* name, const char* labels) {
    Apply(
        fmt::format("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {}, labels: {{{}}}, annotations: "
                    "{{resize.topolvm.io/storage_limit: 9Gi}}}}, spec: {{accessModes: [ReadWriteOnce], resources: "
                    "{{requests: {{storage: 1Gi}}}}}}}}",
                    name, labels));
  };
  const auto level = [this](const char* reason) {
    return PluginJson("doctor -n " + ns, 3)["findings"].Find("reason", reason)["level"].String();
  };
  add_claim("mongo",
            "app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/instance: mongo");
  EXPECT_EQ(level("NotChecked"), "warning");
  Kubectl({"create", "role", "percona", "--verb=get,list", "--resource=perconaservermongodbs"});
  Kubectl({"create", "rolebinding", "percona", "--role=percona", "--user=tenant"});
  Await("the right to read it", [&] { return level("OperatorRejectsGrowth") == "warning"; });
  Annotate(kube::kClaims, "mongo", "ballast.dev/last-resize", "2030-01-01T00:00:00Z");
  EXPECT_EQ(level("OperatorRejectsGrowth"), "problem");
  Patch(kServers, "mongo", "spec: {enableExternalVolumeAutoscaling: true}");
  EXPECT_EQ(level("OperatorRejectsGrowth"), "");
  Patch(kServers, "mongo", "spec: {storageScaling: {enableVolumeScaling: true}}");
  EXPECT_EQ(level("OperatorRejectsGrowth"), "problem");
  Patch(kServers, "mongo", "spec: {storageScaling: {enableExternalAutoscaling: true}}");
  EXPECT_EQ(level("OperatorRejectsGrowth"), "");

  add_claim("kafka", "strimzi.io/kind: Kafka, strimzi.io/cluster: events");
  EXPECT_THAT(Reasons("doctor -n " + ns), Contains("events OperatorRejectsGrowth"));
  Kubectl({"delete", "pvc", "--all", "--wait=false"});
  Kubectl({"delete", "crd", "perconaservermongodbs.psmdb.percona.com"});
}

TEST_F(DoctorCommand, ACheckThatMayNotBeMadeDoesNotPass) {
  Kubectl({"delete", "clusterrolebinding", "kubectl-ballast"});
  Await("the rights to go", [&] { return Plugin("status").exit_code == 1; });
  EXPECT_THAT(Message(PluginJson("doctor", 3), "NotChecked"), HasSubstr("cannot list resource \"pods\""));
}

}  // namespace
}  // namespace ballast::lab
