#include <fmt/core.h>

#include "common/base/text.h"
#include "tests/lab/relay.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

class BadInputTest : public BallastTest {
 protected:
  static void ExpectOneLineAndFailure(std::vector<std::string> flags, const std::string& text) {
    flags.insert(flags.begin(), BinaryPath("ballast-extender"));
    const CommandOutput ran = Must(RunCommand({flags}, 60s));
    EXPECT_THAT(ran.exit_code, testing::AnyOf(1, 2)) << text;
    EXPECT_THAT(Split(ran.errors, '\n'), testing::ElementsAre(HasSubstr(text)));
  }

  http::Response Readiness() const {
    Await("the extender to listen", [&] { return static_cast<bool>(Fetch(extender->MetricsUrl("/healthz"))); });
    return Must(Fetch(extender->MetricsUrl("/readyz")));
  }
};

TEST_F(BadInputTest, AMalformedRequestGetsA4xxWithTheCause) {
  const std::string pod = R"("Pod":{"metadata":{"name":"p"}})";
  const std::vector<std::array<std::string, 3>> cases{
      {extender->SchedulerUrl("/filter"), "{", "not valid JSON"},
      {extender->SchedulerUrl("/filter"), "[]", "needs a Pod"},
      {extender->SchedulerUrl("/filter"), "{" + pod + "}", "needs NodeNames"},
      {extender->SchedulerUrl("/prioritize"), "{" + pod + R"(,"NodeNames":["a",1]})", "list of strings"},
      {extender->SchedulerUrl("/prioritize"), std::string(2000, '[') + std::string(2000, ']'), "nested deeper"},
      {extender->SchedulerUrl("/preempt"), "{" + pod + R"(,"NodeNameToMetaVictims":{"n":{"Pods":[{}]}}})",
       "has no UID"},
      {extender->SchedulerUrl("/bind"), "{}", "serves /filter"},
      {extender->SchedulerUrl("/filter"), "", "takes POST"},
      {extender->WebhookUrl("/admit/eviction"), "{}", "request.uid is missing"},
      {extender->WebhookUrl("/admit/pod"), R"({"request":{"uid":"1","resource":{"resource":"secrets"}}})",
       "reviews pods"},
      {extender->WebhookUrl("/admit/binding"),
       R"({"request":{"uid":"1","namespace":"a","resource":{"resource":"bindings"}}})", "request.object"},
  };
  for (const auto& [url, body, cause] : cases) {
    const http::Response response = Must(Fetch(url, body));
    EXPECT_EQ(response.status / 100, 4) << cause;
    EXPECT_THAT(response.body, HasSubstr(cause));
  }
  EXPECT_EQ(Readiness().status, 200);
}

TEST_F(BadInputTest, ABadFlagOrFileGivesOneLine) {
  const std::string config = "--kubeconfig=" + TheCluster().Kubeconfig();
  ExpectOneLineAndFailure({"--no-such-flag"}, "see ballast-extender --help");
  ExpectOneLineAndFailure({"--scheduler-listen=8888"}, "--scheduler-listen: \"8888\" is not an address");
  ExpectOneLineAndFailure({"--tls-cert-file=a"}, "go together");
  ExpectOneLineAndFailure({}, "pass --kubeconfig");
  ExpectOneLineAndFailure({"--kubeconfig=/no/such/file"}, "cannot read /no/such/file: No such file");
  ExpectOneLineAndFailure({"--kubeconfig=" + TheCluster().Files().Write("broken", "a: [")}, "not valid YAML");
  ExpectOneLineAndFailure({config, fmt::format("--metrics-listen=127.0.0.1:{}", kMetricsPort)},
                          "Address already in use");
  ExpectOneLineAndFailure(
      {config, "--metrics-listen=127.0.0.1:0", "--scheduler-listen=127.0.0.1:0",
       "--tls-cert-file=" + TheCluster().Ca().File(), "--tls-key-file=" + TheCluster().ServingCertificate().key},
      "does not belong to the certificate");
}

TEST_F(BadInputTest, WhatAKilledExtenderWithTheSameProcessIdLeftBehindAddsNoLine) {
  const auto ran = Must(RunCommand(
      {{"sh", "-c", R"(: >/dev/shm/mongoc-$$; exec "$0" --no-such-flag)", BinaryPath("ballast-extender")}}, 60s));
  EXPECT_THAT(Split(ran.errors, '\n'), testing::ElementsAre(HasSubstr("--no-such-flag")));
}

TEST_F(BadInputTest, AnUnreachableApiServerMeansRetriesAndNotReady) {
  constexpr int kPort = 16443;
  extender.emplace(TheCluster(), ExtenderOptions{.kubeconfig = TheCluster().WriteKubeconfig("late", kPort)});
  Await("the cause",
        [&] { return Readiness().body.find("no answer from https://127.0.0.1:16443") != std::string::npos; });
  EXPECT_EQ(Readiness().status, 503);
  const Relay network({kApiPort}, kPort);
  extender->AwaitReady();
}

TEST_F(BadInputTest, WhatCannotBeCheckedGetsNoNodeEvenFromASchedulerThatIgnoresErrorsAndIsRetried) {
  constexpr int kPort = 16443;
  scheduler.reset();
  scheduler = StartScheduler(TheCluster(), {.ignorable = true});
  extender.emplace(TheCluster(), ExtenderOptions{.kubeconfig = TheCluster().WriteKubeconfig("late", kPort)});
  EXPECT_EQ(Readiness().status, 503);
  AddNodes({"a1"});
  Apply(PodYaml("web", {.app = "web", .spec = kOurScheduler}));
  AwaitRefusal("web", "cannot check");
  const Relay network({kApiPort}, kPort);
  // By itself, the scheduler would come back to it only after five minutes.
  EXPECT_EQ(AwaitNode("web"), "a1");
}

TEST_F(BadInputTest, AMissingCrdIsNamedAndNothingIsApprovedUntilItIsBack) {
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("plain"));
  StartSet("db", {.scheduling_class = "plain"});
  Kubectl({"delete", "crd", "replicagroups.ballast.dev"});
  const std::string advice = "the CRD replicagroups.ballast.dev is not installed; run: kubectl apply";
  Await("the advice", [&] { return Readiness().body.find(advice) != std::string::npos; });
  Await("the advice to be logged", [&] { return extender->Log().find(advice) != std::string::npos; });
  EXPECT_THAT(Split(extender->Log(), '\n'), testing::Contains(HasSubstr(advice)).Times(1));
  EXPECT_THAT(Evict("db-0"), IsRefusedFor("StateUnknown"));

  TheCluster().InstallDefinitions(SourcePath("deploy/chart/crds"));
  AwaitHealthy("db", 3);
  EXPECT_THAT(Evict("db-0"), IsAllowed());
}

}  // namespace
}  // namespace ballast::lab
