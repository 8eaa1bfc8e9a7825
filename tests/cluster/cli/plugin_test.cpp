#include "tests/cluster/cli/plugin_test.h"

#include <fmt/core.h>

#include "common/base/system/files.h"
#include "common/base/text.h"

namespace ballast::lab {

void PluginTest::SetUp() {
  ClusterTest::SetUp();  // NOLINT(bugprone-parent-virtual-call): tests call StartBallast when they need it
  const std::string manual = Must(ReadFile(SourcePath("docs/reference.md")));
  const std::size_t role = manual.find("apiVersion: rbac.authorization.k8s.io/v1");
  Apply(manual.substr(role, manual.find("```", role) - role));
  Apply(R"(
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubectl-ballast}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-ballast}
subjects: [{kind: User, name: tenant}])");
  kubeconfig = TheCluster().WriteKubeconfig("tenant", kApiPort, kTenantToken);
  const kube::Client tenant = Must(kube::Client::Connect({kubeconfig}, "test"));
  Await("the role to take effect", [&] { return static_cast<bool>(tenant.List({kube::kNodes}, [](JsonView) {})); });
}

void PluginTest::TearDown() {
  RemoveWebhooks(TheCluster());
  // The namespace lingers for a while, and the next test looks at all that are enabled.
  Patch(kube::kNamespaces, ns, "metadata: {labels: {ballast.dev/enabled: null}}");
  BallastTest::TearDown();
}

void PluginTest::AddPod(const std::string& name, const std::string& node, const std::string& labels,
                        const std::string& spec) const {
  Apply(PodYaml(name, {.app = "db", .labels = labels, .spec = fmt::format("nodeName: '{}', {}", node, spec)}));
  if (!node.empty()) SetReady(name, "true");
}

CommandOutput PluginTest::Plugin(const std::string& arguments) const {
  Command command{Split(arguments, ' '), {"KUBECONFIG=" + kubeconfig}};
  command.arguments.insert(command.arguments.begin(), BinaryPath("kubectl-ballast"));
  return Must(RunCommand(command, 2min));
}

JsonDocument PluginTest::PluginJson(const std::string& arguments, int exit_code) const {
  const CommandOutput ran = Plugin(arguments + " -o json");
  EXPECT_EQ(ran.exit_code, exit_code) << arguments << "\n" << ran.output << ran.errors;
  return Must(JsonDocument::Parse(ran.output));
}

std::vector<std::string> PluginTest::Reasons(const std::string& arguments) const {
  const JsonDocument report = Must(JsonDocument::Parse(Plugin(arguments + " -o json").output));
  std::vector<std::string> reasons;
  for (const JsonView finding : report["findings"].Items()) {
    const std::string_view subject = finding["subject"].Text();
    reasons.push_back(fmt::format("{} {}", subject.substr(subject.find('/') + 1), finding["reason"].Text()));
  }
  return reasons;
}

}  // namespace ballast::lab
