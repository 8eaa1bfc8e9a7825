#include <fmt/core.h>

#include <mutex>

#include "common/api/application_profile.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/http/server.h"
#include "common/profiles/application.h"
#include "tests/cluster/primary/primary_test.h"

// ApplicationProfiles as users write them, against a stand-in for an application that Ballast does not know.
namespace ballast::lab {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kRole =
    "{path: /status, member: {healthy: [{field: /role, operator: In, values: [leader, follower]}]}}";

class WrittenProfileTest : public PrimaryTest {
 protected:
  void SetUp() override {
    PrimaryTest::SetUp();
    scheduler = StartScheduler(TheCluster());
    RegisterWebhooks(TheCluster());
    Apply(ClassYaml("db"));
    for (int member = 0; member < 3; ++member) {
      Serve(Kubelet().PodIp(ns, fmt::format("db-{}", member)), [this, member](const http::Request& request) {
        const std::scoped_lock lock(mutex_);
        return reply_(member, request);
      });
    }
    Reply([](int, const http::Request&) { return http::JsonResponse(R"({"role":"follower"})"); });
  }

  void TearDown() override {
    Must(Api().Delete(Named(api::kApplicationProfiles, "")));
    PrimaryTest::TearDown();
  }

  void Serve(const std::string& ip, std::function<http::Response(const http::Request&)> handle) {
    listeners_.push_back(Must(http::Server::Start({{ip, 7000}, {{"/status", {"GET", std::move(handle)}}}})));
  }
  void Reply(std::function<http::Response(int member, const http::Request&)> reply) {
    const std::scoped_lock lock(mutex_);
    reply_ = std::move(reply);
  }

  static Status Write(const std::string& name, const std::string& spec) {
    return TheCluster().TryApply(fmt::format(
        "{{apiVersion: ballast.dev/v1alpha1, kind: ApplicationProfile, metadata: {{name: {}}}, spec: {{{}}}}}", name,
        spec));
  }
  static Status WriteLedger(const std::string& requests, const std::string& more = "") {
    return Write("ledger", fmt::format("recognise: [{{images: [ledger]}}], probe: {{port: 7000, requests: [{}], {}}}",
                                       requests, more));
  }
  void StartLedger() const { StartSet("db", {.scheduling_class = "db", .pod = {.image = "example.com/ledger:1"}}); }

  Status TryEvicting(const std::string& pod) const { return Evict(pod, R"({"dryRun":["All"]})"); }
  void AwaitRefused(const std::string& pod, const std::string& words) const {
    Await(pod + " to be refused with " + words, [&] { return IsRefusedWith(words).Matches(TryEvicting(pod)); });
  }
  std::string AwaitReady(const std::string& profile, const std::string& status) const {
    std::string message;
    Await(profile + " to be Ready " + status, [&] {
      const JsonDocument stored = Get(api::kApplicationProfiles, profile);
      const JsonView ready = stored["status"]["conditions"].Find("type", "Ready");
      message = ready["message"].Text();
      return ready["status"].Text() == status &&
             ready["observedGeneration"].Int() == stored["metadata"]["generation"].Int();
    });
    return message;
  }
  std::string Plugin(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {BinaryPath("kubectl-ballast"), "--kubeconfig", TheCluster().Kubeconfig(), "-n", ns});
    return Must(RunCommand({arguments}, 60s)).output;
  }

 private:
  std::mutex mutex_;
  std::function<http::Response(int, const http::Request&)> reply_;
  std::vector<std::unique_ptr<http::Server>> listeners_;
};

TEST_F(WrittenProfileTest, ItTakesEffectAndChangesWithNoRestart) {
  StartLedger();
  EXPECT_EQ(Group().spec.profile, "generic");
  Must(WriteLedger(kRole));
  AwaitReady("ledger", "True");
  EXPECT_THAT(AwaitCondition("db", "ProfileConfirmed", "True"), HasSubstr("as ledger"));

  Reply([](int member, const http::Request&) {
    return http::JsonResponse(member == 2 ? R"({"role":"joining"})" : R"({"role":"follower"})");
  });
  EXPECT_THAT(TryEvicting("db-0"), IsRefusedWith(R"(db-2 is not healthy (/role is "joining"))"));
  EXPECT_THAT(TryEvicting("db-2"), IsAllowed());

  // An approval reads the profile itself, and does not wait for a watch.
  Must(WriteLedger("{path: /status, member: {healthy: [{field: /role, operator: Exists}]}}"));
  EXPECT_THAT(TryEvicting("db-0"), IsAllowed());
  Must(WriteLedger(
      "{path: /status, member: {mayStop: [{field: /role, operator: In, values: [idle], message: it is busy}]}}"));
  EXPECT_THAT(TryEvicting("db-0"), IsRefusedWith("says that db-0 must not stop now (it is busy"));
  Await("the status to say so", [&] { return !Group().status.members.at(0).veto.empty(); });
  EXPECT_EQ(Group().status.disruptions_allowed, 0);
  EXPECT_THAT(Plugin({"drain-check", NodeOf("db-0")}), HasSubstr("must not stop now"));
}

