#include <fmt/core.h>

#include <iostream>

#include "tests/cluster/maintenance/maintenance_test.h"
#include "tests/lab/rolling_upgrade.h"

namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Upgrading : public BallastTest {
 protected:
  // The arguments for an upgrade whose command notes its nodes, and then runs `rest`.
  std::vector<std::string> Upgrade(const std::string& rest = {}) const {
    const std::string script =
        TheCluster().Files().Write("upgrade.sh", fmt::format("echo \"$*\" >>{}\n{}\n", log, rest));
    return {"upgrade", "--all", "--yes", "--run", "sh " + script};
  }
  std::vector<std::string> Rounds() const { return Split(Must(ReadFile(log)), '\n'); }

  // "NODE:cordoned", "NODE:tainted" and "NODE:marked".
  static std::vector<std::string> Traces() {
    std::vector<std::string> traces;
    Must(Api().List({kube::kNodes}, [&](JsonView node) {
      const std::string name = node["metadata"]["name"].String();
      if (node["spec"]["unschedulable"].IsTrue()) traces.push_back(name + ":cordoned");
      if (node["spec"]["taints"].Find("key", "ballast.dev/outdated")) traces.push_back(name + ":tainted");
      if (node["metadata"]["annotations"].Dump().find("ballast.dev/upgrade") != std::string::npos)
        traces.push_back(name + ":marked");
    }));
    return traces;
  }

  const std::string log = TheCluster().Files().Write("rounds", "");
};

TEST_F(Upgrading, TheManualsCommandTakesSixtyNodesInFewWavesAndLosesNoQuorum) {
  const RollingUpgrade upgrade(TheCluster(), Kubelet(), ns);
  const RollingUpgrade::Outcome outcome = upgrade.Run(ShellBlocksOf("docs/upgrade.md").at(0), 10min);
  std::cout << fmt::format("{} waves in {:.0f} s, with {} evictions\n", outcome.rounds, Seconds(outcome.time),
                           outcome.departures);
  ASSERT_EQ(outcome.script.exit_code, 0) << outcome.script.errors;
  EXPECT_THAT(outcome.lost_quorum, IsEmpty());
  EXPECT_EQ(outcome.upgraded.size(), RollingUpgrade::kNodes);
  EXPECT_EQ(std::set(outcome.upgraded.begin(), outcome.upgraded.end()).size(), RollingUpgrade::kNodes);
  // The scheduler's choices are random, so this leaves room above the usual count.
  EXPECT_LE(outcome.rounds, 10);
  EXPECT_THAT(Traces(), IsEmpty());

  // The watch does notice a loss.
  const auto reckless =
      upgrade.Run("kubectl -n " + ns + " delete --wait=false pod db03-0 db03-1; kubectl ballast wait", 5min);
  EXPECT_THAT(reckless.lost_quorum, ElementsAre("db03"));
}

TEST_F(Upgrading, AsksFirstAndStopsAtANodeThatCanGoInNoWave) {
  AddNodes({"a1", "b1"});
  Apply(StatefulSetYaml("db", {.pod = {.spec = "nodeName: a1"}}));
  Await("the members", [&] { return Get(kube::kStatefulSets, "db")["status"]["readyReplicas"].Int() == 3; });
  EXPECT_EQ(RunPlugin(TheCluster(), {"upgrade", "--all", "--dry-run"}).exit_code, 3);
  EXPECT_EQ(RunPlugin(TheCluster(), {"upgrade", "b1", "--run", "true"}).exit_code, 1);
  EXPECT_EQ(RunPlugin(TheCluster(), {"upgrade", "--run", "true", "--yes"}).exit_code, 2);
  EXPECT_EQ(RunPlugin(TheCluster(), {"upgrade", "b1", "--run", "true;", "--yes"}).exit_code, 2);
  EXPECT_THAT(Traces(), IsEmpty());

  const CommandOutput ran = RunPlugin(TheCluster(), Upgrade());
  EXPECT_EQ(ran.exit_code, 3);
  EXPECT_THAT(ran.errors, HasSubstr("a1 is blocked: group " + ns + "/db would lose 3 voters"));
  EXPECT_THAT(Rounds(), ElementsAre("b1"));
  EXPECT_THAT(Traces(), ElementsAre("a1:tainted", "a1:marked", "b1:marked"));
  EXPECT_EQ(RunPlugin(TheCluster(), {"upgrade", "--all", "--abandon", "--yes"}).exit_code, 0);
  EXPECT_THAT(Traces(), IsEmpty());
}

