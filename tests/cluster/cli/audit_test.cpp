#include <fmt/core.h>

#include "common/base/system/files.h"
#include "common/base/text.h"
#include "tests/cluster/cli/plugin_test.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/rolling_upgrade.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;
using testing::Not;

// It begins with the stock scheduler, and no Ballast.
class Unadopted : public PluginTest {
 protected:
  void SetUp() override {
    PluginTest::SetUp();
    Kubectl({"label", "namespace", ns, "ballast.dev/enabled-"});
    stock.emplace(StartScheduler(TheCluster(), {.name = "default-scheduler", .extender_port = 0}));
  }

  // One member on each of the nodes that there are now.
  void AddSet(const std::string& name, const std::string& storage_class = {}) const {
    const std::string apart = fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
        "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
        kHostLabel, name);
    Apply(
        StatefulSetYaml(name, {.storage_class = storage_class, .pod = {.spec = apart, .image = "clickhouse-keeper"}}));
    Await(name, [&] { return Get(kube::kStatefulSets, name)["status"]["readyReplicas"].Int() == 3; });
  }

  static void Shell(const std::string& script) {
    const CommandOutput ran = RunScript(TheCluster(), script, 3min);
    ASSERT_EQ(ran.exit_code, 0) << script << ran.output << ran.errors;
  }

  std::optional<Service> stock;
};

TEST_F(Unadopted, AuditFindsTheRiskAndItsCommandsDoNoHarm) {
  const Provisioner zonal(TheCluster(), "zonal", kZoneLabel);
  AddNodes({"a1", "a2", "b1"});
  AddSet("cache");
  AddSet("db", "zonal");
  AddNodes({"b2", "c1"});
  const JsonDocument report = PluginJson("audit", 3);
  std::string script;
  for (const JsonView finding : report["findings"].Items()) {
    const JsonView move = finding["moves"].At(0);
    script += Join(finding["commands"].Strings(), "\n") + "\n";
    if (!move) continue;
    EXPECT_EQ(move["to"].Text(), "c1");
    EXPECT_EQ(static_cast<bool>(move["warning"]), finding["subject"].Text() == ns + "/db");
  }

  // The same from files, with no cluster.
  const std::string kinds = "nodes,namespaces,pods,statefulsets,pdb,pvc,pv,storageclasses";
  for (const std::string format : {"json", "yaml"}) {
    const std::string file = TheCluster().Files().Write("dump." + format, Kubectl({"get", kinds, "-A", "-o", format}));
    const JsonDocument saved = PluginJson("audit --kubeconfig /nonexistent -f " + file, 3);
    for (const std::size_t i : {0, 1}) EXPECT_EQ(saved["findings"].At(i).Dump(), report["findings"].At(i).Dump());
    EXPECT_EQ(saved["findings"].Find("reason", "KindMissing")["subject"].Text(), "PodDisruptionBudget");
    EXPECT_EQ(RunScript(TheCluster(), "kubectl ballast plan -o json -f - <" + file, 1min).output,
              Plugin("plan -o json -f " + file).output);
  }
  EXPECT_THAT(Plugin("audit -o html").output, HasSubstr("<b>4</b>problems"));

  Shell(script);
  Await("only the findings that have no command to be left", [&] {
    const JsonDocument after = PluginJson("audit", 3);
    return std::ranges::all_of(after["findings"].Items(),
                               [](JsonView finding) { return finding["reason"].Text() == "DomainTooImportant"; });
  });
  EXPECT_EQ(Kubectl({"get", "pvc", "-o", "jsonpath={.items[*].metadata.deletionTimestamp}"}), "");
  EXPECT_EQ(Kubectl({"get", "nodes", "-o", "jsonpath={.items[*].spec.taints}"}), "");
}

TEST_F(Unadopted, AuditNeedsNoDefinitionsAndNamesWhatItMayNotRead) {
  AddNodes({"a1", "a2", "b1"});
  AddSet("db");
  Kubectl({"delete", "crd", "replicagroups.ballast.dev", "schedulingclasses.ballast.dev"});
  Apply(R"({apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kubectl-ballast},
            rules: [{apiGroups: ["", apps], resources: [nodes, pods, statefulsets], verbs: [list]}]})");
  Await("the rights to shrink",
        [&] { return Plugin("audit").output.find("poddisruptionbudgets") != std::string::npos; });
  const JsonDocument report = PluginJson("audit", 3);
  EXPECT_EQ(report["findings"].At(0)["subject"].Text(), ns + "/db");
  EXPECT_THAT(report["findings"].Find("reason", "KindMissing")["message"].String(), HasSubstr("forbidden"));
  EXPECT_EQ(PluginJson("plan")["waves"].Items().size(), 3);
  EXPECT_EQ(Plugin("wait a1").exit_code, 1);
  TheCluster().InstallDefinitions(SourcePath("deploy/chart/crds"));
}