TEST_F(WrittenProfileTest, ExplainShowsWhyAFieldWasNotRead) {
  Must(WriteLedger("{path: /status, member: {healthy: [{field: /rolle, operator: In, values: [follower]}]}}"));
  StartLedger();
  Await("the answers", [&] { return !Group().status.members.at(1).answers.empty(); });
  const std::string explained = Plugin({"explain", "db-0", "-o", "json"});
  EXPECT_THAT(explained, HasSubstr("GET /status: 200; /rolle is absent (there are: role)"));
  EXPECT_THAT(explained, HasSubstr("db-2"));
  // The mistake is in a guess, so it holds up no drain.
  AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness");
  EXPECT_THAT(TryEvicting("db-0"), IsAllowed());
}

TEST_F(WrittenProfileTest, ABrokenOrDeletedOneAffectsOnlyItsOwnGroups) {
  Must(WriteLedger(kRole));
  StartLedger();
  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "ledger");
  // The extender then has the annotation too, which came by the same watch.
  StartSet("other", {.scheduling_class = "db"});
  AwaitCondition("db", "ProfileConfirmed", "True");

  Must(WriteLedger("{path: /status, member: {healthy: [{field: /lag, operator: AtMost, values: [five]}]}}"));
  EXPECT_THAT(AwaitReady("ledger", "False"), HasSubstr("spec.probe.requests[0].member.healthy[0] needs one value"));
  EXPECT_THAT(TryEvicting("db-0"), IsRefusedWith("ApplicationProfile ledger cannot be used"));
  EXPECT_THAT(TryEvicting("other-0"), IsAllowed());

  Delete(api::kApplicationProfiles, "ledger");
  AwaitRefused("db-0", "Ballast has no profile ledger");
  AwaitCondition("db", "Quorate", "Unknown", "GroupUnusable");
  EXPECT_THAT(TryEvicting("other-0"), IsAllowed());

  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "");
  Await("the way out to work", [&] { return static_cast<bool>(TryEvicting("db-0")); });
}

TEST_F(WrittenProfileTest, WithNoProbeItJoinsSetsAndGivesDefaults) {
  Must(Write("store",
             "recognise: [{podLabels: {kind: store}, joinBy: [ring]}], defaults: {minHealthy: 2, maxUnavailable: 1}"));
  AwaitReady("store", "True");
  for (const char* set : {"db-east", "db-west"})
    Apply(StatefulSetYaml(set, {.scheduling_class = "db", .pod = {.labels = "kind: store, ring: one"}}));
  AwaitHealthy("db", 6);
  EXPECT_EQ(Group().spec.profile, "store");
  EXPECT_EQ(Group().status.min_healthy, 2);
  SetReady("db-east-0", "false");
  EXPECT_THAT(TryEvicting("db-west-0"), IsRefusedFor("MaxUnavailableReached"));
}

