#include "common/api/revision.h"
#include "common/base/system/process.h"
#include "common/base/text.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

class OutdatedCrdsTest : public BallastTest {
 protected:
  std::string Readiness() const {
    const auto reply = Fetch(extender->MetricsUrl("/readyz"));
    return reply ? reply->body : "";
  }

  static JsonDocument Doctor() {
    const Command command{{BinaryPath("kubectl-ballast"), "doctor", "-o", "json"},
                          {"KUBECONFIG=" + TheCluster().Kubeconfig()}};
    return Must(JsonDocument::Parse(Must(RunCommand(command, 1min)).output));
  }
};

TEST_F(OutdatedCrdsTest, TheExtenderIsNotReadyAndNamesTheCommandUntilItHasBeenRun) {
  const std::string command(api::kApplyCrds);
  extender.reset();
  Patch(kube::kDefinitions, "schedulingclasses.ballast.dev", "spec: {names: {categories: [ballast]}}");
  Await("discovery", [&] { return Must(api::ReadInstalledCrds(Api())) == api::InstalledCrds::kOutdated; });
  extender.emplace(TheCluster());
  Await("the CRDs to be all that it waits for", [&] {
    const std::vector<std::string> lines = Split(Readiness(), '\n');
    return lines.size() == 2 && lines[0].ends_with(command) && lines[1] == "not ready";
  });
  EXPECT_EQ(Doctor()["findings"].Find("reason", "DefinitionsOutdated")["fix"].Text(), command);
  EXPECT_EQ(extender->Metric("ballast_leader"), 0);

  lab::Run({"env", "-C", SourcePath(""), "KUBECONFIG=" + TheCluster().Kubeconfig(), "sh", "-c", command});
  extender->AwaitReady();
  EXPECT_THAT(Split(extender->Log(), '\n'), testing::Contains(testing::HasSubstr(command)).Times(1));
  EXPECT_TRUE(Doctor()["findings"].Find("reason", "DefinitionsServed"));
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("plain"));
  StartSet("db", {.scheduling_class = "plain"});
}

}  // namespace
}  // namespace ballast::lab
