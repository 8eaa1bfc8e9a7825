// The manual's pages on node maintenance, run as they are written.

#include <fmt/core.h>

#include <iostream>

#include "tests/lab/rolling_upgrade.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using Maintenance = BallastTest;

std::string UpgradeScript() {
  const std::vector<std::string> blocks = ShellBlocksOf("docs/upgrading-nodes.md");
  return blocks.at(0) + blocks.at(1);
}

TEST_F(Maintenance, TheLoopUpgradesSixtyNodesInFewWavesAndLosesNoQuorum) {
  const RollingUpgrade upgrade(TheCluster(), Kubelet(), ns);
  const RollingUpgrade::Outcome outcome = upgrade.Run(UpgradeScript(), 10min);
  std::cout << fmt::format("{} waves in {:.0f} s, with {} evictions\n", outcome.rounds, Seconds(outcome.time),
                           outcome.departures);
  ASSERT_EQ(outcome.script.exit_code, 0) << outcome.script.errors;
  EXPECT_THAT(outcome.lost_quorum, IsEmpty());
  EXPECT_EQ(outcome.upgraded.size(), RollingUpgrade::kNodes);
  EXPECT_EQ(std::set(outcome.upgraded.begin(), outcome.upgraded.end()).size(), RollingUpgrade::kNodes);
  // The scheduler's choices are random, so this leaves room above the usual count.
  EXPECT_LE(outcome.rounds, 10);

  // The watch does notice a loss.
  const auto reckless =
      upgrade.Run("kubectl -n " + ns + " delete --wait=false pod db03-0 db03-1; kubectl ballast wait", 5min);
  EXPECT_THAT(reckless.lost_quorum, testing::ElementsAre("db03"));
}

TEST_F(Maintenance, TheLoopStopsAtANodeThatCanGoInNoWave) {
  AddNodes({"a1"});
  Apply(StatefulSetYaml("db", {.pod = {.spec = "nodeName: a1"}}));
  Await("the members", [&] { return Get(kube::kStatefulSets, "db")["status"]["readyReplicas"].Int() == 3; });
  const CommandOutput ran = RunScript(TheCluster(), UpgradeScript(), 2min);
  EXPECT_NE(ran.exit_code, 0);
  EXPECT_THAT(ran.output, HasSubstr("blocked  a1: group " + ns + "/db would lose 3 voters"));
  EXPECT_FALSE(Get(kube::kNodes, "a1")["spec"]["unschedulable"].IsTrue());
}

TEST_F(Maintenance, ThePageOnReplacingANodeListsItsClaimsAndTouchesNothing) {
  const Provisioner local(TheCluster(), "local", kHostLabel);
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard", kByZone));
  for (const char* name : {"db", "queue"}) StartSet(name, {3, "standard", "local"});
  const QuorumWatch watch(Api(), ns, {{"db", 3}, {"queue", 3}});
  const std::vector<std::string> steps = ShellBlocksOf("docs/replacing-a-node.md");
  ASSERT_EQ(steps.size(), 1);

  AddNodes({"a2"});
  const CommandOutput ran = RunScript(TheCluster(), "NODE=a1\n" + steps[0], 3min);
  EXPECT_EQ(ran.exit_code, 0) << ran.errors;
  EXPECT_THAT(ran.output, testing::AllOf(HasSubstr(ns + " data-db-"), HasSubstr(ns + " data-queue-"),
                                         HasSubstr("2 members cannot come back")));
  EXPECT_EQ(watch.Departures(), 0);
}

}  // namespace
}  // namespace ballast::lab
