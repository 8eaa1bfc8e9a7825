#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tests/lab/provisioner.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

auto OneInEachZone() { return ElementsAre(Pair('a', 1), Pair('b', 1), Pair('c', 1)); }

class PlacementRaceTest : public BallastTest {
 protected:
  void SetUp() override {
    BallastTest::SetUp();
    AddNodes({"a1", "a2", "a3", "b1", "b2", "c1", "c2"});
    Apply(ClassYaml("spread", kByZone));
  }

  // Asks as a scheduler would, for a pod that no scheduler binds.
  std::vector<std::string> Filter(const std::string& pod, const char* nodes = R"("a1","b1","c1")") const {
    const std::string request =
        fmt::format(R"({{"Pod":{},"NodeNames":[{}]}})", Get(kube::kPods, pod).Root().Dump(), nodes);
    return Must(JsonDocument::Parse(Must(Fetch(extender->SchedulerUrl("/filter"), request)).body))["NodeNames"]
        .Strings();
  }

  // db-0 gets an offer of every zone that is never taken up, and db-1 waits behind it.
  void BlockBehindAnOffer() {
    Apply(GroupYaml("db", "className: spread, replicas: 3"));
    AwaitGroup("db");
    Apply(PodYaml("db-0", {.app = "db", .spec = "schedulerName: nobody"}));
    ASSERT_THAT(Filter("db-0"), ElementsAre("a1", "b1", "c1"));
    Apply(PodYaml("db-1", {.app = "db", .spec = "nodeSelector: {kubernetes.io/hostname: a1}"}));
    AwaitRefusal("db-1", "together with another member that is being placed");
  }

  std::multiset<char> ZonesChosenForClaims() const {
    std::multiset<char> zones;
    Must(Api().List({kube::kClaims, ns}, [&](JsonView json) {
      if (const std::string node = kube::ParseClaim(json).selected_node; !node.empty()) zones.insert(node[0]);
    }));
    return zones;
  }
};

class LateBindingTest : public PlacementRaceTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, LateBindingTest, testing::Values(kZoneLabel, kHostLabel),
                         [](const auto& key) { return key.index == 0 ? "Zonal" : "Local"; });

TEST_P(LateBindingTest, MembersThatStartTogetherPinOneVolumeInEachZone) {
  RemoveWebhooks(TheCluster());
  const Provisioner provisioner(TheCluster(), "late", GetParam());
  StartSet(
      "db",
      {.scheduling_class = "spread", .storage_class = "late", .pod = {.spec = Prefers("a") + ", " + kOurScheduler}});
  EXPECT_THAT(Zones("db"), OneInEachZone());
  EXPECT_THAT(ZonesChosenForClaims(), ElementsAre('a', 'b', 'c'));
}

TEST_F(PlacementRaceTest, AChoiceInFlightSurvivesARestartOfTheExtender) {
  Provisioner provisioner(TheCluster(), "late", kZoneLabel);
  provisioner.Pause(true);
  Apply(GroupYaml("db", "className: spread, replicas: 3"));
  AwaitGroup("db");
  SetSpec set{.replicas = 1, .storage_class = "late", .pod = {.spec = Prefers("a")}};
  Apply(StatefulSetYaml("db", set));
  Await("the first choice", [&] { return ZonesChosenForClaims().size() == 1; });

  extender->Stop(SIGKILL);
  StartExtender();
  set.replicas = 3;
  Apply(StatefulSetYaml("db", set));
  Await("the other choices", [&] { return ZonesChosenForClaims().size() == 3; });
  EXPECT_THAT(ZonesChosenForClaims(), ElementsAre('a', 'b', 'c'));
  provisioner.Pause(false);
  AwaitHealthy("db", 3);
}

TEST_F(PlacementRaceTest, AnAbsentMembersVolumeKeepsItsZoneUnlessItWasScaledAway) {
  const Provisioner provisioner(TheCluster(), "late", kZoneLabel);
  // Written, so that a pod which the StatefulSet does not own can be a member.
  Apply(GroupYaml("db", "className: spread"));
  StartSet("db", {.storage_class = "late"});
  const std::string zone = NodeOf("db-2").substr(0, 1);
  // A quota keeps db-2's pod away, and lets a best-effort pod in.
  Apply(
      "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '2'}, scopes: [NotBestEffort]}}");
  Await("the quota",
        [&] { return static_cast<bool>(Get({"v1", "resourcequotas", "ResourceQuota"}, "q")["status"]["used"]); });
  Delete(kube::kPods, "db-2");
  Await("db-2 to go", [&] { return !Get(kube::kPods, "db-2").Root(); });
  Apply(PodYaml("intruder",
                {.app = "db", .spec = "nodeSelector: {topology.kubernetes.io/zone: " + zone + "}", .cpu = "0"}));
  AwaitRefusal("intruder", "already holds 1");
  Await("the status to show db-2's zone", [&] {
    return Get(kube::kReplicaGroups, "db")["status"]["members"].Find("name", "db-2")["domains"][kZoneLabel].Text() ==
           zone;
  });

  Kubectl({"scale", "statefulset/db", "--replicas=2"});
  EXPECT_EQ(AwaitNode("intruder").substr(0, 1), zone);
}

