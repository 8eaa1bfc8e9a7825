#include <algorithm>

#include "common/base/parallel.h"
#include "tests/cluster/workloads/workload_test.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/provisioner.h"

// An extender whose watches stall, or whose calls are slow. These count calls and outcomes; tests/bench times them.
namespace ballast::lab {
namespace {

class SlowApiTest : public WorkloadTest {
 protected:
  void SetUp() override {
    WorkloadTest::SetUp();
    StartExtender({.kubeconfig = proxy.Kubeconfig()});
  }

  void StartMembers(const std::string& name, int count) const {
    StartSet(name, {.replicas = count, .scheduling_class = "zones", .pod = {.annotations = kLingers}});
  }
  // Those of one eviction. What the controllers do about it begins only after its first answer.
  std::vector<ApiCall> CallsToEvict(const std::string& pod) {
    Await("the extender to fall quiet", [this] { return proxy.QuietFor(1s); });
    proxy.ForgetCalls();
    EXPECT_TRUE(extender->Allows(ns, pod));
    const MonoTime answered = MonoNow();
    std::vector<ApiCall> calls = proxy.Calls();
    std::erase_if(calls, [&](const ApiCall& call) { return call.IsHousekeeping() || call.end > answered; });
    return calls;
  }
  std::string Preempt(const std::vector<std::string>& victims) const {
    std::string options;
    for (const std::string& victim : victims) {
      options += fmt::format(R"({}"{}":{{"Pods":[{{"UID":"{}"}}]}})", options.empty() ? "" : ",", NodeOf(victim),
                             Get(kube::kPods, victim)["metadata"]["uid"].Text());
    }
    return Must(
               Fetch(
                   extender->SchedulerUrl("/preempt"),
                   fmt::format(
                       R"({{"Pod":{{"metadata":{{"namespace":"{}","name":"urgent"}}}},"NodeNameToMetaVictims":{{{}}}}})",
                       ns, options)))
        .body;
  }

