#include <set>

#include "common/base/text.h"
#include "tests/cluster/workloads/workload_test.h"

// Who counts as a member, and which StatefulSets share a group.
namespace ballast::lab {
namespace {

using testing::HasSubstr;

class MembershipTest : public WorkloadTest {
 protected:
  // Two pods that carry the labels of the StatefulSet "db".
  void AddProxies() const {
    Apply(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: proxy}, spec: {replicas: 2, selector: {matchLabels: "
        "{app: db, role: proxy}}, template: {metadata: {labels: {app: db, role: proxy}}, spec: {nodeName: a1, "
        "containers: [{name: main, image: none}]}}}}");
    Await("the proxies",
          [&] { return Get({"apps/v1", "deployments", "Deployment"}, "proxy")["status"]["readyReplicas"].Int() == 2; });
  }
  void AddJoined(const std::string& name, int replicas) const {
    Apply(StatefulSetYaml(name, {.replicas = replicas,
                                 .scheduling_class = "zones",
                                 .pod = {.annotations = kLingers},
                                 .annotations = "ballast.dev/group: store"}));
  }
};

TEST_F(MembershipTest, PodsThatOnlyShareAStatefulSetsLabelsNeitherVoteNorTakeItsPlaces) {
  AddProxies();
  StartSet("db", {.scheduling_class = "zones", .pod = {.annotations = kLingers}});
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["status"]["voters"].Int(), 3);
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2"}), 1);
  EXPECT_EQ(
      EvictEach(Split(Kubectl({"get", "pods", "-l", "role=proxy", "-o", "jsonpath={.items[*].metadata.name}"}), ' ')),
      2);
}

TEST_F(MembershipTest, AWrittenSelectorMeansWhatItSaysButAJobNeverVotesAndASurplusIsReported) {
  Apply(GroupYaml("db", "className: zones"));
  StartSet("db", {});
  Apply(
      "{apiVersion: batch/v1, kind: Job, metadata: {name: backup}, spec: {template: {metadata: {labels: {app: db}}, "
      "spec: {nodeName: a1, restartPolicy: Never, containers: [{name: main, image: none}]}}}}");
  Await("the Job's pod", [&] { return Get(kube::kReplicaGroups, "db")["status"]["members"].Items().size() == 4; });
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["status"]["voters"].Int(), 3);
  AwaitCondition("db", "MembersExpected", "True");
  AddProxies();
  Await("both proxies to be named",
        [&] { return AwaitCondition("db", "MembersExpected", "False").find("matches 5 voters") != std::string::npos; });
  EXPECT_THAT(AwaitCondition("db", "MembersExpected", "False"), HasSubstr("See: proxy-"));
}

TEST_F(MembershipTest, ACrashingSidecarDoesNotMakeARunningMemberCountAsStopped) {
  StartSet("db", {.scheduling_class = "zones", .pod = {.annotations = kLingers, .sidecar = "logs"}});
  for (const char* pod : {"db-0", "db-1", "db-2"}) SetReady(pod, "crashed:logs");
  EXPECT_EQ(EvictEach({"db-0", "db-1", "db-2"}), 0);
  SetReady("db-0", "crashed");
  Await("the stopped member to go", [&] { return static_cast<bool>(Evict("db-0")); });
}

TEST_F(MembershipTest, StatefulSetsJoinAndPartByTheAnnotation) {
  AddJoined("data", 2);
  AddJoined("witness", 1);
  AwaitHealthy("store", 3);
  AwaitGroups("store");
  EXPECT_EQ(std::set({NodeOf("data-0")[0], NodeOf("data-1")[0], NodeOf("witness-0")[0]}).size(), 3);

  Annotate(kube::kStatefulSets, "witness", "ballast.dev/group", "");
  AwaitGroups("store witness");
  AwaitHealthy("store", 2);
  Annotate(kube::kStatefulSets, "witness", "ballast.dev/group", "store");
  AwaitGroups("store");
  EXPECT_EQ(EvictEach({"witness-0", "data-0", "data-1"}), 1);
}

TEST_F(MembershipTest, ThePodsOfAJoinedStatefulSetThatWasDeletedWithoutThemStillCount) {
  AddJoined("data", 2);
  AddJoined("witness", 1);
  AwaitHealthy("store", 3);
  Kubectl({"delete", "statefulset", "witness", "--cascade=orphan"});
  AwaitCondition("store", "Quorate", "Unknown", "SizeUnknown");
  EXPECT_EQ(EvictEach({"witness-0", "data-0"}), 0);
  AddJoined("witness", 1);
  AwaitHealthy("store", 3);
}

TEST_F(MembershipTest, AnEditedGroupIsKeptBesideTheJoinedOneAndBothMustAgree) {
  StartSet("data", {.replicas = 2, .scheduling_class = "zones"});
  Patch(kube::kReplicaGroups, "data", "spec: {minHealthy: 1, quorum: {maxUnavailable: 0}}");
  Annotate(kube::kStatefulSets, "data", "ballast.dev/group", "store");
  AddJoined("witness", 1);
  AwaitHealthy("store", 3);
  Await("the event", [&] { return !Events("data", "GroupKept").empty(); });
  AwaitGroups("data store");
  EXPECT_THAT(Evict("data-0"), IsRefusedFor("MaxUnavailableReached"));
  EXPECT_THAT(Evict("witness-0"), IsAllowed());
}

TEST_F(MembershipTest, AnIgnoredStatefulSetHasNoGroupWhateverItsNamespaceSays) {
  LabelNamespace();
  StartSet("cache", {.pod = {.annotations = kLingers}});
  Annotate(kube::kStatefulSets, "cache", "ballast.dev/ignore", "yes");
  Await("the warning", [&] { return !Events("cache", "AnnotationIgnored").empty(); });
  Annotate(kube::kStatefulSets, "cache", "ballast.dev/ignore", "true");
  AwaitGroups("");
  Await("every pod to go", [&] { return EvictEach({"cache-0", "cache-1", "cache-2"}) == 3; });
  Patch(kube::kStatefulSets, "cache", "spec: {replicas: 4}");
  Await("the new pod", [&] { return static_cast<bool>(Get(kube::kPods, "cache-3").Root()); });
  EXPECT_EQ(Get(kube::kPods, "cache-3")["spec"]["schedulerName"].Text(), "default-scheduler");
}

}  // namespace
}  // namespace ballast::lab
