#include <fmt/core.h>

#include "tests/cluster/cli/plugin_test.h"

namespace ballast::lab {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class ExplainCommand : public PluginTest {
 protected:
  std::vector<std::string> Explain(const std::string& pod) const {
    return Reasons(fmt::format("explain {} -n {}", pod, ns));
  }
  // One field of the finding with this reason.
  std::string Field(const std::string& pod, const std::string& reason, const char* field) const {
    return PluginJson(fmt::format("explain {} -n {}", pod, ns))["findings"].Find("reason", reason)[field].String();
  }
};

TEST_F(ExplainCommand, BlamesASchedulerThatIsDownAndExplainsANode) {
  AddNodes({"a1", "b1", "c1"});
  AddGroup("");
  AddPod("db-0", "a1");
  AddPod("db-1", "b1");
  AddPod("db-2", "", "", kOurScheduler);
  EXPECT_EQ(Field("db-2", "NoScheduler", "level"), "problem");
  EXPECT_THAT(Plugin("explain db-2 -n " + ns).output, testing::Not(HasSubstr("resources, taints")));
  EXPECT_THAT(Explain("node/a1"), testing::ElementsAre("a1 Node", "db-0 QuorumWouldBeLost"));
}

// An autoscaler acts on what the stock scheduler's own filters refuse, so that scheduler judges the suggestion.
TEST_F(ExplainCommand, SuggestsAConstraintThatTheStockSchedulerEnforces) {
  StartBallast();
  const Service stock = StartScheduler(TheCluster(), {.name = "stock", .extender_port = 0});
  AddNodes({"a1", "a2", "b1", "b2"});
  Apply(ClassYaml("standard", "quorum: {topologyKeys: [topology.kubernetes.io/zone]}"));
  const std::vector<std::tuple<std::string, int, std::string>> sets{{"three", 3, "anti-affinity rules"},
                                                                    {"five", 5, "topology spread constraints"}};
  for (const auto& [name, size, refusal] : sets) Apply(StatefulSetYaml(name, {size, "standard"}));
  std::string last;
  for (const auto& [name, size, refusal] : sets) {
    AwaitHealthy(name, size - 1);
    Await("the member that is left over", [&, app = "app=" + name] {
      last.clear();
      Must(Api().List({kube::kPods, ns, app, "spec.nodeName="},
                      [&](JsonView pod) { last = pod["metadata"]["name"].Text(); }));
      return !last.empty();
    });
    AwaitRefusal(last, "quorum");
    const JsonDocument explained = PluginJson(fmt::format("explain {} -n {}", last, ns));
    const JsonView finding = explained["findings"].Find("reason", "DomainFull");
    EXPECT_THAT(finding["message"].String(), HasSubstr("a domain is missing"));
    const std::string fields = finding["podSpec"].Dump();
    EXPECT_EQ(finding["level"].Text(), "problem");

    Apply(
        fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {0}-trial, labels: {{app: {0}}}}}, spec: "
                    "{{schedulerName: stock, containers: [{{name: main, image: none}}], {1}}}}}",
                    name, fields.substr(1, fields.size() - 2)));
    AwaitRefusal(name + "-trial", refusal);
    Delete(kube::kPods, name + "-trial");
  }

  TheCluster().Apply("{apiVersion: v1, kind: Node, metadata: {name: bare}}");
  EXPECT_THAT(Field(last, "TopologyLabelMissing", "fix"), HasSubstr(std::string(kZoneLabel)));
}

TEST_F(ExplainCommand, SaysWhatKeepsThePrimaryFromItsPlace) {
  const auto wish = [&](const std::string& zone, const std::string& more = "") {
    Apply(ClassYaml(
        "standard",
        fmt::format("primary: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                    "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {}, operator: In, values: [{}]}}]}}]}}}}}}, {}",
                    kZoneLabel, zone, more)));
  };
  const auto has_fix = [&](const std::string& status, const std::string& reason) {
    const std::string message = AwaitCondition("db", "PrimaryPlaced", status, reason);
    EXPECT_EQ(Field("db-0", reason, "message"), message);
    return !Field("db-0", reason, "fix").empty();
  };
  AddNodes({"a1", "b1", "c1"});
  AddGroup("className: standard, primarySelector: {matchLabels: {role: primary}}");
  AddPod("db-0", "a1", "role: primary");
  AddPod("db-1", "b1");
  AddPod("db-2", "c1");
  EXPECT_THAT(Explain("db-0"), Contains("db ClassUnusable"));
  wish("a");
  EXPECT_THAT(Explain("db-0"), Contains("db NotReported"));

  StartBallast();
  EXPECT_FALSE(has_fix("True", "Placed"));
  wish("b");
  EXPECT_TRUE(has_fix("False", "Unsupported"));
  wish("d");
  EXPECT_TRUE(has_fix("False", "NoMatchingNode"));
  AddNodes({"d1"});
  wish("d", "nodeSelector: {kubernetes.io/hostname: a1}");
  EXPECT_TRUE(has_fix("False", "DisjointRules"));
  EXPECT_THAT(PluginJson("status -A")["groups"].At(0)["notes"].Strings(),
              Contains(Field("db-0", "DisjointRules", "message")));
}

TEST_F(ExplainCommand, SaysToDeleteAPodThatKeptTheRulesOfAMistypedClass) {
  StartBallast();
  AddNodes({"a1", "b1", "c1"});
  Kubectl({"label", "nodes", "--all", "disk=fast"});
  Apply(ClassYaml("standard", "nodeSelector: {disk: fsat}"));
  Apply(StatefulSetYaml("db", {3, "standard"}));
  AwaitCondition("db", "Ready", "False");
  AwaitRefusal("db-0", "node");
  EXPECT_THAT(Explain("db-0"), Contains("db NoNodeSuits"));

  Apply(ClassYaml("standard", "nodeSelector: {disk: fast}"));
  AwaitCondition("db", "Placeable", "True");
  EXPECT_THAT(Field("db-0", "OutdatedNodeRules", "fix"), HasSubstr(fmt::format("kubectl delete pod -n {} db-0", ns)));
  Delete(kube::kPods, "db-0");
  AwaitNode("db-0");
}

TEST_F(ExplainCommand, SaysWhatADeleteWouldMeet) {
  StartBallast();
  AddNodes({"a1", "b1", "c1"});
  Apply(ClassYaml("standard", ""));
  StartSet("db", {3, "standard"});
  EXPECT_THAT(Explain("db-0"), Not(Contains(HasSubstr(" Delete"))));
  SetReady("db-1", "false");
  EXPECT_THAT(Explain("db-0"), Contains("db-0 DeleteRefused"));
  Apply(ClassYaml("standard", "quorum: {deletes: Warn}"));
  EXPECT_THAT(Explain("db-0"), Contains("db-0 DeleteUnsafe"));
}

TEST_F(ExplainCommand, TellsBallastsPartFromTheSchedulers) {
  AddNodes({"a1", "b1"});
  AddPod("db-0", "a1");
  EXPECT_THAT(Explain("db-0"), Contains("db-0 NoGroup"));
  AddGroup("");
  AddPod("db-1", "");
  EXPECT_THAT(Explain("db-1"), IsSupersetOf({"db-1 NoScheduler", "db-1 NodesAllowed"}));
  EXPECT_THAT(Field("db-1", "NodesAllowed", "message"), testing::EndsWith(" b1"));
  Kubectl({"cordon", "b1"});
  EXPECT_THAT(Field("db-1", "NodesUnavailable", "message"), testing::EndsWith(" b1"));
}

}  // namespace
}  // namespace ballast::lab