  ApiProxy proxy{TheCluster()};
};

TEST_F(SlowApiTest, AClassThatBeginsToEnforceCountsAtOnceWhileItsWatchIsSilent) {
  Patch(kube::kSchedulingClasses, "zones", "spec: {quorum: {enforcement: Warn}}");
  StartMembers("db", 3);
  AwaitCondition("db", "Guarded", "False", "WarnOnly");
  proxy.StallWatches("schedulingclasses");
  Patch(kube::kSchedulingClasses, "zones", "spec: {quorum: {enforcement: Enforce}}");
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2"}), 1);
}

TEST_F(SlowApiTest, AGroupThatIsWrittenWhileItsWatchIsSilentCountsAtOnce) {
  for (const char* name : {"db-0", "db-1", "db-2"}) {
    Apply(PodYaml(name, {.app = "db", .annotations = kLingers, .spec = "nodeName: a1"}));
    SetReady(name, "true");
  }
  proxy.StallWatches("replicagroups");
  Apply(GroupYaml("db", "replicas: 3"));
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2"}), 1);
}

TEST_F(SlowApiTest, AStatefulSetThatNamesAnotherClassWhileItsWatchIsSilentIsJudgedByThatClass) {
  Apply(ClassYaml("lenient", "quorum: {enforcement: Warn}"));
  StartSet("db", {.scheduling_class = "lenient", .pod = {.annotations = kLingers}});
  proxy.StallWatches("statefulsets");
  Annotate(kube::kStatefulSets, "db", "ballast.dev/scheduling-class", "zones");
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2"}), 1);
}

TEST_F(SlowApiTest, AnApprovalTakesOneRoundTripOfAFewCallsInASmallGroupAndALargeOne) {
  StartMembers("small", 3);
  StartMembers("large", 60);
  proxy.Delay(200ms);
  // An approval rightly takes the longer way if its watch is late, and the proxy cannot tell its calls from those of
  // the extender's other work. Both only add calls.
  for (const char* pod : {"small-0", "large-0"}) {
    Await(fmt::format("an approval of {} in one round trip of at most 8 calls", pod), [&] {
      const std::vector<ApiCall> calls = CallsToEvict(pod);
      return calls.size() <= 8 && InSequence(calls) == 1;
    });
  }
}

TEST_F(SlowApiTest, AtRestItOnlyWatches) {
  // Its pods are outdated, and it can spare neither.
  StartSet("db", {.replicas = 2, .scheduling_class = "zones", .spec = "updateStrategy: {type: OnDelete}"});
  Patch(kube::kStatefulSets, "db", "spec: {template: {metadata: {labels: {version: new}}}}");
  StartExtender({.kubeconfig = proxy.Kubeconfig()});
  AwaitCondition("db", "RolledOut", "False");
  const auto others = [this] {
    return std::ranges::count_if(proxy.Calls(),
                                 [](const ApiCall& call) { return call.path.find("/leases") == std::string::npos; });
  };
  Await("three renewals of its lease with no other call between them", [&] {
    if (others() > 0) proxy.ForgetCalls();
    return proxy.Calls().size() >= 3 && others() == 0;
  });
}

TEST_F(SlowApiTest, EvictionsThatArriveTogetherShareTheirCallsAndExactlyTheSpareMembersGo) {
  constexpr int kMembers = 41;
  StartMembers("db", kMembers);
  proxy.Delay(100ms);
  proxy.ForgetCalls();
  std::atomic<int> gone = 0;
  InParallel(kMembers, kMembers, [&](std::size_t i) { gone += EvictEach({fmt::format("db-{}", i)}); });
  EXPECT_EQ(gone, kMembers / 2);
  EXPECT_LT(std::ranges::count_if(proxy.Calls(), [](const ApiCall& call) { return call.path.ends_with("/pods"); }),
            kMembers / 2);
}

TEST_F(SlowApiTest, ARefusalForLackOfTimeSaysThatTheTimeWasBallastsOwn) {
  StartMembers("db", 3);
  proxy.Delay(10s);
  EXPECT_THAT(Evict("db-0"), IsRefusedWith("its own time budget"));
  proxy.Delay(0s);
}

TEST_F(SlowApiTest, MembersWithClaimsArePlacedWhileEveryCallIsSlow) {
  const Provisioner provisioner(TheCluster(), "zonal", kZoneLabel);
  scheduler.reset();
  Apply(StatefulSetYaml("db", {30, "zones", "zonal"}));
  Apply(PodYaml("web", {.app = "web", .spec = kOurScheduler}));
  Await("the pods", [&] { return Get(kube::kStatefulSets, "db")["status"]["replicas"].Int() == 30; });
  proxy.Delay(100ms);
  scheduler = StartScheduler(TheCluster());
  AwaitNode("web");
  AwaitHealthy("db", 30);
}

// The first few spend the time that the filter may wait for bindings, so the rest get shortlists.
TEST_F(SlowApiTest, ManyGroupsAtOnceKeepTheirCaps) {
  constexpr int kGroups = 12;
  const auto name = [](int group) { return fmt::format("db{}", group); };
  scheduler.reset();
  for (int i = 0; i < kGroups; ++i) Apply(StatefulSetYaml(name(i), {5, "zones"}));
  for (int i = 0; i < kGroups; ++i) {
    Await("the pods", [&] { return Get(kube::kStatefulSets, name(i))["status"]["replicas"].Int() == 5; });
    AwaitGroup(name(i));
  }
  proxy.Delay(100ms);
  scheduler = StartScheduler(TheCluster());
  for (int i = 0; i < kGroups; ++i) {
    std::map<char, int> in_zone;
    for (int member = 0; member < 5; ++member) ++in_zone[AwaitNode(fmt::format("{}-{}", name(i), member)).front()];
    EXPECT_THAT(in_zone, testing::AllOf(testing::SizeIs(3), testing::Each(testing::Pair(testing::_, testing::Le(2)))));
  }
}

TEST_F(SlowApiTest, AMemberThatTheSchedulerWouldNotPickIsNeitherOfferedNorHeld) {
  StartMembers("db", 3);
  AddNodes({"d1"});
  Apply(PodYaml("batch", {.app = "batch", .spec = "nodeName: d1"}));
  Await("the cheaper victim alone", [&] {
    const std::string kept = Preempt({"batch"});
    return kept.find("d1") != std::string::npos;
  });
  EXPECT_THAT(Preempt({"db-0", "db-1", "batch"}), testing::Eq(Preempt({"batch"})));
  EXPECT_THAT(Evict("db-2"), IsAllowed());
}

TEST_F(SlowApiTest, AnOfferThatIsNeverTakenStopsBeingRenewed) {
  StartMembers("db", 3);
  ASSERT_THAT(Preempt({"db-0"}), testing::HasSubstr(NodeOf("db-0")));
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("offered for preemption"));
  Await("the offers to stop", [&] { return Preempt({"db-0"}).find(NodeOf("db-0")) == std::string::npos; });
  Await("the drain to get its turn", [&] {
    Preempt({"db-0"});
    return static_cast<bool>(Evict("db-1"));
  });
}

}  // namespace
}  // namespace ballast::lab