TEST_F(Upgrading, GoesOnAfterAFailedCommandOrAnInterruptionAndKeepsAnothersCordon) {
  const Provisioner local(TheCluster(), "local", kHostLabel);
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard", kByZone));
  StartSet("db", {3, "standard", "local"});
  TheCluster().AddNode({.name = "m1", .labels = {{"node-role.kubernetes.io/control-plane", "true"}}});
  Kubectl({"cordon", "m1"});
  const QuorumWatch watch(Api(), ns, {{"db", 3}});

  EXPECT_EQ(RunPlugin(TheCluster(), Upgrade("[ $1 = m1 ]")).exit_code, 1);
  const std::string failed = Rounds().at(1);
  EXPECT_THAT(Traces(), testing::IsSupersetOf({failed + ":cordoned", failed + ":tainted"}));
  EXPECT_THAT(Traces(), testing::Not(testing::Contains("m1:tainted")));

  const std::string not_ready = "status: {conditions: [{type: Ready, status: 'False'}]}";
  Patch(kube::kNodes, failed, not_ready, "status");
  InterruptAt(TheCluster(), Upgrade(), "is not Ready");
  Patch(kube::kNodes, failed, "status: {conditions: [{type: Ready, status: 'True'}]}", "status");
  InterruptAt(TheCluster(), Upgrade(), "is stopping");
  const CommandOutput ran = RunPlugin(TheCluster(), Upgrade());
  EXPECT_EQ(ran.exit_code, 0) << ran.errors;
  EXPECT_THAT(Rounds(), testing::UnorderedElementsAre("m1", failed, "a1", "b1", "c1"));
  EXPECT_THAT(Traces(), ElementsAre("m1:cordoned"));
  EXPECT_THAT(watch.Lost(), IsEmpty());
}

TEST_F(Upgrading, UncordonsAWaveThatCannotBeDrainedInTime) {
  AddNodes({"a1"});
  Apply(StatefulSetYaml(
      "db", {.replicas = 1, .pod = {.annotations = "lab.ballast.dev/linger: 'true'", .spec = kOurScheduler}}));
  Await("the member", [&] { return Get(kube::kStatefulSets, "db")["status"]["readyReplicas"].Int() == 1; });
  std::vector<std::string> arguments = Upgrade();
  arguments.emplace_back("--timeout=1s");
  const CommandOutput ran = RunPlugin(TheCluster(), arguments);
  EXPECT_EQ(ran.exit_code, 3);
  EXPECT_THAT(ran.output, HasSubstr(ns + "/db   It has no member but db-0"));
  EXPECT_THAT(Rounds(), IsEmpty());
  EXPECT_THAT(Traces(), ElementsAre("a1:tainted", "a1:marked"));
  Kubectl({"annotate", "pod", "db-0", "lab.ballast.dev/linger-"});
}

class UpgradingWithoutBallast : public Upgrading {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();  // NOLINT(bugprone-parent-virtual-call): no extender runs
    RemoveWebhooks(TheCluster());
    scheduler = StartScheduler(TheCluster(), {.name = "default-scheduler", .extender_port = 0});
  }
};

TEST_F(UpgradingWithoutBallast, TwoPodsUnderABudgetOfOneLeaveTheirNodeInTurn) {
  AddNodes({"a1"});
  Kubectl({"create", "deployment", "web", "--image=none", "--replicas=2"});
  Kubectl({"create", "pdb", "web", "--selector=app=web", "--max-unavailable=1"});
  Await("the budget", [&] { return Get(kube::kBudgets, "web")["status"]["disruptionsAllowed"].Int() == 1; });
  AddNodes({"b1"});
  std::vector<std::string> arguments = Upgrade();
  arguments.emplace_back("--max-nodes=0");
  const CommandOutput ran = RunPlugin(TheCluster(), arguments);
  EXPECT_EQ(ran.exit_code, 0) << ran.errors;
  EXPECT_THAT(Rounds(), testing::UnorderedElementsAre("a1", "b1"));
  EXPECT_THAT(Traces(), IsEmpty());
}

}  // namespace
}  // namespace ballast::lab