TEST_F(PlacementRaceTest, MembersReturnToVolumesThatShareAZoneAndTheLayoutIsReported) {
  const Provisioner provisioner(TheCluster(), "late", kZoneLabel);
  Apply(ClassYaml("loose"));
  StartSet("db", {.scheduling_class = "loose",
                  .storage_class = "late",
                  .pod = {.spec = "nodeSelector: {topology.kubernetes.io/zone: a}"}});
  Apply(ClassYaml("loose", kByZone));
  EXPECT_THAT(AwaitCondition("db", "DomainTolerant", "False"),
              HasSubstr("topology.kubernetes.io/zone=a (db-0, db-1, db-2)"));
  Kubectl({"annotate", "pods", "--all", "ballast.dev/allow-disruption-until=" + FormatTime(WallNow() + 1h)});

  // kubectl's own wait can latch on to a pod's replacement, which has the same name, and then never ends.
  Kubectl({"label", "pods", "--all", "generation=old"});
  Kubectl({"delete", "pods", "--selector=generation=old", "--wait=false"});
  Await("the old pods to go",
        [&] { return Kubectl({"get", "pods", "--selector=generation=old", "-o", "name"}).empty(); });
  // The volumes fix the zone and not the node, so the rule for nodes still holds.
  EXPECT_THAT((std::set{AwaitNode("db-0"), AwaitNode("db-1"), AwaitNode("db-2")}), ElementsAre("a1", "a2", "a3"));
}

TEST_F(PlacementRaceTest, DeletingAPodFreesItsSlotAtOnce) {
  BlockBehindAnOffer();
  Delete(kube::kPods, "db-0");
  // Well before the offer would have run out.
  Await("db-1 to be bound", [&] { return !NodeOf("db-1").empty(); }, 10s);
}

TEST_F(PlacementRaceTest, AnOfferThatIsNeverTakenUpRunsOut) {
  BlockBehindAnOffer();
  EXPECT_EQ(AwaitNode("db-1"), "a1");
}

TEST_F(PlacementRaceTest, AMemberThatFitsNowhereBlocksNoOther) {
  Apply(GroupYaml("db", "className: spread, replicas: 3"));
  AwaitGroup("db");
  Apply(PodYaml("db-0", {.app = "db", .cpu = "1000"}));
  AwaitRefusal("db-0", "Insufficient cpu");
  for (const char* pod : {"db-1", "db-2"}) Apply(PodYaml(pod, {.app = "db"}));
  AwaitHealthy("db", 2);
}

TEST_F(PlacementRaceTest, TheBindingWebhookHoldsTheCapForASchedulerThatDoesNotAsk) {
  const Service stock = StartScheduler(TheCluster(), {.name = "stock", .extender_port = 0});
  Apply(GroupYaml("db", "className: spread"));
  AwaitGroup("db");
  Apply(
      StatefulSetYaml("db", {.pod = {.spec = "schedulerName: stock, nodeSelector: {topology.kubernetes.io/zone: a}"}}));
  Await("two members to be refused", [&] {
    return std::ranges::count_if(std::array{"db-0", "db-1", "db-2"},
                                 [&](const char* pod) { return !Events(pod, "BindingRefused").empty(); }) == 2;
  });
  AwaitHealthy("db", 1);
  EXPECT_THAT(Zones("db"), ElementsAre(Pair('a', 1)));
}

TEST_F(PlacementRaceTest, ShortlistsKeepTheCapAndSpareAPodWithPreferences) {
  RemoveWebhooks(TheCluster());
  StartExtender({.flags = {"--shortlist=1"}});
  Apply(GroupYaml("asked", "className: spread, replicas: 3"));
  AwaitGroup("asked");
  Apply(PodYaml("plain", {.app = "asked", .spec = "schedulerName: nobody"}));
  EXPECT_THAT(Filter("plain"), testing::SizeIs(1));
  Delete(kube::kPods, "plain");
  Apply(PodYaml("choosy", {.app = "asked", .spec = Prefers("b") + ", schedulerName: nobody"}));
  Await("every legal node", [&] { return Filter("choosy").size() == 3; });

  for (const char* name : {"one", "two", "three"}) {
    StartSet(name, {.scheduling_class = "spread", .pod = {.spec = kOurScheduler}});
    EXPECT_THAT(Zones(name), OneInEachZone());
  }
}

