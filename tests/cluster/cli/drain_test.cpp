#include <fmt/core.h>

#include "tests/cluster/cli/plugin_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

class DrainCheckCommand : public PluginTest {
 protected:
  std::string Verdicts(const std::string& nodes, int exit_code) const {
    const JsonDocument report = PluginJson("drain-check " + nodes, exit_code);
    EXPECT_EQ(report["clear"].IsTrue(), exit_code == 0);
    std::string verdicts;
    for (const JsonView row : report["evictions"].Items()) {
      verdicts += fmt::format("{}:{}:{} ", row["pod"].Text(), row["verdict"].Text(), row["reason"].Text());
    }
    return verdicts;
  }
};

TEST_F(DrainCheckCommand, ForetellsWhatTheWebhookDoes) {
  StartBallast();
  AddNodes({"a1", "a2", "b1", "c1"});
  AddGroup("");
  AddPod("db-0", "a1");
  AddPod("db-1", "a2");
  AddPod("db-2", "b1");
  AwaitHealthy("db", 3);
  EXPECT_EQ(Verdicts("a1 c1", 0), "db-0:allowed: ");
  EXPECT_EQ(Verdicts("--zone a", 3), "db-0:allowed: db-1:refused:QuorumWouldBeLost ");
  EXPECT_THAT(Plugin("drain-check -l topology.kubernetes.io/zone=a").output, HasSubstr("db-0 would go too"));
  EXPECT_FALSE(Get(kube::kReplicaGroups, "db")["status"]["holds"].At(0));

  SetReady("db-2", "false");
  AwaitHealthy("db", 2);
  const std::string foretold = PluginJson("drain-check a1", 3)["evictions"].At(0)["message"].String("nothing");
  EXPECT_THAT(Evict("db-0").error().message, testing::EndsWith(foretold));

  Kubectl({"annotate", "node", "a1", "ballast.dev/allow-disruption-until=2999-01-01T00:00:00Z"});
  EXPECT_EQ(Verdicts("a1", 3), "db-0:unsafe:QuorumWouldBeLost ");
  extender->Stop(SIGKILL);
  EXPECT_EQ(Verdicts("b1", 3), "db-2:refused:WebhookUnavailable ");
  Kubectl({"label", "namespace", ns, "ballast.dev/enabled-"});
  EXPECT_EQ(Verdicts("a2", 3), "db-1:unsafe:QuorumWouldBeLost ");
  Await("the API server to stop asking the webhook", [&] { return static_cast<bool>(Evict("db-1")); });
}

TEST_F(DrainCheckCommand, SpendsBudgetsAndQuotesTheGuards) {
  AddNodes({"a1", "b1", "c1"});
  for (const std::string node : {"a1", "b1", "c1"}) {
    AddPod("guard-" + node, node, "app.kubernetes.io/name: ballast, app.kubernetes.io/component: guard");
  }
  Apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guard}, "
      "spec: {minAvailable: 2, selector: {matchLabels: {app: db}}}}");
  Kubectl({"annotate", "pod", "guard-c1", "guard.ballast.dev/state=its own words"});
  Await("the budget", [&] { return Get(kube::kBudgets, "guard")["status"]["disruptionsAllowed"].Int() == 1; });
  EXPECT_EQ(Verdicts("a1 b1", 3), "guard-a1:allowed: guard-b1:refused:BudgetWouldRefuse ");
  EXPECT_THAT(Plugin("drain-check a1 b1").output, HasSubstr("c1: its own words"));
  EXPECT_EQ(PluginJson("drain-check a1 b1 -n default")["namespace"].Text(), "default");
  EXPECT_TRUE(Evict("guard-a1"));
  EXPECT_THAT(Evict("guard-b1"), IsRefusedWith("disruption budget"));
}

}  // namespace
}  // namespace ballast::lab
