#include <fmt/core.h>

#include "common/base/text.h"
#include "tests/cluster/volumes/volume_test.h"
#include "tests/lab/ballast.h"
#include "tests/lab/manifests.h"
#include "tests/support/kubernetes_version.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

constexpr const char* kMinSize = "ballast.dev/min-size";

// With an extender whose claim webhook sees every write of a claim, and fails closed. The chart's sees fewer.
class ManagedClaims : public VolumeTest {
 protected:
  void TearDown() override {
    if (extender) {
      Kubectl({"delete", "mutatingwebhookconfiguration", "claims"});
      Await("the webhook to go", [this] { return !RefusesAMistake(); });
    }
    VolumeTest::TearDown();
  }

  void StartExtender() {
    extender.emplace(TheCluster());
    extender->AwaitReady();
    Apply(fmt::format(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{name: claims}}
webhooks:
- name: claim.ballast.dev
  clientConfig: {{url: "{}", caBundle: "{}"}}
  rules: [{{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims]}}]
  sideEffects: None
  admissionReviewVersions: [v1])",
                      extender->WebhookUrl("/admit/claim"), EncodeBase64(TheCluster().Ca().Pem())));
    Await("the webhook to take effect", [this] { return RefusesAMistake(); });
  }

  bool RefusesAMistake() const {
    const auto reply = Api().Send(
        {.method = "POST",
         .target = kube::PathOf({kube::kClaims, ns}) + "?dryRun=All",
         .body = R"({"metadata":{"name":"x","annotations":{"resize.topolvm.io/initial-resize-group-by":"y"}}})"});
    return !reply && reply.error().message.find("claim.ballast.dev") != std::string::npos;
  }

  // `value` is YAML.
  void AnnotateSet(const std::string& key, const std::string& value) const {
    Patch(kube::kStatefulSets, "db", fmt::format("metadata: {{annotations: {{{}: {}}}}}", key, value));
  }
  void AwaitAnnotation(const std::string& claim, const std::string& key, const std::string& value) const {
    Await(fmt::format("{} to have {}: {}", claim, key, value), [&] { return Annotation(claim, key) == value; });
  }
  // Returns the request with which the last claim is made.
  std::string ScaleTo(int replicas) const {
    Patch(kube::kStatefulSets, "db", fmt::format("spec: {{replicas: {}}}", replicas));
    const std::string claim = fmt::format("data-db-{}", replicas - 1);
    Await(claim, [&] { return !Request(claim).empty(); });
    return Request(claim);
  }
  // A claim without a volume.
  void AddClaim(const std::string& name, const std::string& size, const std::string& spec = {}) const {
    Apply(
        fmt::format("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {}}}, spec: {{accessModes: "
                    "[ReadWriteOnce], resources: {{requests: {{storage: {}}}}}, {}}}}}",
                    name, size, spec));
  }
  Status Ask(const std::string& claim, const std::string& size) const {
    return Api().Patch(Named(kube::kClaims, claim),
                       fmt::format(R"({{"spec":{{"resources":{{"requests":{{"storage":"{}"}}}}}}}})", size));
  }

  std::optional<Extender> extender;
};

TEST_F(ManagedClaims, FollowTheirStatefulSetUnlessAPersonSetAValue) {
  Apply(StatefulSetYaml("db", {.replicas = 2, .storage_class = kStorageClass}));
  Apply(StatefulSetYaml("db-1", {.replicas = 1, .storage_class = kStorageClass}));
  Await("the claims", [&] { return !Request("data-db-1").empty() && !Request("data-db-1-0").empty(); });
  Annotate("data-db-0", kThreshold, "30%");
  AnnotateSet(kThreshold, "20%");
  AnnotateSet(kLimit, "50Gi");
  StartExtender();
  AwaitAnnotation("data-db-0", kLimit, "50Gi");
  AwaitAnnotation("data-db-1", kThreshold, "20%");

  Annotate("data-db-1", kLimit, "70Gi");
  AnnotateSet(kLimit, "60Gi");
  AnnotateSet(kThreshold, "null");
  AwaitAnnotation("data-db-0", kLimit, "60Gi");
  AwaitAnnotation("data-db-1", kThreshold, "");
  EXPECT_EQ(Annotation("data-db-1", kLimit), "70Gi");
  EXPECT_EQ(Annotation("data-db-0", kThreshold), "30%");
  EXPECT_EQ(Annotation("data-db-1-0", kLimit), "");

  Kubectl({"annotate", "pvc", "data-db-1", std::string(kLimit) + "-"});
  AwaitAnnotation("data-db-1", kLimit, "60Gi");
}