// With no scheduler, since whether a real binding shows within the filter's patience depends on the machine.
TEST_F(PlacementRaceTest, OnceTheFilterHasWaitedEnoughEachMemberGetsANodeOfItsOwnAtOnce) {
  for (const char* group : {"choosy", "db"}) {
    Apply(GroupYaml(group, "className: spread, replicas: 5"));
    AwaitGroup(group);
  }
  for (const char* pod : {"choosy-0", "choosy-1"})
    Apply(PodYaml(pod, {.app = "choosy", .spec = Prefers("b") + ", schedulerName: nobody"}));
  const std::array pods{"db-0", "db-1", "db-2", "db-3", "db-4"};
  for (const char* pod : pods) Apply(PodYaml(pod, {.app = "db", .spec = "schedulerName: nobody"}));

  std::vector<std::string> offered;
  Await("one node for each", [&] {
    // These get no shortlist, so each waits in vain for the other's binding.
    for (int turn = 0; turn < 8; ++turn) Filter(fmt::format("choosy-{}", turn % 2));
    offered.clear();
    return std::ranges::all_of(pods, [&](const char* pod) {
      const std::vector<std::string> nodes = Filter(pod, R"("a1","a2","a3","b1","b2","c1","c2")");
      offered.insert(offered.end(), nodes.begin(), nodes.end());
      return nodes.size() == 1;
    });
  });
  EXPECT_THAT(std::set(offered.begin(), offered.end()), testing::SizeIs(5));
  for (const char zone : {'a', 'b', 'c'})
    EXPECT_LE(std::ranges::count(offered, zone, [](const std::string& node) { return node.front(); }), 2) << zone;
}

TEST_F(PlacementRaceTest, EachPodOfAGangGetsANodeBeforeAnyIsBound) {
  Apply(GroupYaml("gang", "className: spread, replicas: 3"));
  AwaitGroup("gang");
  const std::array pods{"gang-0", "gang-1", "gang-2"};
  for (const char* pod : pods) {
    Apply(PodYaml(pod,
                  {.app = "gang", .labels = "scheduling.x-k8s.io/pod-group: gang", .spec = "schedulerName: nobody"}));
  }
  std::set<char> zones;
  for (const char* pod : pods) {
    const auto nodes = Filter(pod);
    ASSERT_THAT(nodes, testing::SizeIs(1)) << pod;
    zones.insert(nodes.begin()->front());
  }
  EXPECT_THAT(zones, testing::SizeIs(3));
}

// Without the binding webhook, so that filter alone has to be safe.
TEST_F(PlacementRaceTest, AHundredGroupsDrawnToOneZoneAllBindWithinTheirCapsAcrossAChangeOfLeader) {
  RemoveWebhooks(TheCluster());
  scheduler.reset();
  scheduler = StartScheduler(TheCluster(), {.leader_election = true});
  Await("the first scheduler to lead",
        [&] { return static_cast<bool>(Api().Get({kube::kLeases, "kube-system", kSchedulerName})); });
  Extender second_extender(TheCluster(), {.replica = 1});
  second_extender.AwaitReady();
  const Service second_scheduler =
      StartScheduler(TheCluster(), {.extender_port = kExtenderPort + 1, .leader_election = true, .replica = 1});

  constexpr int kGroups = 100;
  const auto size_of = [](int group) { return group % 2 == 0 ? 3 : 5; };
  const auto bound = [&] {
    int count = 0;
    Must(Api().List({kube::kPods, ns, "", "spec.nodeName!=", true}, [&](JsonView) { ++count; }));
    return count;
  };
  std::jthread creator([&] {
    for (int i = 0; i < kGroups; ++i) {
      const SetSpec set{size_of(i), "spread", "", {.spec = Prefers("a") + ", " + kOurScheduler}};
      EXPECT_THAT(TheCluster().TryApply(StatefulSetYaml(fmt::format("g{}", i), set), ns), IsAllowed());
    }
  });
  Await("a part to be bound", [&] { return bound() >= 40; }, 3min);
  scheduler->Stop(SIGKILL);
  Await("all to be bound", [&] { return bound() == 400; }, 3min);

  EXPECT_GT(second_extender.Metric(R"(ballast_request_duration_seconds_count{route="/filter"})"), 0);
  for (int i = 0; i < kGroups; ++i) {
    EXPECT_THAT(Zones(fmt::format("g{}", i)), testing::Each(Pair(testing::_, testing::Le(size_of(i) / 2)))) << "g" << i;
  }
}

}  // namespace
}  // namespace ballast::lab
