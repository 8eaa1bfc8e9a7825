#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "common/base/clock.h"
#include "common/base/system/files.h"
#include "common/base/text.h"
#include "common/http/server.h"
#include "tests/cluster/faults/fault_test.h"

namespace ballast::lab {
namespace {

using ControlPlaneFaultTest = FaultTest;

bool HoldsSigterm(const Service& service) {
  constexpr std::string_view kField = "SigBlk:";
  const std::string status = Must(ReadFile(fmt::format("/proc/{}/status", service.Id())));
  return (std::stoull(status.substr(status.find(kField) + kField.size()), nullptr, 16) & (1U << (SIGTERM - 1U))) != 0;
}

// BALLAST_OUTAGE_SECONDS makes the outage longer.
TEST_F(ControlPlaneFaultTest, TheApiServerGoesAwayAndComesBack) {
  TheCluster().ApiServer().Stop(SIGKILL);
  const MonoTime until = MonoNow() + std::chrono::seconds(Setting("BALLAST_OUTAGE_SECONDS", 3));
  AwaitNotReady();
  Await(
      "the outage to end",
      [&] {
        EXPECT_FALSE(Ready() || extender->Allows(ns, "db-0"));
        return MonoNow() > until;
      },
      24h);
  TheCluster().ApiServer().Start();
  TheCluster().AwaitApiServer();
  AwaitRecovery();
}

TEST_F(ControlPlaneFaultTest, AChangeMadeWhileWatchesAreCutIsNotMissed) {
  network.Divert(1);
  network.Cut();
  SetReady("db-1", "false");
  EXPECT_FALSE(extender->Allows(ns, "db-0"));
  network.Divert(0);
  Await(
      "the status to catch up", [&] { return Get(kube::kReplicaGroups, "db")["status"]["healthyVoters"].Int() == 2; },
      kRecovery);
  EXPECT_FALSE(extender->Allows(ns, "db-0"));
}

class ErrorReplyTest : public FaultTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, ErrorReplyTest, testing::Values(429, 500, 404), testing::PrintToStringParamName());

// A stand-in for a failing balancer answers in the API server's place. Paths that it does not know get a 404.
TEST_P(ErrorReplyTest, NothingIsApprovedWhileEveryRequestFails) {
  const auto fail = [](const http::Request&) {
    return http::Response{GetParam(), "overloaded", "text/plain", {{"Retry-After", "1"}}};
  };
  const CertificateFiles& files = TheCluster().ServingCertificate();
  const auto balancer = Must(
      http::Server::Start({{"127.0.0.1", 0},
                           {{"/api/v1/pods", {"GET", fail}}, {kube::PathOf(Named(kube::kPods, "db-0")), {"GET", fail}}},
                           http::IdentityFromFiles(files.certificate, files.key)}));
  network.Divert(balancer->Port());
  network.Cut();
  EXPECT_FALSE(extender->Allows(ns, "db-0"));
  AwaitNotReady();
  EXPECT_FALSE(extender->Allows(ns, "db-0"));
  network.Divert(0);
  network.Cut();
  AwaitRecovery();
}

TEST_F(ControlPlaneFaultTest, AHoldThatCannotBeWrittenMeansNoApproval) {
  Apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: broken}
webhooks:
- {name: broken.example.com, clientConfig: {url: "https://127.0.0.1:1/"}, sideEffects: None, admissionReviewVersions: [v1],
   rules: [{apiGroups: [ballast.dev], apiVersions: ["*"], operations: [UPDATE], resources: [replicagroups/status]}]})");
  Await("writes to fail",
        [&] { return !Api().Patch(Named(kube::kReplicaGroups, "db", "status"), R"({"status":{"voters":3}})"); });
  EXPECT_THAT(Evict("db-0"), IsRefusedWith("broken.example.com"));
  Must(Api().Delete({kube::kValidatingWebhooks, "", "broken"}));
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-0")); }, kRecovery);
}

TEST_F(ControlPlaneFaultTest, ARotatedTokenAndWebhookCertificateAreTakenUp) {
  const auto account = [&](const std::string& name) {
    Kubectl({"create", "serviceaccount", name});
    Kubectl(
        {"create", "clusterrolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount=" + ns + ":" + name});
    return TheCluster().Files().Write("rotating-token", Kubectl({"create", "token", name}));
  };
  const std::string kubeconfig = TheCluster().WriteKubeconfig("rotating", network.Port());
  lab::Run({"sed", "-i", fmt::format("s|token: .*}}}}|tokenFile: {}}}}}|", account("before")), kubeconfig});
  const CertificateFiles untrusted = Authority(TheCluster().Files(), "other-ca").Issue("rotating-webhook");
  StartExtender({.kubeconfig = kubeconfig,
                 .flags = {"--tls-cert-file=" + untrusted.certificate, "--tls-key-file=" + untrusted.key}});
  EXPECT_THAT(Evict("db-0").error().message, testing::HasSubstr("certificate"));

  TheCluster().Ca().Issue("rotating-webhook");
  Kubectl({"delete", "serviceaccount", "before"});
  AwaitNotReady();
  account("after");
  AwaitRecovery();
  EXPECT_THAT(Evict("db-0"), IsAllowed());
}

TEST_F(ControlPlaneFaultTest, AJumpOfTheWallClockEndsNoHoldAndCostsNoLease) {
  std::string library;
  for (const auto& folder : std::filesystem::directory_iterator("/usr/lib")) {
    if (const auto path = folder.path() / "faketime/libfaketimeMT.so.1";
        folder.is_directory() && std::filesystem::exists(path))
      library = path;
  }
  const Folder& files = TheCluster().Files();
  StartExtender(
      {.environment = {"LD_PRELOAD=" + library, "FAKETIME_TIMESTAMP_FILE=" + files.Write("clock", "+2h"),
                       "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0"}});
  ASSERT_TRUE(extender->Allows(ns, "db-0"));
  for (const auto& [offset, hours] : {std::pair("+9h", 9h), {"+1h", 1h}}) {
    files.Write("clock", offset);
    Await("the lease to show the new time", [&, shift = hours] {
      const auto renewed =
          ParseTime(Must(Api().Get({kube::kLeases, "default", "ballast-extender"}))["spec"]["renewTime"].Text());
      return renewed && std::chrono::abs(*renewed - WallNow() - shift) < 1min;
    });
    EXPECT_THAT(Evict("db-1"), IsRefusedWith("db-0 was just cleared"));
    EXPECT_TRUE(Ready());
    EXPECT_EQ(extender->Metric("ballast_leader"), 1);
  }
}

TEST_F(ControlPlaneFaultTest, SigtermEndsItCleanlyAtAnyMomentEvenWhileTheNetworkHangs) {
  std::mt19937 random(Setting("BALLAST_SEED", 1));
  for (int round = 0; round < 12; ++round) {
    network.Stall(round % 4 == 0);
    EXPECT_EQ(extender->Stop(), 0) << extender->LogTail();
    const std::size_t logged = extender->Log().size();
    extender->Start();
    // No program can handle a signal while it is being loaded.
    Await("the extender to run", [&] { return HoldsSigterm(*extender) || extender->Log().size() > logged; });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 300'000));
  }
  extender->AwaitReady();
  AwaitRecovery();
}

}  // namespace
}  // namespace ballast::lab
