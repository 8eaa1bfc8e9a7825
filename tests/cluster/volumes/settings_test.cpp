#include <fmt/core.h>

#include "tests/cluster/volumes/volume_test.h"
#include "tests/lab/relay.h"

namespace ballast::lab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

class Settings : public VolumeTest {
 protected:
  std::string Version(const std::string& claim) const {
    return Get(kube::kClaims, claim)["metadata"]["resourceVersion"].String();
  }
  void ExpectUntouched(const std::string& claim, const std::vector<std::string>& flags) {
    const std::string before = Version(claim);
    StartAgent(flags);
    AwaitMeasured(claim);
    AwaitRounds();
    EXPECT_EQ(Version(claim), before) << testing::PrintToString(flags);
  }
};

TEST_F(Settings, AnnotationsAsTypedWorkOrEarnOneWarningAndSpareOtherClaims) {
  driver->AddClass(kStorageClass, {{"resize.topolvm.io/enabled", "True"}});
  MountedFull(Growing("bad", {{kLimit, "10GB"}}));
  MountedFull(Growing("doubtful", {{kThreshold, "20"}}));
  MountedFull(Growing("plain", {{kLimit, "10 Gi"}, {kThreshold, " 20% "}, {kIncrease, "50 %"}}));
  StartAgent();
  AwaitRequest("plain", "96Mi");
  EXPECT_THAT(AwaitEvent("bad", "InvalidAnnotation").message,
              AllOf(HasSubstr(kLimit), HasSubstr("10GB"), HasSubstr("10Gi")));
  EXPECT_THAT(AwaitEvent("doubtful", "InvalidAnnotation").message, AllOf(HasSubstr(kThreshold), HasSubstr("\"20%\"")));

  Annotate("bad", "ballast.dev/cooldown", "1s");
  AwaitRounds();
  for (const char* claim : {"bad", "doubtful"}) {
    EXPECT_EQ(Request(claim), "64Mi");
    ExpectOnce(claim, "InvalidAnnotation");
  }
  EXPECT_THAT(Events("plain", "InvalidAnnotation"), IsEmpty());
  EXPECT_EQ(Metric("pvcautoresizer_failed_resize_total", "bad"), 1);

  Annotate("bad", kLimit, "10Gi");
  AwaitRequest("bad", "128Mi");
}

TEST_F(Settings, AClassAndAClaimCanOptInWhileMountedAndTheClassGivesDefaults) {
  driver->AddClass(kStorageClass, {});
  MountedFull({ns, "data"});
  ExpectUntouched("data", {});
  driver->AddClass(kStorageClass, {{"resize.topolvm.io/enabled", "true"}, {kIncrease, "100%"}, {kRoundTo, "100Mi"}});
  Await("the claim to be watched", [&] { return MetricValue(agent->Scrape(), "ballast_agent_claim_watches") == 1; });
  EXPECT_EQ(Request("data"), "64Mi");
  Annotate("data", kLimit, "1Gi");
  AwaitRequest("data", "200Mi");
}

TEST_F(Settings, ADryRunSaysWhatItWouldDoAndOffSaysNothing) {
  MountedFull(Growing("data"));
  ExpectUntouched("data", {"--resize=off"});
  EXPECT_THAT(Events("data", "WouldResize"), IsEmpty());
  ExpectUntouched("data", {"--resize=dry-run"});
  EXPECT_THAT(AwaitEvent("data", "WouldResize").message, HasSubstr("128Mi"));
  ExpectOnce("data", "WouldResize");
  AwaitState("data", "due");
  EXPECT_EQ(Metric("pvcautoresizer_success_resize_total", "data"), 0);
}

TEST_F(Settings, NamespacesAndTheAnnotationCheckChooseTheClaims) {
  driver->AddClass(kStorageClass, {});
  MountedFull(Growing("data"));
  ExpectUntouched("data", {});
  ExpectUntouched("data", {"--no-annotation-check", "--namespaces=one,two"});
  StartAgent({"--no-annotation-check", "--namespaces=one," + ns});
  AwaitRequest("data", "128Mi");
}

TEST_F(Settings, AResizeThatPvcAutoresizerBeganIsWaitedFor) {
  MountedFull(Growing("data", {{kPreviousCapacity, std::to_string(MiB(64).count)}}));
  ExpectUntouched("data", {});
  AwaitState("data", "expanding");
}

