#include "common/api/names.h"
#include "tests/cluster/deletes/delete_test.h"

// Rollouts by the real StatefulSet controller.
namespace ballast::lab {
namespace {

using testing::HasSubstr;

constexpr const char* kVersionLabel = "version";

// Pods of the version "bad" never become Ready.
class Versions : public Workload {
 public:
  bool Ready(const SimulatedPod& pod) override { return pod.labels.Get(kVersionLabel) != "bad"; }
};

class RolloutTest : public DeleteTest {
 protected:
  void RollOut(const std::string& version) const {
    Patch(kube::kStatefulSets, "db",
          fmt::format("spec: {{template: {{metadata: {{labels: {{{0}: {1}}}}}, spec: {{containers: [{{name: main, "
                      "image: {1}}}]}}}}}}",
                      kVersionLabel, version));
  }
  std::string VersionOf(const std::string& pod) const {
    return Get(kube::kPods, pod)["metadata"]["labels"][kVersionLabel].String();
  }
  void AwaitVersion(const std::string& pod, const std::string& version) const {
    Await(fmt::format("{} to be {}", pod, version), [&] { return VersionOf(pod) == version; });
  }
  void AwaitRolledOut(const std::string& version) const {
    for (const char* pod : {"db-2", "db-1", "db-0"}) AwaitVersion(pod, version);
    AwaitHealthy("db", 3);
  }

  std::optional<double> WaitOf(const std::string& pod) const {
    return extender->Metric(
        fmt::format(R"(ballast_delete_wait_seconds{{namespace="{}",group="db",pod="{}"}})", ns, pod));
  }

  // The controller is then paused, so that none of its own retries can be taken for Ballast's doing.
  void StartBlockedRollout() {
    StartDb({}, "deletes: Refuse, settleTime: 1h");
    RollOut("new");
    Await("the controller to store the new revision", [&] {
      const JsonDocument set = Get(kube::kStatefulSets, "db");
      return set["status"]["updateRevision"].Text() != set["status"]["currentRevision"].Text();
    });
    AwaitEvent("db-2", "DeleteRefused");
    TheCluster().Controllers().Signal(SIGSTOP);
    // A delete that the controller had already sent is answered before this one.
    EXPECT_THAT(TryDelete("db-2", R"({"dryRun":["All"]})"), IsRefusedWith("settleTime"));
    EXPECT_FALSE(Touched("db-2"));
  }
  bool Touched(const std::string& pod) const {
    return static_cast<bool>(Get(kube::kPods, pod)["metadata"]["annotations"][api::kRetryDeleteAnnotation]);
  }
  void AwaitTouchAndRollout() const {
    Await("the pod to be touched", [&] { return Touched("db-2"); });
    TheCluster().Controllers().Signal(SIGCONT);
    AwaitRolledOut("new");
  }

  void TearDown() override {
    TheCluster().Controllers().Signal(SIGCONT);
    DeleteTest::TearDown();
  }
};

TEST_F(RolloutTest, WaitsForAMemberThatIsDown) {
  StartDb();
  Break("db-0");
  RollOut("new");
  Await("the controller to pass the advice on", [&] {
    return testing::Value(
        Events("db", "FailedDelete"),
        testing::Contains(testing::Field(&SeenEvent::message, HasSubstr("kubectl delete pod -n " + ns + " db-0"))));
  });
  Await("the wait to be exported", [&] { return WaitOf("db-2") > 0; });
  EXPECT_EQ(VersionOf("db-2"), "");
  // As the refusal advises.
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
  AwaitRolledOut("new");
  Await("the wait to end", [&] { return !WaitOf("db-2"); });
}

TEST_F(RolloutTest, IsWokenWhenTheObstacleGoes) {
  StartBlockedRollout();
  SetQuorum("");
  AwaitTouchAndRollout();
}

TEST_F(RolloutTest, IsWokenByAnExtenderThatDidNotRefuseIt) {
  StartBlockedRollout();
  extender->Stop(SIGKILL);
  SetQuorum("");
  StartExtender();
  AwaitTouchAndRollout();
}

TEST_F(RolloutTest, APersonsRefusedDeleteLeavesThePodUntouched) {
  StartDb();
  Break("db-1");
  EXPECT_THAT(TryDelete("db-0"), IsRefusedFor("QuorumWouldBeLost"));
  ASSERT_TRUE(WaitOf("db-0"));
  SetReady("db-1", "true");
  Await("the wait to be forgotten", [&] { return !WaitOf("db-0"); });
  EXPECT_FALSE(Touched("db-0"));
}

class EitherPolicyTest : public RolloutTest, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EitherPolicyTest, testing::Values("Parallel", "OrderedReady"),
                         [](const auto& policy) { return policy.param; });

TEST_P(EitherPolicyTest, ABadImageAndBackNeedsNoOverride) {
  Kubelet().SetWorkload(ns, std::make_shared<Versions>());
  SetQuorum("");
  std::string set = StatefulSetYaml("db", {.scheduling_class = "guarded"});
  Apply(set.replace(set.find("Parallel"), 8, GetParam()));
  AwaitHealthy("db", 3);
  RollOut("bad");
  AwaitVersion("db-2", "bad");
  AwaitHealthy("db", 2);
  RollOut("good");
  // Kubernetes itself waits for ever for the broken pod under this policy.
  if (GetParam() == "OrderedReady") {
    EXPECT_THAT(TryDelete("db-2"), IsAllowed());
  }
  AwaitRolledOut("good");
}

}  // namespace
}  // namespace ballast::lab
