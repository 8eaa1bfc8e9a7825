#include "cli/checks/probe_access.h"

#include <gmock/gmock.h>

#include "common/base/yaml.h"
#include "tests/lab/await.h"

namespace ballast::cli {
namespace {

std::string CommandFor(const std::string& profile, const std::string& pod, const std::string& named = "") {
  const api::ReplicaGroup group{{.ns = "shop", .name = "db"}, {.profile = profile, .probe = {.secret_name = named}}};
  const auto set = lab::Must(ParseYaml("{metadata: {name: db}, spec: {template: {" + pod + "}}}"));
  return AccessCommand(group, set.at(0).Root(), "ballast:ballast-extender");
}

TEST(AccessCommand, NamesTheSecretOfEachChartAndGrantsOnlyThat) {
  const std::vector<std::array<std::string, 3>> charts{
      {"valkey",
       "spec: {volumes: [{name: tls, secret: {secretName: tls}}, {name: redis-password, secret: {secretName: r}}]}",
       "r"},
      {"rabbitmq",
       "spec: {volumes: [{name: rabbitmq-secrets, projected: {sources: [{secret: {name: r}}, {secret: {name: "
       "cookie}}]}}]}",
       "r"},
      {"rabbitmq",
       "spec: {volumes: [{name: rabbitmq-confd, projected: {sources: [{configMap: {name: c}}, {secret: {name: "
       "r-default-user}}]}}]}",
       "r-default-user"},
      {"etcd", "spec: {containers: [{env: [{name: ETCD_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: e}}}]}]}", "e"},
      {"opensearch", "spec: {containers: [{env: [{name: OPENSEARCH_INITIAL_ADMIN_PASSWORD, value: sesame}]}]}",
       "db-ballast-login"}};
  for (const auto& [profile, pod, secret] : charts) {
    const std::string command = CommandFor(profile, pod);
    EXPECT_THAT(command, testing::HasSubstr("--resource-name=" + secret + " "));
    EXPECT_THAT(command, testing::EndsWith("ballast.dev/probe-secret=" + secret));
    EXPECT_EQ(command.find("HTTPS") != std::string::npos, profile == "opensearch");
    EXPECT_THAT(command, testing::Not(testing::HasSubstr("sesame")));
  }
}

TEST(AccessCommand, GivesEcksAuthorityTooSoThatItsCertificateIsChecked) {
  const std::string command =
      CommandFor("opensearch", "metadata: {labels: {elasticsearch.k8s.elastic.co/cluster-name: logs}}");
  EXPECT_THAT(command, testing::HasSubstr("name=logs-es-elastic-user --resource-name=logs-es-http-certs-public "));
  EXPECT_THAT(command, testing::HasSubstr("probe-secret=logs-es-elastic-user,logs-es-http-certs-public"));
  EXPECT_THAT(command, testing::Not(testing::HasSubstr("HTTPS")));
}

TEST(AccessCommand, IsEmptyWhereALoginCannotBeTheCause) {
  const std::string pod = "spec: {volumes: [{name: db-password, secret: {secretName: db}}]}";
  EXPECT_EQ(CommandFor("nats", pod), "");
  EXPECT_EQ(CommandFor("valkey", pod, "db"), "");
  EXPECT_EQ(CommandFor("valkey", "spec: {}"), "");
}

}  // namespace
}  // namespace ballast::cli