TEST_F(Unadopted, TheAdoptionScriptCoversWhatAuditListsAsUncovered) {
  AddNodes({"a1", "b1", "c1"});
  AddSet("db");
  EXPECT_FALSE(PluginJson("audit", 3)["findings"].Find("reason", "NotCovered"));
  stock.reset();
  StartBallast();
  EXPECT_EQ(PluginJson("audit", 3)["findings"].Find("reason", "NotCovered")["subject"].Text(), ns + "/db");
  Shell(Plugin("audit --adopt").output);
  AwaitCondition("db", "Guarded", "False", "WarnOnly");
  const JsonDocument report = PluginJson("audit", 3);
  EXPECT_FALSE(report["findings"].Find("reason", "NotCovered"));
  EXPECT_TRUE(report["findings"].Find("reason", "WarnOnly"));
}

TEST_F(Unadopted, DrainCheckJudgesWorkloadsThatNameNoClass) {
  const Provisioner local(TheCluster(), "local", kHostLabel);
  AddNodes({"a1", "a2", "b1"});
  AddSet("db", "local");
  const JsonDocument zone = PluginJson("drain-check --zone a", 3);
  EXPECT_EQ(zone["evictions"].At(1)["verdict"].Text(), "unsafe");
  EXPECT_EQ(zone["evictions"].At(1)["reason"].Text(), "QuorumWouldBeLost");

  AddNodes({"b2"});
  EXPECT_EQ(PluginJson("drain-check b1")["evictions"].At(0)["waitsFor"].Text(), "b1");
  EXPECT_THAT(Plugin("drain-check b1").output,
              testing::AllOf(HasSubstr("can use its volumes (data-db-"), HasSubstr("1 member cannot come back"),
                             Not(HasSubstr("Nothing stands"))));

  for (const std::string command : {"drain-check a1", "audit", "plan", "wait", "doctor"}) {
    const CommandOutput mistyped = Plugin(command + " -n shpo");
    EXPECT_EQ(mistyped.exit_code, 1) << command;
    EXPECT_THAT(mistyped.errors, HasSubstr("there is no namespace shpo")) << command;
  }
}

TEST_F(Unadopted, WaitReturnsOnceTheWaveIsSafe) {
  AddNodes({"a1", "b1", "c1"});
  AddSet("db");
  EXPECT_EQ(Plugin("wait a1 --timeout 0s").exit_code, 0);
  EXPECT_EQ(Plugin("wait a1 b1 --timeout 0s").exit_code, 3);
  SetReady("db-1", "false");
  const std::string healthy = NodeOf("db-0");
  EXPECT_THAT(PluginJson("wait --timeout 0s", 3)["obstacles"].At(0).String(), HasSubstr("db-1 is not Ready"));
  EXPECT_EQ(PluginJson("plan", 3)["blocked"].Items().size(), 2);

  Service waiting({{BinaryPath("kubectl-ballast"), "wait", healthy, "--kubeconfig", kubeconfig}},
                  TheCluster().Files().Write("wait.log", ""));
  Await("it to say why it waits", [&] { return waiting.Log().find("db-1 is not Ready") != std::string::npos; });
  EXPECT_TRUE(waiting.Running());
  SetReady("db-1", "true");
  EXPECT_EQ(waiting.Wait(1min), 0);
}

using SlowRead = PluginTest;

TEST_F(SlowRead, ShowsProgressOnATerminalOnly) {
  AddNodes({"a1"});
  ApiProxy proxy(TheCluster());
  proxy.Delay(700ms);
  const std::string slow = "audit --kubeconfig " + proxy.Kubeconfig();
  const std::string shown =
      lab::Run({"env", "TERM=xterm", "socat", "-u",
                fmt::format("SYSTEM:{} {},pty,stderr", BinaryPath("kubectl-ballast"), slow), "STDOUT"});
  EXPECT_THAT(shown, testing::ContainsRegex("Reading [a-z]+: [0-9]+ objects so far\r\x1b.K"));
  EXPECT_EQ(Plugin(slow).errors, "");
}

}  // namespace
}  // namespace ballast::lab
