#include <fmt/core.h>

#include "common/base/system/files.h"
#include "tests/cluster/cli/plugin_test.h"
#include "tests/lab/etcd.h"

namespace ballast::lab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using StatusCommand = PluginTest;

TEST_F(StatusCommand, ShowsMembersByZoneAndAgreesWithTheExtender) {
  StartBallast();
  AddNodes({"a1", "b1", "c1"});
  AddGroup("primarySelector: {matchLabels: {role: primary}}");
  AddPod("db-0", "c1", "role: primary");
  AddPod("db-1", "a1");
  AddPod("db-2", "b1");
  AwaitHealthy("db", 3);
  const std::string table = Plugin("status -n " + ns).output;
  EXPECT_THAT(table, ContainsRegex("db +generic +- +3/3 +2 +1 +db-0\n"));
  EXPECT_THAT(table, ContainsRegex("a +a1 +db-1 +voter +healthy\n.* b1 .*\n.* c1 +db-0 +primary"));

  EXPECT_THAT(table, ContainsRegex("db +- +ballast +ballast +n/a +no +n/a"));

  SetReady("db-1", "false");
  AwaitHealthy("db", 2);
  const JsonDocument shown = PluginJson("status -A");
  const JsonDocument stored = Get(kube::kReplicaGroups, "db");
  for (const char* field : {"voters", "healthyVoters", "minHealthy", "disruptionsAllowed", "primary"}) {
    EXPECT_EQ(shown["groups"].At(0)[field].Dump(), stored["status"][field].Dump()) << field;
  }
  EXPECT_EQ(PluginJson("status")["groups"].Dump(), "[]");
}

TEST_F(StatusCommand, TakesWhatOnlyTheMembersKnowFromTheExtender) {
  AddNodes({"a1", "b1", "c1"});
  const auto etcd = std::make_shared<EtcdCluster>(EtcdCluster::PodAddresses(Kubelet(), ns, "db", 2));
  Kubelet().SetWorkload(ns, etcd);
  AddGroup("profile: etcd");
  AddPod("db-0", "a1");
  AddPod("db-1", "b1");
  etcd->AwaitHealthy();
  etcd->Add("db-2", Kubelet().PodIp(ns, "db-2"), EtcdCluster::Role::kLearner);
  AddPod("db-2", "c1");
  EXPECT_THAT(Plugin("status -n " + ns).output, ContainsRegex(R"(db +etcd +- +\?/3 +2 +0)"));

  StartBallast();
  Await("the learner to be seen", [&] {
    const JsonDocument group = Get(kube::kReplicaGroups, "db");
    return group["status"]["members"].At(2)["problem"].Text() == "is a learner" &&
           group["status"]["healthyVoters"].Int() == 2;
  });
  EXPECT_THAT(Plugin("status -n " + ns).output, ContainsRegex("2/2 +2 +0 +db-[01].*db-2 +non-voter +is a learner"));
  EXPECT_EQ(Plugin("drain-check c1").exit_code, 0);
  EXPECT_EQ(Plugin("drain-check a1").exit_code, 3);

  extender->Stop(SIGTERM);
  Await("the answers to be called stale",
        [&] { return Plugin("status -n " + ns).output.find("answers are stale") != std::string::npos; });
  EXPECT_THAT(Plugin("status -n " + ns).output, Not(HasSubstr("is a learner")));
}

TEST_F(StatusCommand, ColoursOnlyATerminalAndPassesOnNoEscapes) {
  AddNodes({"a1"});
  AddGroup("");
  AddPod("db-0", "");
  Patch(kube::kPods, "db-0",
        R"(status: {conditions: [{type: PodScheduled, status: "False", message: "one\e]0;title\a\ntwo"}]})", "status");
  const std::string piped = Plugin("explain pod/db-0 -n=" + ns).output;
  EXPECT_THAT(piped, HasSubstr(R"(one\x1b]0;title\x07\x0atwo)"));
  EXPECT_THAT(piped, Not(HasSubstr("\x1b")));

  // Through kubectl, on a terminal.
  const auto on_terminal = [&](const std::string& no_colour) {
    return lab::Run({"env", "TERM=xterm", "NO_COLOR=" + no_colour, "KUBECONFIG=" + kubeconfig,
                     fmt::format("PATH={}:{}", BinaryPath(""), Environment("PATH").value()), "socat", "-u",
                     "SYSTEM:kubectl ballast status -A,pty", "STDOUT"});
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1b[1mNAMESPACE\x1b[0m"));
  EXPECT_THAT(on_terminal("1"), testing::StartsWith("NAMESPACE"));
}

TEST_F(StatusCommand, FollowsTheContextAndNamesEachMistake) {
  AddGroup("");
  lab::Run({"kubectl", "--kubeconfig", kubeconfig, "config", "set-context", "shop", "--cluster=lab", "--user=lab",
            "--namespace=" + ns});
  EXPECT_EQ(PluginJson("--context shop status db")["groups"].At(0)["namespace"].Text(), ns);

  const std::string unreachable = TheCluster().WriteKubeconfig("unreachable", 1);
  for (const auto& [arguments, exit_code, words] : std::vector<std::tuple<std::string, int, std::string>>{
           {"", 2, "name a command"},
           {"status -o yaml", 2, "table, json"},
           {"status -o=html", 2, "only audit"},
           {"audit --adopt -o json", 2, "no -o"},
           {"explain", 2, "pod's name"},
           {"explain statefulset/db", 2, "node/NAME"},
           {"explain node/other", 1, "no node other"},
           {"drain-check", 2, "needs nodes"},
           {"status --context other", 1, "other"},
           {"status other", 1, "no ReplicaGroup default/other"},
           {"explain other", 1, "\"other\" not found"},
           {"drain-check other", 1, "no node other"},
           {"drain-check --zone other", 1, "zone=other"},
           {"drain-check -l a=b", 1, "no node matches a=b"},
           {"df", 1, "no ballast-agent"},
           {"doctor --kubeconfig " + unreachable, 1, "no answer from"}}) {
    const CommandOutput ran = Plugin(arguments);
    EXPECT_EQ(ran.exit_code, exit_code) << arguments;
    EXPECT_THAT(ran.errors, HasSubstr(words)) << arguments;
    EXPECT_EQ(ran.output, "") << arguments;
  }
}

}  // namespace
}  // namespace ballast::lab
