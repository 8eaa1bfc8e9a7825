#include <fmt/core.h>

#include <filesystem>

#include "tests/cluster/cli/plugin_test.h"
#include "tests/lab/agent.h"
#include "tests/lab/storage_driver.h"

namespace ballast::lab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using DfCommand = PluginTest;

TEST_F(DfCommand, ReadsARealAgentThroughTheApiServer) {
  // The API server does not proxy to 127.0.0.0/8. This address exists only in the lab's network namespace.
  const std::string address = "192.0.2.1";
  lab::Run({"ip", "address", "replace", address + "/32", "dev", "lo"});
  TheCluster().AddNode({.name = "node", .address = address});
  AddNodes({"bare"});
  StorageDriver driver(Api(), TheCluster().Files());
  driver.AddClass();
  const VolumeSpec data{.ns = ns, .claim = "data", .annotations = {{"resize.topolvm.io/storage_limit", "1Gi"}}};
  driver.Provision(data);
  const std::string path = driver.Publish(data);
  Fill(path, MiB(16));
  for (const char* claim : {"idle", "elsewhere"}) driver.Bind({.ns = ns, .claim = claim});
  AddPod("db-0", "node", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]");
  AddPod("db-1", "bare", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: elsewhere}}]");
  Apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: agent, labels: {{app.kubernetes.io/name: ballast, app.kubernetes.io/component: agent}}}}
spec:
  nodeName: node
  hostNetwork: true
  containers: [{{name: agent, image: none, ports: [{{name: metrics, containerPort: {}}}]}}])",
                    kAgentPort));
  SetReady("agent", "true");
  Agent agent(TheCluster(),
              {.kubelet_root = driver.KubeletRoot(), .flags = {fmt::format("--metrics-listen=:{}", kAgentPort)}});
  agent.AwaitReady();
  Await("the figures", [&] { return agent.Metric("ballast_volume_limit_bytes", ns, "data").has_value(); });

  const JsonDocument report = PluginJson("df -A");
  EXPECT_EQ(report["claims"].Find("name", "data")["availableBytes"].Int(), std::filesystem::space(path).available);
  EXPECT_FALSE(report["claims"].Find("name", "idle")["usedBytes"]);
  const std::string table = Plugin("df -n " + ns).output;
  EXPECT_THAT(table, ContainsRegex("data +64Mi +16Mi +48Mi +25% +1% +- +1.0Gi"));
  EXPECT_THAT(table, ContainsRegex("elsewhere[ -]+no agent runs on bare\n.*idle[ -]+not mounted"));

  AddGroup("");
  EXPECT_THAT(PluginJson("explain pvc/data -n " + ns)["findings"].Find("reason", "VolumeUsage")["message"].String(),
              HasSubstr("25%"));
  Annotate(kube::kClaims, "data", "resize.topolvm.io/storage_limit", "64Mi");
  Fill(path, MiB(46));
  Await("the claim to be at its limit",
        [&] { return PluginJson("df -A")["claims"].Find("name", "data")["resizeState"].Text() == "at_limit"; });
  for (const std::string command : {"doctor", "explain db-0", "explain pvc/data"})
    EXPECT_THAT(Reasons(fmt::format("{} -n {}", command, ns)), testing::Contains(testing::EndsWith(" VolumeFull")))
        << command;
  EXPECT_THAT(Plugin("status -n " + ns).output, ContainsRegex("claim data is [0-9]+% full.*at_limit"));

  agent.Stop();
  EXPECT_THAT(Reasons("doctor -n " + ns), testing::Contains("members' volumes NotChecked"));
  const CommandOutput blind = Plugin("df -n " + ns);
  EXPECT_EQ(blind.exit_code, 1);
  EXPECT_THAT(blind.output, ContainsRegex("data[ -]+the agent on node does not answer"));
  EXPECT_THAT(blind.errors, HasSubstr("cannot read the agent on node"));
}

}  // namespace
}  // namespace ballast::lab
