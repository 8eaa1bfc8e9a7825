#include <fmt/core.h>

#include "tests/cluster/applications/application_test.h"

namespace ballast::lab {
namespace {

class RealVaultTest : public ApplicationTest {
 protected:
  std::optional<JsonDocument> Call(int member, const std::string& path, const std::string& body = "{}") const {
    const auto reply = Curl({"--location-trusted", "-H", "X-Vault-Token: " + root_token, "-d", body,
                             fmt::format("https://{}:8200/v1/{}", Ip(member), path)});
    return reply ? std::optional(Must(JsonDocument::Parse(reply->empty() ? "{}" : *reply))) : std::nullopt;
  }

  bool TakesAWrite(int member) override {
    return Call(member, "sys/policies/acl/row", R"({"policy": "# x"})").has_value();
  }

  void Unseal(int member) const {
    Await(
        Pod(member) + " to be unsealed",
        [&] {
          const auto reply = Call(member, "sys/unseal", fmt::format(R"({{"key": "{}"}})", unseal_key));
          return reply && (*reply)["sealed"].Bool() == false;
        },
        3min);
  }

  void StartVault() {
    const CertificateFiles files = Certificate();
    Start("hashicorp/vault:2.0.4", [=, this](int member, const Folder& volume) {
      // As in the chart, the node ids are random.
      const std::string settings = fmt::format(
          R"({{"disable_mlock": true, "api_addr": "https://{0}:8200", "cluster_addr": "https://{0}:8201",
               "listener": {{"tcp": {{"address": "{0}:8200", "tls_cert_file": "{2}", "tls_key_file": "{3}"}}}},
               "storage": {{"raft": {{"path": "{1}", "retry_join": [{{"leader_api_addr": "https://{4}:8200", "leader_ca_cert_file": "{5}"}}]}}}}}})",
          Ip(member), volume.Path(), files.certificate, files.key, Ip(0), TheCluster().Ca().File());
      return std::vector{
          Command{{Installed("vault", "vault"), "server", "-config", volume.Write("vault.json", settings)}}};
    });
    std::optional<JsonDocument> keys;
    Await(
        "Vault to be initialised",
        [&] { return (keys = Call(0, "sys/init", R"({"secret_shares": 1, "secret_threshold": 1})")).has_value(); },
        3min);
    unseal_key = (*keys)["keys"].At(0).Text();
    root_token = (*keys)["root_token"].Text();
    for (int member = 0; member < 3; ++member) Unseal(member);
  }

  std::string unseal_key;
  std::string root_token = "none";
};

TEST_F(RealVaultTest, OverTlsAndWithATokenThePeersOfABrokenMemberStayUntilItHasCaughtUp) {
  StartVault();
  AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness");
  ASSERT_TRUE(Call(0, "sys/policies/acl/ballast",
                   R"({"policy": "path \"sys/storage/raft/autopilot/state\" { capabilities = [\"read\"] }"})"));
  const std::string token =
      Call(0, "auth/token/create", R"({"policies": ["ballast"]})").value()["auth"]["client_token"].String();
  GiveSecret("token: " + token, true);
  AwaitWhole("vault");
  EXPECT_EQ(Primary(), 0);
  EXPECT_THAT(Group().status.members.at(1).answers, testing::Contains(testing::HasSubstr(R"(/status is "voter")")));

  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay("vault", 1, Frozen()));
  Frozen().mend(1);
  AwaitWhole("vault");
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay("vault", 2, Killed()));
  Killed().mend(2);
  AwaitRefused(0, "db-2 is not healthy (it is sealed");
  Unseal(2);
  Drain(0, 2);
  EXPECT_THAT(extender->Log() + Kubectl({"get", "replicagroups,events", "-o", "yaml"}),
              testing::Not(testing::HasSubstr(token)));
}

TEST_F(RealVaultTest, TheLeaderStepsDownBeforeADrainTakesIt) {
  StartVault();
  // As bank-vaults has them: the token in one Secret, and the authority in another.
  Kubectl({"create", "secret", "generic", "vault-tls", "--from-file=ca.crt=" + TheCluster().Ca().File()});
  GiveSecret("vault-root: " + root_token);
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "login,vault-tls");
  AwaitWhole("vault");
  const std::string leader = Pod(Primary());
  const int witness = (Primary() + 1) % 3;
  Drain(Primary(), witness);
  const auto attempt = Group().switchover.last_attempt;
  ASSERT_TRUE(attempt);
  EXPECT_EQ(attempt->result, api::SwitchoverResult::kSucceeded) << attempt->message;
  EXPECT_EQ(attempt->from, leader);
  EXPECT_EQ(Group().status.primary, attempt->to);
}

}  // namespace
}  // namespace ballast::lab
