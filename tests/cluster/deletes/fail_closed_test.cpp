#include <atomic>

#include "common/api/names.h"
#include "common/base/parallel.h"
#include "tests/cluster/deletes/delete_test.h"
#include "tests/lab/provisioner.h"

// The chart's own webhooks, while Ballast is too busy to answer or is down.
namespace ballast::lab {
namespace {

using testing::Not;

class FailClosedTest : public DeleteTest {
 protected:
  // The webhook knows the controllers that clean up by their names.
  static void SetUpTestSuite() { TheCluster().StartControllers({"--use-service-account-credentials"}); }
  static void TearDownTestSuite() { TheCluster().StartControllers({}); }
  void TearDown() override {
    RemoveWebhooks(TheCluster());
    DeleteTest::TearDown();
  }
  void AwaitMarked(int members, const kube::Resource& kind = kube::kPods) const {
    Await(fmt::format("{} marked {}", members, kind.plural), [&] {
      int marked = 0;
      Must(Api().List({kind, ns}, [&](JsonView object) {
        marked += object["metadata"]["annotations"][api::kGuardedAnnotation] ? 1 : 0;
      }));
      return marked == members;
    });
  }
  void StartAndStopBallast() {
    StartDb({.storage_class = "zonal", .pod = {.annotations = kLingers}});
    AwaitMarked(3);
    AwaitMarked(3, kube::kClaims);
    RegisterChartWebhooks(TheCluster());
    extender->Stop(SIGKILL);
  }

  const Provisioner zonal{TheCluster(), "zonal", kZoneLabel};
};

TEST_F(FailClosedTest, ASoundMemberStaysWhileABrokenOneTheOverrideAndOtherPodsPass) {
  StartAndStopBallast();
  EXPECT_THAT(testing::PrintToString(TryDelete("db-0")), testing::HasSubstr("member-delete.ballast.dev"));
  SetReady("db-1", "false");
  EXPECT_THAT(TryDelete("db-1"), IsAllowed());
  Annotate(kube::kPods, "db-0", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
  Apply(PodYaml("web", {.app = "web", .spec = "nodeName: a1"}));
  EXPECT_THAT(TryDelete("web"), IsAllowed());
  EXPECT_THAT(TryDelete("db-2"), Not(IsAllowed()));
}

TEST_F(FailClosedTest, ASoundMemberKeepsItsImageAndAnyMemberItsClaim) {
  StartAndStopBallast();
  const auto set_image = [&](const std::string& pod) -> Status {
    return Api().Patch(Named(kube::kPods, pod), R"([{"op":"replace","path":"/spec/containers/0/image","value":"new"}])",
                       kube::PatchType::kJson);
  };
  EXPECT_THAT(testing::PrintToString(set_image("db-0")), testing::HasSubstr("member-restart.ballast.dev"));
  SetReady("db-1", "false");
  EXPECT_THAT(set_image("db-1"), IsAllowed());

  const auto delete_claim = [&](const std::string& name) { return Api().Delete(Named(kube::kClaims, name)); };
  EXPECT_THAT(testing::PrintToString(delete_claim("data-db-1")), testing::HasSubstr("member-claim-delete.ballast.dev"));
  Annotate(kube::kClaims, "data-db-1", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  EXPECT_THAT(delete_claim("data-db-1"), IsAllowed());
  Apply(
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: scratch}, "
      "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}");
  EXPECT_THAT(delete_claim("scratch"), IsAllowed());
}

TEST_F(FailClosedTest, AWorkloadCanBeRemoved) {
  StartAndStopBallast();
  Delete(kube::kStatefulSets, "db");
  for (const char* pod : {"db-0", "db-1", "db-2"})
    Await(pod, [&] { return static_cast<bool>(Get(kube::kPods, pod)["metadata"]["deletionTimestamp"]); });
}

TEST_F(FailClosedTest, ANamespaceCanBeRemoved) {
  StartAndStopBallast();
  Delete(kube::kNamespaces, ns);
  for (const char* pod : {"db-0", "db-1", "db-2"}) {
    Await(pod, [&] { return static_cast<bool>(Get(kube::kPods, pod)["metadata"]["deletionTimestamp"]); });
    Annotate(kube::kPods, pod, kLingerAnnotation, "");
  }
  Await("the claims to go", [&] { return Kubectl({"get", "pvc", "-o", "name"}).empty(); });
}

TEST_F(FailClosedTest, OnlyTheMembersOfAGroupThatRefusesDeletesAreMarked) {
  const auto await_marks = [&](int members) {
    AwaitMarked(members);
    AwaitMarked(members, kube::kClaims);
  };
  StartDb({.storage_class = "zonal"});
  await_marks(3);
  SetQuorum("deletes: Warn");
  await_marks(0);
  SetQuorum("");
  await_marks(3);
  ASSERT_THAT(TryScale(2), IsAllowed());
  await_marks(2);
  Annotate(kube::kStatefulSets, "db", std::string(api::kIgnoreAnnotation), "true");
  await_marks(0);
}

TEST_F(FailClosedTest, DeletingEveryMemberAtOnceCostsNoQuorumAlsoWhileBallastHangs) {
  const int groups = static_cast<int>(Setting("BALLAST_GROUPS", 20));
  SetQuorum("");
  const auto name = [](std::size_t member) { return fmt::format("db{}-{}", member / 3, member % 3); };
  for (int group = 0; group < groups; ++group)
    Apply(GroupYaml(fmt::format("db{}", group), "className: guarded, replicas: 3"));
  for (int i = 0; i < 3 * groups; ++i) {
    Apply(PodYaml(name(i), {.app = fmt::format("db{}", i / 3),
                            .annotations = kLingers,
                            .spec = fmt::format("nodeName: {:c}1", 'a' + i % 3)}));
  }
  AwaitMarked(3 * groups);
  RegisterChartWebhooks(TheCluster());
  std::vector<std::atomic<int>> gone(groups);
  const auto delete_all = [&] {
    for (std::atomic<int>& count : gone) count = 0;
    InParallel(gone.size() * 3, gone.size() * 3, [&](std::size_t i) { gone[i / 3] += TryDelete(name(i)) ? 1 : 0; });
    return std::ranges::max_element(gone)->load();
  };
  extender->Signal(SIGSTOP);
  EXPECT_EQ(delete_all(), 0);
  extender->Signal(SIGCONT);
  Await("a delete to pass", [&] { return delete_all() > 0; });
  EXPECT_EQ(delete_all(), 1);
}

}  // namespace
}  // namespace ballast::lab
