#include <fmt/core.h>

#include "tests/lab/api_proxy.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

constexpr Duration kLongerThanTheSchedulerWaits = 6s;

// Each node has room for one pod.
class PreemptionTest : public BallastTest {
 protected:
  void SetUp() override {
    BallastTest::SetUp();
    for (const auto& [name, value] : {std::pair("medium", 10), {"high", 1000}}) {
      Apply(fmt::format("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {}}}, value: {}}}",
                        name, value));
    }
    Apply(ClassYaml("spread", kByZone));
  }

  void FillWithMembers() {
    AddNodes({"a1", "b1", "c1"}, "1");
    StartSet("db", {.scheduling_class = "spread", .pod = {.cpu = "1"}});
  }

  void AddUrgent(const std::string& name, const std::string& scheduler_name = kSchedulerName) {
    Apply(PodYaml(name,
                  {.app = "urgent", .spec = "priorityClassName: high, schedulerName: " + scheduler_name, .cpu = "1"}));
  }

  void AddFiller(const std::string& node, const std::string& more = {}) {
    Apply(PodYaml("filler-" + node, {.app = "filler", .spec = "nodeName: " + node + ", " + more, .cpu = "1"}));
    SetReady("filler-" + node, "true");
  }

  // Asks the extender directly, for a pod named "new".
  bool Offers(const std::string& victim) const {
    const std::string request =
        fmt::format(R"({{"Pod":{{"metadata":{{"namespace":"{}","name":"new","uid":"1"}},"spec":{{"priority":1000}}}},)"
                    R"("NodeNameToMetaVictims":{{"{}":{{"Pods":[{{"UID":"{}"}}]}}}}}})",
                    ns, NodeOf(victim), Get(kube::kPods, victim)["metadata"]["uid"].Text());
    const http::Response reply = Must(Fetch(extender->SchedulerUrl("/preempt"), request));
    EXPECT_EQ(reply.status, 200);
    return !Must(JsonDocument::Parse(reply.body))["NodeNameToMetaVictims"].Fields().empty();
  }

  bool Refused(const std::string& pod) const { return !Events(pod, "PreemptionRefused").empty(); }
};

class PreemptionInEitherFormTest : public PreemptionTest, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(, PreemptionInEitherFormTest, testing::Bool(),
                         [](const auto& form) { return form.param ? "Uids" : "WholePods"; });

TEST_P(PreemptionInEitherFormTest, TwoUrgentPodsTakeOnlyOneOfThreeMembers) {
  scheduler.reset();
  scheduler = StartScheduler(TheCluster(), {.node_cache_capable = GetParam()});
  FillWithMembers();
  AddUrgent("first");
  AddUrgent("second");
  Await("one to be placed and the other refused", [&] {
    return (!NodeOf("first").empty() && Refused("second")) || (!NodeOf("second").empty() && Refused("first"));
  });
  AwaitHealthy("db", 2);
  EXPECT_EQ(Zones("urgent").size(), 1);
}

TEST_F(PreemptionTest, NoMemberIsTakenWhileOneIsDown) {
  FillWithMembers();
  // Its node is of no use to the preemptor, or the scheduler could simply take the broken member.
  SetReady("db-2", "false");
  Kubectl({"cordon", NodeOf("db-2")});
  AddUrgent("first");
  Await("the refusal", [&] { return Refused("first"); });
  EXPECT_THAT(Events("first", "PreemptionRefused")[0].message, HasSubstr("db-2 is not Ready"));
  EXPECT_EQ(NodeOf("first"), "");
  EXPECT_EQ(Zones("db").size(), 3);
}

// The scheduler's cache can be ahead of ours, and it may not ask again for minutes.
TEST_F(PreemptionTest, APreemptorThatIsTooNewForTheCacheIsToldWhy) {
  FillWithMembers();
  SetReady("db-2", "false");
  AwaitHealthy("db", 2);
  EXPECT_FALSE(Offers("db-0"));
  Await("the refusal", [&] { return Refused("new"); });
}

TEST_F(PreemptionTest, AVictimWhoseGroupCanBeNeitherLookedUpNorReadIsNotOffered) {
  ApiProxy proxy(TheCluster());
  StartExtender({.kubeconfig = proxy.Kubeconfig()});
  proxy.StallWatches("statefulsets");
  AddNodes({"a1"}, "1");
  Apply(StatefulSetYaml("db", {.replicas = 1, .pod = {.spec = "nodeName: a1"}}));
  AwaitNode("db-0");
  Await("a read to show that the pod is in no group", [&] { return Offers("db-0"); });
  proxy.Delay(kLongerThanTheSchedulerWaits);
  EXPECT_FALSE(Offers("db-0"));
  proxy.Delay(0s);
}

TEST_F(PreemptionTest, WhileReadsHangASchedulerThatIgnoresErrorsTakesNoMember) {
  ApiProxy proxy(TheCluster());
  StartExtender({.kubeconfig = proxy.Kubeconfig()});
  FillWithMembers();
  Apply(GroupYaml("urgent", "replicas: 1"));
  AwaitGroup("urgent");
  const std::string members = Kubectl({"get", "pods", "-l", "app=db", "-o", "jsonpath={..metadata}"});
  scheduler.reset();
  AddUrgent("first");

  proxy.Delay(kLongerThanTheSchedulerWaits);
  scheduler = StartScheduler(TheCluster(), {.ignorable = true});
  AwaitRefusal("first", "Insufficient cpu");
  EXPECT_FALSE(Get(kube::kPods, "first")["status"]["nominatedNodeName"]);
  EXPECT_EQ(Kubectl({"get", "pods", "-l", "app=db", "-o", "jsonpath={..metadata}"}), members);

  // The reads were all that stood in its way. A new scheduler tries it again at once.
  proxy.Delay(0s);
  scheduler.reset();
  scheduler = StartScheduler(TheCluster(), {.ignorable = true});
  AwaitNode("first");
}

TEST_F(PreemptionTest, AStockSchedulerTakesTwoOfThreeDespiteABudget) {
  const Service stock = StartScheduler(TheCluster(), {.name = "stock", .extender_port = 0});
  FillWithMembers();
  // Otherwise a replacement can slip onto a freed node, and the loss of quorum is too short to see.
  scheduler.reset();
  Apply(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 2, selector: "
      "{matchLabels: {app: db}}}}");
  Await("the budget", [&] { return Get(kube::kBudgets, "db")["status"]["disruptionsAllowed"].Int() == 1; });
  AddUrgent("first", "stock");
  AddUrgent("second", "stock");
  AwaitCondition("db", "Quorate", "False");
}

TEST_F(PreemptionTest, MembersPreemptOnlyWhereTheyMayLand) {
  AddNodes({"a1", "a2", "b1", "b2", "c1"}, "1");
  // The scheduler would rather take the cheaper pods in zones a and b.
  for (const char* node : {"a2", "b1", "b2"}) AddFiller(node);
  AddFiller("c1", "priorityClassName: medium");
  StartSet("db", {.scheduling_class = "spread", .pod = {.spec = "priorityClassName: high", .cpu = "1"}});
  EXPECT_THAT(Zones("filler"), testing::ElementsAre(testing::Pair('a', 1), testing::Pair('b', 1)));
  EXPECT_EQ(Zones("db").size(), 3);
}

TEST_F(PreemptionTest, PodsOfNoGroupArePreemptedAsUsual) {
  AddNodes({"a1"}, "1");
  AddFiller("a1");
  AddUrgent("first");
  EXPECT_EQ(AwaitNode("first"), "a1");
}

}  // namespace
}  // namespace ballast::lab
