#include "common/base/text.h"
#include "tests/cluster/cli/plugin_test.h"

namespace ballast::lab {
namespace {

using ProbeAccess = PluginTest;

// As OpenSearch's own chart, with the password in the template. Its pods run nothing.
TEST_F(ProbeAccess, DoctorsCommandGivesTheExtenderTheLoginAndNoOtherSecret) {
  StartBallast();
  AddNodes({"a1"});
  Apply(ClassYaml("plain"));
  Apply(
      R"({apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, annotations: {ballast.dev/scheduling-class: plain}},
            spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [
              {name: main, image: opensearch, env: [{name: OPENSEARCH_INITIAL_ADMIN_PASSWORD, value: "o'pen $esame"}]}]}}}})");
  AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness");
  const auto commands = [&] {
    const JsonDocument report = Must(JsonDocument::Parse(Plugin("doctor -o json -n " + ns).output));
    return report["findings"].Find("reason", "GoingByReadiness")["commands"].Strings();
  };
  const CommandOutput ran =
      Must(RunCommand({{"sh", "-c", commands().at(0)}, {"KUBECONFIG=" + TheCluster().Kubeconfig()}}, 60s));
  ASSERT_EQ(ran.exit_code, 0) << ran.errors;

  EXPECT_EQ(Get(kube::kSecrets, "db-ballast-login")["data"]["OPENSEARCH_INITIAL_ADMIN_PASSWORD"].Text(),
            EncodeBase64("o'pen $esame"));
  EXPECT_EQ(Kubectl({"get", "role", "db-ballast-login", "-o", "jsonpath={.rules[*].resourceNames[*]}"}),
            "db-ballast-login");
  Await("the group to use it over TLS", [&] {
    return AwaitCondition("db", "ProfileConfirmed", "False").find("https://") != std::string::npos &&
           Get(kube::kReplicaGroups, "db")["spec"]["probe"]["secretName"].Text() == "db-ballast-login";
  });
  EXPECT_THAT(commands(), testing::IsEmpty());
}

}  // namespace
}  // namespace ballast::lab
