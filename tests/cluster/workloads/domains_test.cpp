#include <algorithm>

#include "tests/cluster/workloads/workload_test.h"
#include "tests/lab/provisioner.h"

// Groups that are no simple majority in three zones, and members that must get back to their volumes.
namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class DomainsTest : public WorkloadTest {
 protected:
  std::vector<int> Layout(const std::string& app) const {
    std::vector<int> counts;
    for (const auto& [zone, count] : Zones(app)) counts.push_back(count);
    std::ranges::sort(counts, std::greater());
    return counts;
  }
  std::vector<std::string> PodsIn(char zone, int members) const {
    std::vector<std::string> pods;
    for (int i = 0; i < members; ++i) {
      if (std::string pod = fmt::format("db-{}", i); NodeOf(pod).at(0) == zone) pods.push_back(std::move(pod));
    }
    return pods;
  }
  // Deletes two members, and waits until both run again where they did.
  void ExpectTwoToReturn() const {
    for (const char* pod : {"db-0", "db-1"}) {
      const JsonDocument before = Get(kube::kPods, pod);
      Annotate(kube::kPods, pod, "ballast.dev/allow-disruption-until", FormatTime(WallNow() + 1h));
      Delete(kube::kPods, pod);
      Await(std::string(pod) + " to return", [&] {
        const JsonDocument after = Get(kube::kPods, pod);
        return after["metadata"]["uid"].Text() != before["metadata"]["uid"].Text() && after["spec"]["nodeName"];
      });
      EXPECT_EQ(NodeOf(pod).at(0), before["spec"]["nodeName"].Text().at(0));
    }
  }
};

TEST_F(DomainsTest, FourMembersFoundByTheirNamespaceFillThreeZonesEvenlyAndCanBeDrained) {
  LabelNamespace();
  StartSet("db", {.replicas = 4, .pod = {.annotations = kLingers}});
  EXPECT_THAT(Layout("db"), ElementsAre(2, 1, 1));
  AwaitCondition("db", "DomainTolerant", "False");
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2", "db-3"}), 1);
}

TEST_F(DomainsTest, FourMembersThatNameTheirClassWaitUntilItSaysScheduleAnyway) {
  Apply(StatefulSetYaml("db", {.replicas = 4, .scheduling_class = "zones"}));
  AwaitHealthy("db", 3);
  const std::string waiting =
      Kubectl({"get", "pods", "--field-selector=spec.nodeName=", "-o", "jsonpath={.items[0].metadata.name}"});
  AwaitRefusal(waiting, "quorum.whenUnsatisfiable: ScheduleAnyway");
  Patch(kube::kSchedulingClasses, "zones", "spec: {quorum: {whenUnsatisfiable: ScheduleAnyway}}");
  AwaitHealthy("db", 4);
  EXPECT_THAT(Layout("db"), ElementsAre(2, 1, 1));
}

TEST_F(DomainsTest, AShardedStoreLosesOneMemberOrWithTheSettingOneZone) {
  StartSet("db",
           {.replicas = 9, .scheduling_class = "zones", .pod = {.annotations = kLingers, .image = "cassandra:5"}});
  const std::vector<std::string> first = PodsIn('a', 9);
  EXPECT_EQ(EvictEach(first), 1);
  EXPECT_THAT(Evict(PodsIn('b', 9).at(0)), IsRefusedFor("MaxUnavailableReached"));

  Patch(kube::kSchedulingClasses, "zones",
        "spec: {quorum: {maxUnavailable: 9, oneDomainAtATime: topology.kubernetes.io/zone}}");
  Await("the rest of the zone to go", [&] { return EvictEach(first) == std::ssize(first); });
  EXPECT_THAT(Evict(PodsIn('b', 9).at(0)), IsRefusedFor("OtherDomainUnavailable"));
}

TEST_F(DomainsTest, AClassGivesMinHealthyToTheGroupsThatDoNotSetIt) {
  Patch(kube::kSchedulingClasses, "zones", "spec: {minHealthy: 1}");
  StartSet("db", {.scheduling_class = "zones", .pod = {.annotations = kLingers}});
  Patch(kube::kReplicaGroups, "db", "spec: {minHealthy: Majority}");
  EXPECT_EQ(EvictEach({"db-0", "db-1"}), 1);
  Patch(kube::kReplicaGroups, "db", "spec: {minHealthy: null}");
  Await("a second to go", [&] { return static_cast<bool>(Evict("db-1")); });
  EXPECT_THAT(Evict("db-2"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(DomainsTest, TheFirstOrdinalIsTheLikelyPrimaryWhereverOrdinalsStart) {
  AddNodes({"d1"});
  Patch(kube::kSchedulingClasses, "zones",
        "spec: {primary: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
        "[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [d]}]}]}}}}");
  StartSet("db", {.scheduling_class = "zones", .spec = "ordinals: {start: 1}"});
  EXPECT_EQ(NodeOf("db-1"), "d1");
}

TEST_F(DomainsTest, TheShortlistLeavesOutNodesThatTheSchedulerWouldAvoid) {
  for (int i = 0; i < 8; ++i) {
    const std::string node = fmt::format("d{}", i);
    AddNodes({node});
    Patch(kube::kNodes, node, "spec: {taints: [{key: spot, effect: PreferNoSchedule}]}");
  }
  StartExtender({.flags = {"--shortlist=1"}});
  for (int i = 0; i < 6; ++i) {
    const std::string name = fmt::format("db{}", i);
    StartSet(name, {.scheduling_class = "zones"});
    EXPECT_FALSE(Zones(name).contains('d')) << name;
  }
}

TEST_F(DomainsTest, MembersReturnToTheirVolumesWhileTheirClassIsMistypedOrGone) {
  const Provisioner provisioner(TheCluster(), "zonal", kZoneLabel);
  StartSet("db", {3, "zones", "zonal"});
  Patch(kube::kSchedulingClasses, "zones", "spec: {quorum: {topologyKeys: [topology.kubernetes.io/Zone]}}");
  EXPECT_THAT(AwaitCondition("db", "DomainTolerant", "False"), HasSubstr("/Zone"));
  ExpectTwoToReturn();
  Delete(kube::kSchedulingClasses, "zones");
  AwaitCondition("db", "Quorate", "Unknown", "ClassUnusable");
  ExpectTwoToReturn();
}

}  // namespace
}  // namespace ballast::lab
