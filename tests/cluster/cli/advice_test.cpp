// What a person is told about a slip of the pen, a member that is stuck, and many groups at once.

#include <fmt/core.h>

#include "tests/cluster/cli/plugin_test.h"
#include "tests/lab/provisioner.h"

namespace ballast::lab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Advice = PluginTest;

TEST_F(Advice, ASettingWithoutEffectGetsAnEventAndAFinding) {
  StartBallast();
  Apply(ClassYaml("standard"));
  const auto expect_told = [&](const std::string& set, const std::string& words) {
    Await("the event that says " + words, [&] {
      return std::ranges::any_of(Events(set, "SettingIgnored"), [&](const SeenEvent& event) {
        return event.type == "Warning" && event.message.find(words) != std::string::npos;
      });
    });
    EXPECT_THAT(Plugin("doctor -n " + ns).output, HasSubstr(words));
  };
  Apply(StatefulSetYaml("key", {.replicas = 0, .annotations = "ballast.dev/schedulingClass: standard"}));
  expect_told("key", "Did you mean the annotation ballast.dev/scheduling-class=standard?");
  Apply(StatefulSetYaml("name", {0, "standart"}));
  expect_told("name", "did you mean standard?");
  Apply(StatefulSetYaml("plain", {0}));
  Kubectl({"label", "statefulset", "plain", "ballast.dev/scheduling-class=standard"});
  expect_told("plain", "the label ballast.dev/scheduling-class=standard has no effect");
  Kubectl({"annotate", "namespace", ns, "ballast.dev/scheduling-class=standard"});
  expect_told("plain", "Did you mean the label ballast.dev/scheduling-class=standard?");
  Kubectl({"label", "--overwrite", "namespace", ns, "ballast.dev/enabled=True"});
  expect_told("plain", "Did you mean the label ballast.dev/enabled=true?");
  Patch(kube::kNamespaces, ns, "metadata: {annotations: {ballast.dev/scheduling-class: null}}");
}

TEST_F(Advice, ARefusalNamesTheRootCauseAndPromisesNothing) {
  StartBallast();
  const Provisioner local(TheCluster(), "local", kHostLabel);
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard", kByZone));
  StartSet("db", {3, "standard", "local"});
  const std::string node = NodeOf("db-1");
  const auto expect_told = [&](const std::string& words) {
    std::string refusal;
    Await("the refusal to say " + words, [&] {
      refusal = testing::PrintToString(Evict("db-0", R"({"dryRun":["All"]})"));
      return refusal.find(words) != std::string::npos;
    });
    EXPECT_THAT(refusal, Not(HasSubstr("by itself")));
    for (const std::string command : {"status", "doctor", "explain db-1", "audit", "wait --timeout 0s"})
      EXPECT_THAT(Plugin(fmt::format("{} -n {}", command, ns)).output, HasSubstr(words)) << command;
  };

  Kubectl({"cordon", node});
  ASSERT_THAT(Evict("db-1"), IsAllowed());
  expect_told("kubectl uncordon " + node);
  Delete(kube::kNodes, node);
  expect_told(fmt::format("has its volume on node {}, which no longer exists", node));

  // No simulated kubelet reports on this node, so the test can.
  TheCluster().Apply(
      fmt::format("{{apiVersion: v1, kind: Node, metadata: {{name: {0}, labels: {{{1}: {0}, {2}: {3}}}}}, status: "
                  "{{allocatable: {{cpu: '1', pods: '9'}}, conditions: [{{type: Ready, status: 'True'}}]}}}}",
                  node, kHostLabel, kZoneLabel, node[0]));
  AwaitNode("db-1");
  Patch(kube::kPods, "db-1",
        "status: {containerStatuses: [{name: main, ready: false, restartCount: 0, image: none, imageID: '', state: "
        "{waiting: {reason: ImagePullBackOff}}}]}",
        "status");
  expect_told("cannot pull its image");
}

TEST_F(Advice, DrainCheckSaysWhyAZonesOnlyNodeIsMissed) {
  StartBallast();
  AddNodes({"a1", "b1", "b2", "c1", "c2"});
  Apply(ClassYaml("standard", kByZone));
  StartSet("db", {3, "standard"});
  EXPECT_THAT(Plugin("drain-check a1").output,
              AllOf(HasSubstr("until a1 takes pods again: every other topology.kubernetes.io/zone"),
                    HasSubstr("cannot come back")));
  EXPECT_THAT(Plugin("drain-check " + NodeOf(NodeOf("db-0") == "a1" ? "db-1" : "db-0")).output,
              HasSubstr("Nothing stands"));
  EXPECT_THAT(Plugin("drain-check --zone b").output, HasSubstr("1 member cannot come back"));
}

TEST_F(Advice, DoctorFoldsRepeatsAndPutsTheWorstFirst) {
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard"));
  for (const std::string name : {"one", "two", "three", "four", "zone"}) {
    Apply(GroupYaml(name, "className: standard, replicas: 3"));
    for (const std::string node : {"a1", "b1", "c1"}) {
      const std::string place = name == "zone" && node == "c1" ? "a1" : node;
      Apply(PodYaml(fmt::format("{}-{}", name, node), {.app = name, .spec = "nodeName: " + place}));
    }
  }
  StartBallast();
  for (const char* name : {"one", "two", "three", "four", "zone"}) AwaitHealthy(name, 3);
  const JsonDocument report = PluginJson("doctor -n " + ns, 3);
  EXPECT_EQ(report["findings"].At(0)["subject"].Text(), ns + "/zone");
  EXPECT_EQ(report["findings"].Find("reason", "MissedWebhook")["subjects"].Items().size(), 5);
  EXPECT_EQ(PluginJson("doctor --unfolded -n " + ns, 3)["findings"].Items().size(),
            report["findings"].Items().size() + 4);
}

}  // namespace
}  // namespace ballast::lab