TEST_F(ManagedClaims, ANewOneStartsAtItsSiblingsSizeOnlyIfItsSetOptedIn) {
  StartExtender();
  driver->Bind({.ns = ns, .claim = "data-db-0", .size = GiB(40)});
  AddClaim("data-db-2030", "90Gi");
  Apply(StatefulSetYaml("db", {.replicas = 1, .storage_class = kStorageClass}));
  const std::string original = ScaleTo(2);
  EXPECT_NE(original, "40Gi");

  AnnotateSet(kLimit, "30Gi");
  EXPECT_EQ(ScaleTo(3), "30Gi");
  EXPECT_EQ(Annotation("data-db-2", kLimit), "30Gi");

  // What the driver could not give to one, it cannot give to the next.
  Must(Ask("data-db-0", "80Gi"));
  Patch(kube::kClaims, "data-db-0", "status: {allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}",
        "status");
  AnnotateSet(kLimit, "100Gi");
  const char* attainable = KubernetesMinor(Api()) >= 32 ? "40Gi" : "80Gi";
  EXPECT_EQ(ScaleTo(4), attainable);

  for (const char* claim : {"data-db-0", "data-db-1", "data-db-2"}) AwaitAnnotation(claim, kLimit, "100Gi");
  AnnotateSet(kLimit, "200GB");
  EXPECT_THAT(AwaitEvent("db", "InvalidAnnotation").message, HasSubstr("\"200Gi\""));
  EXPECT_EQ(ScaleTo(5), attainable);
  EXPECT_EQ(Annotation("data-db-4", kLimit), "100Gi");

  Apply(fmt::format(
      "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data-db-9, labels: {{app: db}}}}, spec: "
      "{{accessModes: [ReadWriteOnce], volumeName: restored, resources: {{requests: {{storage: 2Gi}}}}}}}}"));
  EXPECT_EQ(Request("data-db-9"), "2Gi");
  EXPECT_EQ(Annotation("data-db-9", kLimit), "100Gi");
  ExpectOnce("db", "InvalidAnnotation");
}

TEST_F(ManagedClaims, ARequestThatIsTooSmallIsKeptAndARecoveryIsNot) {
  StartExtender();
  driver->Bind(Growing("data"));
  driver->Bind({.ns = ns, .claim = "plain"});
  driver->Bind(Growing("opted-out", {{kLimit, "0"}}));
  for (const char* claim : {"plain", "opted-out"}) EXPECT_FALSE(Ask(claim, "32Mi")) << claim;
  EXPECT_FALSE(Ask("data", "0"));

  Must(Ask("data", "512Mi"));
  for (const char* size : {"32Mi", "64Mi"}) {
    Must(Ask("data", size));
    EXPECT_EQ(Request("data"), "512Mi") << size;
  }
  Must(Ask("data", "65Mi"));
  EXPECT_EQ(Request("data"), KubernetesMinor(Api()) >= 32 ? "65Mi" : "512Mi");
}

TEST_F(ManagedClaims, OneThatAScaleDownHasLeftGrowsToItsSiblingsSizeOnceItIsMounted) {
  StartExtender();
  AddClaim("data-db-0", "200Mi");
  Mounted(Growing("data-db-1"));
  Kubectl({"label", "pvc", "data-db-1", "app=db"});
  Apply(StatefulSetYaml("db", {.replicas = 1, .storage_class = "none"}));
  AwaitAnnotation("data-db-1", "ballast.dev/siblings-size", "200Mi");
  StartAgent();
  AwaitRequest("data-db-1", "200Mi");
}

TEST_F(ManagedClaims, APendingOneThatNeverGrewGetsKubernetesOwnError) {
  StartExtender();
  AddClaim("data", "100Gi", "storageClassName: none");
  Annotate("data", "resize.topolvm.io/storage_limit", "200Gi");
  EXPECT_THAT(Ask("data", "10Gi").error().message, HasSubstr("immutable after creation"));
}

TEST_F(ManagedClaims, MinSizeGrowsAnEmptyVolumeAsFarAsItsLimit) {
  Mounted(Growing("data", {{kMinSize, "200Mi"}}));
  StartAgent();
  AwaitRequest("data", "200Mi");
  EXPECT_THAT(AwaitEvent("data", "Resized").message, HasSubstr(kMinSize));
  AwaitEvent("data", "ResizeFinished");
  AwaitState("data", "ok");

  Annotate("data", kMinSize, "2Gi");
  AwaitState("data", "at_limit");
  EXPECT_EQ(Capacity("data"), "1Gi");
  EXPECT_THAT(AwaitEvent("data", "ResizeLimitReached").message, HasSubstr("min-size of 2Gi"));
  EXPECT_EQ(Annotation("data", kMark), "");
}

}  // namespace
}  // namespace ballast::lab