TEST_F(Settings, BadInputIsOneLineThatNamesTheCause) {
  const std::vector<std::pair<AgentOptions, std::string>> cases{
      {{.flags = {"--resize=maybe"}}, "on, dry-run or off"},
      {{.flags = {"--interval=0s"}}, "--interval"},
      {{.flags = {"--interval=soon"}}, "--interval"},
      {{.flags = {"--max-watches=0"}}, "--max-watches"},
      {{.flags = {"--intreval=1s"}}, "--intreval"},
      {{.node = ""}, "--node-name"},
      {{.kubeconfig = "/missing/config"}, "/missing/config"},
      {{.kubelet_root = "/missing/root"}, "--kubelet-root"},
      {{.kubelet_root = TheCluster().Kubeconfig()}, "Not a directory"},
      {{.number = kApiPort - kAgentPort, .flags = {"--log-level=warn"}}, "--metrics-listen"},
  };
  for (auto [options, cause] : cases) {
    if (options.kubelet_root.empty()) options.kubelet_root = driver->KubeletRoot();
    const CommandOutput ran = Must(RunCommand(AgentCommand(TheCluster(), options), 60s));
    EXPECT_THAT(ran.exit_code, testing::AnyOf(1, 2)) << cause;
    EXPECT_THAT(Split(ran.output + ran.errors, '\n'), testing::ElementsAre(HasSubstr(cause)));
  }
}

TEST_F(Settings, WithoutTheApiServerTheAgentIsNotReadyAndKeepsMeasuringAndTrying) {
  constexpr int kPort = 16443;
  const std::string path = Mounted(Growing("data"));
  agent.emplace(TheCluster(), AgentOptions{.kubelet_root = driver->KubeletRoot(),
                                           .kubeconfig = TheCluster().WriteKubeconfig("away", kPort),
                                           .flags = {"--interval=100ms"}});
  const auto await_not_ready = [this] {
    Await("/readyz to name the cause", [this] {
      const auto reply = Fetch(agent->Url("/readyz"));
      return reply && reply->status == 503 && reply->body.find("no answer from") != std::string::npos;
    });
    EXPECT_EQ(Must(Fetch(agent->Url("/healthz"))).status, 200);
  };
  await_not_ready();
  std::optional<Relay> relay(std::in_place, std::vector{kApiPort}, kPort);
  agent->AwaitReady();

  relay.reset();
  await_not_ready();
  Fill(path, MiB(60));
  Await("fresh figures", [&] { return Metric(kUsedBytes, "data") == MiB(60).count; });
  Await("a failed request", [&] { return Metric("pvcautoresizer_failed_resize_total", "data") >= 1; });
  relay.emplace(std::vector{kApiPort}, kPort);
  AwaitRequest("data", "128Mi");
  agent->AwaitReady();
}

TEST_F(Settings, TheChartsAccountAndPolicyAllowAllThatTheAgentDoes) {
  const std::string rendered = TheCluster().Files().Write(
      "agent.yaml", lab::Run({"helm", "template", "ballast", SourcePath("deploy/chart"), "--namespace=" + ns,
                              "--show-only=templates/agent-rbac.yaml", "--show-only=templates/agent-policy.yaml"}));
  Kubectl({"apply", "-f", rendered});
  const std::string kubeconfig = TheCluster().WriteKubeconfig(
      "account", kApiPort, std::string(Trim(Kubectl({"create", "token", "ballast-agent"}))));
  const auto refused = [&, account = Must(kube::Client::Connect({kubeconfig}, "test"))](const std::string& claim,
                                                                                        const std::string& patch) {
    const auto reply = account.Send({.method = "PATCH",
                                     .target = kube::PathOf(Named(kube::kClaims, claim)) + "?dryRun=All",
                                     .body = patch,
                                     .content_type = "application/merge-patch+json"});
    return !reply && reply.error().message.find("the Ballast agent may") != std::string::npos;
  };
  MountedFull(Growing("typed", {{kLimit, " 100\u00a0mib"}}));
  MountedFull(Growing("bad", {{kLimit, "1GB"}}));
  driver->Bind({ns, "other"});
  Await("the policy to be in force",
        [&] { return refused("typed", R"({"spec":{"resources":{"requests":{"storage":"101Mi"}}}})"); });
  EXPECT_TRUE(refused("other", fmt::format(R"({{"metadata":{{"annotations":{{"{}":"stuck"}}}}}})", kMark)));

  StartAgent({}, kubeconfig);
  AwaitRequest("typed", "100Mi");
  AwaitEvent("typed", "Resized");
  AwaitMark("bad", "invalid");
  Kubectl({"annotate", "pvc/bad", std::string(kLimit) + "-"});
  AwaitMark("bad", "");
  EXPECT_EQ(MetricValue(agent->Scrape(), "pvcautoresizer_kubernetes_client_fail_total"), 0);
  Kubectl({"delete", "-f", rendered});
}

}  // namespace
}  // namespace ballast::lab
