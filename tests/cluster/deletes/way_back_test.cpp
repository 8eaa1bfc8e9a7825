#include <set>

#include "common/api/names.h"
#include "tests/cluster/deletes/delete_test.h"

// Whether an evicted member could come back, and what autoscalers are told of that.
namespace ballast::lab {
namespace {

using testing::HasSubstr;

class WayBackTest : public DeleteTest {
 protected:
  // The values of cluster-autoscaler's annotation and of Karpenter's.
  void AwaitSignals(const std::string& pod, const std::string& wanted) const {
    Await(fmt::format("the signals \"{}\" on {}", wanted, pod), [&] {
      const JsonDocument json = Get(kube::kPods, pod);
      const JsonView annotations = json["metadata"]["annotations"];
      return fmt::format("{},{}", annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"].Text(),
                         annotations["karpenter.sh/do-not-disrupt"].Text()) == wanted;
    });
  }
  void RemoveEmptyNodes() const {
    const std::set<std::string> used{NodeOf("db-0"), NodeOf("db-1"), NodeOf("db-2")};
    for (const char* node : {"a1", "a2", "b1", "b2", "c1", "c2"}) {
      if (!used.contains(node)) Delete(kube::kNodes, node);
    }
  }
  void AwaitEvictionRefused(const std::string& text) const {
    Await("a refusal with " + text,
          [&] { return IsRefusedWith(text).Matches(Evict("db-0", R"({"dryRun":["All"]})")); });
    EXPECT_THAT(Evict("db-0"), IsRefusedFor("NoWayBack"));
  }
};

TEST_F(WayBackTest, AClassThatNoNodeMatchesStrandsNoMember) {
  StartDb();
  Apply(ClassYaml("guarded", "nodeSelector: {disk: fast}"));
  EXPECT_THAT(AwaitCondition("db", "Ready", "False"), HasSubstr("no node matches the nodeSelector"));
  AwaitEvictionRefused("no node matches the nodeSelector");
  Kubectl({"label", "node", NodeOf("db-0"), "disk=fast"});
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-0")); });
  AwaitHealthy("db", 3);
}

TEST_F(WayBackTest, NorDoesAMistypedTopologyKey) {
  StartDb();
  SetQuorum("topologyKeys: [topology.kubernetes.io/Zone]");
  AwaitCondition("db", "Placeable", "False");
  AwaitEvictionRefused("no node has the label topology.kubernetes.io/Zone");
}

TEST_F(WayBackTest, NorATaintOnItsOnlyNode) {
  StartDb();
  RemoveEmptyNodes();
  Kubectl({"taint", "node", NodeOf("db-0"), "example.com/retired:NoSchedule"});
  AwaitEvictionRefused("tolerations");
}

// A RuntimeClass, a policy engine or the namespace's defaults can add one that the template lacks.
TEST_F(WayBackTest, ATolerationThatAdmissionAddsCounts) {
  Kubectl({"taint", "nodes", "--all", "example.com/sandbox:NoSchedule"});
  Apply(
      "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox, "
      "scheduling: {tolerations: [{key: example.com/sandbox, operator: Exists}]}}");
  StartDb({.pod = {.spec = "runtimeClassName: sandbox"}});
  EXPECT_THAT(Evict("db-0"), IsAllowed());
}

TEST_F(WayBackTest, AMemberThatMustWaitForItsOwnNodeGoesWithAWarning) {
  StartDb();
  RemoveEmptyNodes();
  const std::string node = NodeOf("db-0");
  const std::string warning = "is a member short until " + node + " takes pods again";
  Await("the extender to miss the nodes",
        [&] { return WarningsOf({"drain", node, "--dry-run=server"}).find(warning) != std::string::npos; });
  EXPECT_THAT(WarningsOf({"drain", node}), HasSubstr(warning));
  Kubectl({"uncordon", node});
  EXPECT_EQ(AwaitNode("db-0"), node);
}

TEST_F(WayBackTest, ASpareNodeThatIsOutOfServiceIsNoWayBack) {
  StartDb();
  const std::string node = NodeOf("db-0");
  for (const char* other : {"a1", "a2", "b1", "b2", "c1", "c2"}) {
    if (other != node && other != NodeOf("db-1") && other != NodeOf("db-2"))
      Kubectl({"taint", "node", other, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"});
  }
  Await("the warning",
        [&] { return WarningsOf({"drain", node, "--dry-run=server"}).find("is a member short") != std::string::npos; });
}

TEST_F(WayBackTest, AutoscalersAreKeptOffOnlyWhileAMemberMayNotGo) {
  StartDb({}, "signalAutoscalers: true");
  Annotate(kube::kPods, "db-2", "karpenter.sh/do-not-disrupt", "true");
  Break("db-1");
  AwaitSignals("db-0", "false,true");
  AwaitSignals("db-2", "false,true");
  SetReady("db-1", "true");
  AwaitSignals("db-0", ",");
  AwaitSignals("db-2", ",true");

  // An autoscaler adds the node that is missing.
  RemoveEmptyNodes();
  Break("db-2");
  AwaitSignals("db-0", "false,true");
  SetReady("db-2", "true");
  AwaitSignals("db-0", ",");

  Break("db-2");
  AwaitSignals("db-0", "false,true");
  Kubectl({"label", "namespace", ns, "ballast.dev/suspended=true"});
  AwaitSignals("db-0", ",");
  AwaitSignals("db-1", ",");
  Kubectl({"label", "namespace", ns, "ballast.dev/suspended-"});
  AwaitSignals("db-0", "false,true");
  Annotate(kube::kPods, "db-0", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  AwaitSignals("db-0", ",");
  AwaitSignals("db-1", "false,true");
  SetQuorum("signalAutoscalers: true, enforcement: Warn");
  AwaitSignals("db-1", ",");
  SetQuorum("signalAutoscalers: true");
  AwaitSignals("db-1", "false,true");
  SetQuorum("signalAutoscalers: false");
  AwaitSignals("db-1", ",");
  AwaitSignals("db-2", ",true");
  EXPECT_FALSE(Get(kube::kPods, "db-2")["metadata"]["annotations"][api::kSignalsAnnotation]);
}

}  // namespace
}  // namespace ballast::lab