TEST_F(WrittenProfileTest, ItReachesOnlyMembersAndShowsNothingOfTheSecret) {
  std::atomic<int> strays = 0;
  Serve("127.9.9.9", [&](const http::Request&) { return ++strays, http::JsonResponse("{}"); });
  for (const char* path :
       {"//127.9.9.9:7000/status", "http://127.9.9.9:7000/status", R"(/status HTTP/1.1\r\nHost: other)"})
    EXPECT_THAT(testing::PrintToString(WriteLedger(fmt::format(R"({{path: "{}"}})", path))),
                HasSubstr("must start with one /"));
  EXPECT_THAT(testing::PrintToString(WriteLedger(kRole, "logins: [{tokenKey: token, tokenHeader: Host}]")),
              HasSubstr("start with X-"));

  // It redirects, names another address, and repeats its login both as a value and as a key.
  Reply([](int, const http::Request& request) {
    const auto sent = std::ranges::find(request.headers, "X-Key", &http::Headers::value_type::first);
    if (sent == request.headers.end()) return http::Response{401};
    const std::string key = sent->second;
    return http::Response{307,
                          Dump({{"sent", "you sent " + key}, {"peers", {{key, {{"at", "127.9.9.9:7000"}}}}}}),
                          "application/json",
                          {{"Location", "http://127.9.9.9:7000/status"}}};
  });
  Must(WriteLedger(
      "{path: /status, statuses: [307], member: {id: /sent, mayStop: [{field: /peers/x, operator: Exists}]}, "
      "lists: [{entries: /peers, address: /at, membership: true}]}",
      "logins: [{tokenKey: key, tokenHeader: X-Key}]"));
  Apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: open-sesame}}");
  StartLedger();
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "login");
  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "ledger");
  Await("the answers",
        [&] { return Join(Group().status.members.at(0).answers).find("withheld") != std::string::npos; });
  const std::string refusal = testing::PrintToString(Evict("db-0"));
  EXPECT_THAT(refusal, HasSubstr("names none of the group's pods"));
  EXPECT_THAT(refusal + extender->Log() + Kubectl({"get", "replicagroups,events", "-o", "yaml"}),
              Not(HasSubstr("sesame")));
  EXPECT_EQ(strays, 0);
}

TEST_F(WrittenProfileTest, ALoginGoesOverTlsOnlyToAMemberThatIsCheckedUnlessAPersonSaysOtherwise) {
  std::atomic<int> logins = 0;
  const auto answer = [&](const http::Request& request) {
    if (std::ranges::count(request.headers, "Authorization", &http::Headers::value_type::first) == 0)
      return http::Response{401};
    ++logins;
    return http::JsonResponse(R"({"role":"follower"})");
  };
  const CertificateFiles& files = TheCluster().ServingCertificate();
  const auto members = Must(http::Server::Start(
      {{"0.0.0.0", 7443}, {{"/status", {"GET", answer}}}, http::IdentityFromFiles(files.certificate, files.key)}));
  Must(Write(
      "ledger",
      fmt::format("recognise: [{{images: [ledger]}}], probe: {{port: 7443, scheme: HTTPS, requests: [{}]}}", kRole)));
  Apply(
      "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: admin, password: open-sesame}}");
  StartLedger();
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "login");
  Await("the advice",
        [&] { return AwaitCondition("db", "ProfileConfirmed", "False").find("no ca.crt") != std::string::npos; });
  EXPECT_EQ(logins, 0);
  Patch(kube::kReplicaGroups, "db", "spec: {probe: {scheme: HTTPS}}");
  AwaitCondition("db", "ProfileConfirmed", "True");
  EXPECT_GT(logins, 0);
}

TEST_F(WrittenProfileTest, TheApiServerRefusesMistakesInPlainWords) {
  const auto refusal = [](const Status& status) { return testing::PrintToString(status); };
  EXPECT_THAT(refusal(Write("vault", "")), HasSubstr("a built-in profile has this name"));
  EXPECT_THAT(refusal(Write("ledger", "recognise: [{joinBy: [app]}]")), HasSubstr("needs images or podLabels"));
  EXPECT_THAT(refusal(Write("ledger", "recognise: [{images: ['example.com/ledger:1']}]")),
              HasSubstr("only the image's own name"));
  EXPECT_THAT(refusal(WriteLedger("{path: /, expect: [{field: /a, operator: In}]}")), HasSubstr("need values"));
  EXPECT_THAT(refusal(WriteLedger("{path: /, expect: [{field: a.b, operator: Exists}]}")),
              HasSubstr("expect[0].field"));
}

TEST_F(WrittenProfileTest, EachBuiltInOneCanBePrintedAppliedAndThenComesFirst) {
  for (const auto& [name, yaml] : profiles::BuiltInManifests()) {
    const std::string file = TheCluster().Files().Write("profile.yaml", Plugin({"profile", std::string(name)}));
    Kubectl({"apply", "--validate=strict", "-f", file});
    AwaitReady(fmt::format("my-{}", name), "True");
  }
  StartSet("db", {.scheduling_class = "db", .pod = {.image = "hashicorp/vault:2.0.4"}});
  EXPECT_EQ(Group().spec.profile, "my-vault");
}

}  // namespace
}  // namespace ballast::lab
