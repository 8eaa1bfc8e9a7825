#include "common/api/names.h"
#include "tests/cluster/deletes/delete_test.h"
#include "tests/lab/provisioner.h"

// A claim holds a copy of its group's data.
namespace ballast::lab {
namespace {

class ClaimTest : public DeleteTest {
 protected:
  void SetUp() override {
    DeleteTest::SetUp();
    provisioner_.emplace(TheCluster(), "zonal", std::string(kube::kZoneLabel));
  }
  Status TryDeleteClaim(const std::string& pod) const { return Api().Delete(Named(kube::kClaims, "data-" + pod)); }

 private:
  std::optional<Provisioner> provisioner_;
};

TEST_F(ClaimTest, TheOnlyCopyStaysWhileItsWorkloadExists) {
  StartDb({.replicas = 1, .storage_class = "zonal"});
  EXPECT_THAT(TryDeleteClaim("db-0"), IsRefusedFor("LastCopy"));
  SetReady("db-0", "false");
  EXPECT_THAT(TryDeleteClaim("db-0"), IsRefusedFor("LastCopy"));
  Delete(kube::kStatefulSets, "db");
  EXPECT_THAT(TryDeleteClaim("db-0"), IsAllowed());
}

TEST_F(ClaimTest, ThatOfAMemberWithNoPodStaysUntilAnotherHasASoundCopy) {
  StartDb({.storage_class = "zonal"});
  // The API server takes no pod whose PriorityClass is missing.
  Patch(
      kube::kStatefulSets, "db",
      "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}, template: {spec: {priorityClassName: missing}}}");
  Await("the controller to see that", [&] {
    const JsonDocument set = Get(kube::kStatefulSets, "db");
    return set["status"]["observedGeneration"].Int() == set["metadata"]["generation"].Int();
  });
  ASSERT_THAT(TryDelete("db-2"), IsAllowed());
  Await("db-2 to go", [&] { return Uid("db-2").empty(); });
  const auto try_deleting = [&] { return Api().Delete(Named(kube::kClaims, "data-db-2"), R"({"dryRun":["All"]})"); };
  EXPECT_THAT(try_deleting(), IsAllowed());

  SetReady("db-0", "false");
  SetReady("db-1", "false");
  Await("the refusal", [&] { return IsRefusedWith("annotate the PVC").Matches(try_deleting()); });
  Annotate(kube::kClaims, "data-db-2", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  EXPECT_THAT(try_deleting(), IsAllowed());
  Annotate(kube::kClaims, "data-db-2", std::string(api::kOverrideAnnotation), "");
  EXPECT_THAT(TryDeleteClaim("db-2"), IsRefusedFor("LastCopy"));

  ASSERT_THAT(TryScale(0), IsAllowed());
  EXPECT_THAT(TryDeleteClaim("db-2"), IsAllowed());
}

TEST_F(ClaimTest, AMemberWhoseClaimWasDeletedIsReportedAndKeepsTheOnlyCopy) {
  StartDb({.replicas = 1, .storage_class = "zonal"});
  Kubectl({"label", "namespace", ns, "ballast.dev/enabled-"});
  Await("the delete", [&] { return static_cast<bool>(TryDeleteClaim("db-0")); });
  Kubectl({"label", "namespace", ns, "ballast.dev/enabled=true"});
  AwaitCondition("db", "ClaimsKept", "False", "ClaimTerminating");
  AwaitEvent("db", "ClaimTerminating");
  Await("the webhooks", [&] { return IsRefusedFor("LastCopy").Matches(Evict("db-0", R"({"dryRun":["All"]})")); });
  EXPECT_THAT(TryDelete("db-0"), IsRefusedFor("LastCopy"));
  Annotate(kube::kPods, "db-0", std::string(api::kOverrideAnnotation), FormatTime(WallNow() + 1h));
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-0")); });
}

TEST_F(ClaimTest, OneOfThreeMembersIsRebuiltAtATime) {
  StartDb({.storage_class = "zonal"});
  EXPECT_THAT(TryDeleteClaim("db-0"), IsAllowed());
  EXPECT_THAT(TryDeleteClaim("db-1"), IsRefusedFor("QuorumWouldBeLost"));
  AwaitHealthy("db", 2);
  EXPECT_THAT(Evict("db-1"), testing::AllOf(IsRefusedFor("QuorumWouldBeLost"), IsRefusedWith("or delete its pod")));
  EXPECT_THAT(TryDelete("db-0"), IsAllowed());
}

TEST_F(ClaimTest, ThatOfABrokenMemberMayGoAndSoMayAllWithTheirNamespace) {
  StartDb({.storage_class = "zonal"});
  Break("db-1");
  EXPECT_THAT(TryDeleteClaim("db-1"), IsAllowed());
  Delete(kube::kNamespaces, ns);
  Await("the claims to go", [&] { return Kubectl({"get", "pvc", "-o", "name"}).empty(); });
}

}  // namespace
}  // namespace ballast::lab
