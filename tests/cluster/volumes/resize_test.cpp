#include <fmt/core.h>

#include "tests/cluster/volumes/scripted_filesystem.h"
#include "tests/cluster/volumes/volume_test.h"
#include "tests/support/kubernetes_version.h"

namespace ballast::lab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using Resize = VolumeTest;

constexpr const char* kFailedTotal = "pvcautoresizer_failed_resize_total";

TEST_F(Resize, RoundsToAWholeGibWithinTheLimitOrToAFinerUnit) {
  Annotations annotations{{kIncrease, "20Mi"}, {kLimit, "350Mi"}};
  MountedFull({ns, "coarse", MiB(50), annotations});
  annotations[kRoundTo] = "10Mi";
  MountedFull({ns, "fine", MiB(50), annotations});
  StartAgent();
  AwaitState("coarse", "ok");
  AwaitState("fine", "ok");
  EXPECT_EQ(Capacity("coarse"), "350Mi");
  EXPECT_EQ(Capacity("fine"), "70Mi");
  EXPECT_EQ(Metric("ballast_volume_limit_bytes", "fine"), MiB(350).count);
}

TEST_F(Resize, JudgesBytesAloneWhereInodesAreUnknown) {
  ScriptedFilesystem ceph(BoundAt(Growing("ceph")), Figures(MiB(64), MiB(32), 12, ~0ULL));
  const ScriptedFilesystem btrfs(BoundAt(Growing("btrfs")), Figures(MiB(64), MiB(32), 0, 0));
  StartAgent();
  for (const char* claim : {"ceph", "btrfs"}) {
    AwaitState(claim, "ok");
    EXPECT_EQ(Metric(kUsedBytes, claim), MiB(32).count);
  }
  EXPECT_THAT(agent->Scrape(), testing::Not(HasSubstr("ballast_volume_inodes")));
  ceph.Answer(Figures(MiB(64), MiB(1), 12, ~0ULL));
  AwaitRequest("ceph", "128Mi");
}

TEST_F(Resize, AnExpansionThatNeverFinishesIsOneRequestAWarningAndAGauge) {
  MountedFull(Stalling("data"));
  StartAgent({"--stuck-after=2s"});
  AwaitState("data", "stuck");
  EXPECT_EQ(AwaitEvent("data", "ResizeStuck").type, "Warning");
  AwaitMark("data", "stuck");

  Patch(kube::kClaims, "data",
        "status: {conditions: [{type: ControllerResizeError, status: 'True', message: the pool is full}]}", "status");
  AwaitState("data", "failing");
  // An older API server drops this field.
  if (KubernetesMinor(Api()) >= 32) {
    Patch(kube::kClaims, "data", "status: {allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}",
          "status");
    AwaitState("data", "infeasible");
    EXPECT_THAT(AwaitEvent("data", "ResizeInfeasible").message,
                AllOf(HasSubstr("128Mi"), HasSubstr("the pool is full")));
    AwaitMark("data", "infeasible");
  }
  EXPECT_EQ(Request("data"), "128Mi");
  ExpectOnce("data", "Resized");
  ExpectOnce("data", "ResizeStuck");
}

TEST_F(Resize, AnExpansionThatLeavesTheFilesystemUnchangedIsReportedWithItsWayOut) {
  MountedFull(Stalling("data"));
  StartAgent({"--stuck-after=1s"});
  AwaitRequest("data", "128Mi");
  Patch(kube::kClaims, "data", "status: {capacity: {storage: 128Mi}}", "status");
  AwaitMark("data", "not_grown");
  EXPECT_EQ(Request("data"), "128Mi");
  Await("the advice", [&] {
    return std::ranges::any_of(Events("data", "ResizeStuck"), [](const SeenEvent& event) {
      return event.message.ends_with(std::string("remove the annotation ") + kPreviousCapacity);
    });
  });
  Kubectl({"annotate", "pvc/data", std::string(kPreviousCapacity) + "-"});
  AwaitRequest("data", "192Mi");
}

TEST_F(Resize, AFilesystemWhoseSizeOnlyDriftsGetsOneResizeAcrossRestarts) {
  ScriptedFilesystem pool(BoundAt({ns, "data", GiB(10), {{kLimit, "100Gi"}, {kIncrease, "20%"}}}),
                          Figures(GiB(10), {0}));
  StartAgent({"--stuck-after=1s"});
  AwaitRequest("data", "12Gi");
  Patch(kube::kClaims, "data", "status: {capacity: {storage: 12Gi}}", "status");
  for (const Bytes drift : {KiB(4), MiB(-300), MiB(300)}) {
    pool.Answer(Figures({GiB(10).count + drift.count}, {0}));
    StartAgent({"--stuck-after=1s"});
    AwaitRounds();
    ASSERT_EQ(Request("data"), "12Gi");
    AwaitState("data", "not_grown");
  }
  pool.Answer(Figures(GiB(12), GiB(2)));
  AwaitState("data", "ok");
  Await("the record to go", [&] { return Annotation("data", "ballast.dev/awaited-bytes").empty(); });
}

TEST_F(Resize, AFilesystemThatGrowsWithoutGainingInodesGetsOneResizeForThem) {
  ScriptedFilesystem filesystem(BoundAt(Growing("data")), Figures(MiB(64), MiB(32), 1000, 0));
  StartAgent();
  AwaitRequest("data", "128Mi");
  filesystem.Answer(Figures(MiB(128), MiB(96), 1000, 0));
  Patch(kube::kClaims, "data", "status: {capacity: {storage: 128Mi}}", "status");
  AwaitEvent("data", "ResizeFinished");
  AwaitRounds();
  ASSERT_EQ(Request("data"), "128Mi");
  AwaitMark("data", "not_grown");
  EXPECT_THAT(AwaitEvent("data", "ResizeStuck").message, HasSubstr("gained no inodes"));
}

TEST_F(Resize, ANewAgentForecastsTheLimitFromTheStoredDaysAndAddsToThem) {
  const std::string path = Mounted(Growing("data"));
  Fill(path, MiB(40));
  std::string history = FormatTime(WallNow() - 7h);
  for (int ago = 1; ago < 8; ++ago)
    history += fmt::format(" {:.10}={}", FormatTime(WallNow() - ago * 24h), MiB(40 - 4 * ago).count);
  Annotate("data", "ballast.dev/usage-history", history);
  StartAgent();
  Await("a forecast", [&] { return Metric("ballast_volume_time_until_limit_seconds", "data").has_value(); });
  EXPECT_NEAR(*Metric("ballast_volume_time_until_limit_seconds", "data") / 86400, (1024 - 40) / 4.0, 5);
  Await("today's peak", [&] { return Annotation("data", "ballast.dev/usage-history").ends_with("=41943040"); });
}

TEST_F(Resize, PerconasClaimGrowsOnlyOnceItsOperatorAllowsThat) {
  Apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: perconaservermongodbs.psmdb.percona.com}
spec:
  group: psmdb.percona.com
  scope: Namespaced
  names: {kind: PerconaServerMongoDB, plural: perconaservermongodbs}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}})");
  const auto write = [&](const std::string& spec) {
    return TheCluster().TryApply(
        "{apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB, metadata: {name: db}, spec: {" + spec + "}}",
        ns);
  };
  Await("the kind", [&] { return static_cast<bool>(write("crVersion: 1.22.0")); });
  MountedFull(Growing("data"));
  Kubectl({"label", "pvc", "data", "app.kubernetes.io/managed-by=percona-server-mongodb-operator",
           "app.kubernetes.io/instance=db"});
  const std::string before = Request("data");
  StartAgent();
  EXPECT_THAT(AwaitEvent("data", "ResizeRefused").message, HasSubstr("enableExternalAutoscaling"));
  EXPECT_EQ(Request("data"), before);
  Must(write("crVersion: 1.22.0, storageScaling: {enableExternalAutoscaling: true}"));
  StartAgent();
  AwaitEvent("data", "Resized");
}

TEST_F(Resize, ACooldownSurvivesARestartAndTheStepHasAMinimum) {
  const std::string path = MountedFull(
      Growing("data", {{kIncrease, "1%"}, {"ballast.dev/min-increase", "36Mi"}, {"ballast.dev/cooldown", "6h"}}));
  StartAgent();
  AwaitState("data", "ok");
  EXPECT_EQ(Capacity("data"), "100Mi");
  agent->Stop(SIGKILL);

  Fill(path, MiB(36));
  StartAgent();
  AwaitMark("data", "cooldown");
  EXPECT_THAT(AwaitEvent("data", "ResizeCooldown").message, HasSubstr("6h"));
  EXPECT_EQ(Request("data"), "100Mi");

  Annotate("data", "ballast.dev/last-resize", FormatTime(WallNow() - 6h));
  AwaitRequest("data", "136Mi");
  EXPECT_EQ(Annotation("data", kMark), "");
}

TEST_F(Resize, ANewCapacityWithTheOldFreeSpaceIsOneResize) {
  ScriptedFilesystem filesystem(BoundAt(Growing("data", {{kIncrease, "448Mi"}})), Figures(MiB(64), MiB(4)));
  StartAgent();
  AwaitRequest("data", "512Mi");
  Patch(kube::kClaims, "data", "status: {capacity: {storage: 512Mi}}", "status");
  filesystem.Answer(Figures(MiB(512), MiB(4)));
  AwaitEvent("data", "ResizeFinished");
  filesystem.Answer(Figures(MiB(512), MiB(452)));
  AwaitState("data", "ok");
  EXPECT_EQ(Request("data"), "512Mi");
  ExpectOnce("data", "Resized");
}

TEST_F(Resize, APendingManualRequestIsNeverLowered) {
  const ScriptedFilesystem full(BoundAt({ns, "data", GiB(10), {{kLimit, "100Gi"}}}), Figures(GiB(10), {0}));
  Patch(kube::kClaims, "data", "spec: {resources: {requests: {storage: 50Gi}}}");
  StartAgent();
  AwaitState("data", "expanding");
  AwaitRounds();
  EXPECT_EQ(Request("data"), "50Gi");
  EXPECT_EQ(Annotation("data", kPreviousCapacity), "");
  EXPECT_EQ(Metric(kFailedTotal, "data"), 0);
}

TEST_F(Resize, AClaimWithoutACapacityIsSkippedQuietly) {
  MountedFull(Growing("data"));
  Patch(kube::kClaims, "data", "status: {capacity: null}", "status");
  StartAgent();
  AwaitState("data", "unknown");
  AwaitRounds();
  EXPECT_EQ(Request("data"), "64Mi");
  EXPECT_EQ(Metric(kFailedTotal, "data"), 0);
  EXPECT_THAT(Kubectl({"get", "events", "--field-selector=source=ballast-agent", "--output=name"}), IsEmpty());

  Patch(kube::kClaims, "data", "status: {capacity: {storage: 64Mi}}", "status");
  AwaitRequest("data", "128Mi");
}

TEST_F(Resize, AFilesystemSomewhatSmallerOrLargerThanItsClaimResizesAsUsual) {
  const Annotations limit{{kLimit, "1Ti"}};
  const ScriptedFilesystem smaller(BoundAt({ns, "smaller", GiB(100), limit}), Figures(GiB(98), GiB(1)));
  const ScriptedFilesystem larger(BoundAt({ns, "larger", GiB(100), limit}), Figures(GiB(107), GiB(1)));
  StartAgent();
  AwaitRequest("smaller", "110Gi");
  AwaitRequest("larger", "110Gi");
  EXPECT_EQ(Annotation("larger", kPreviousCapacity), std::to_string(GiB(107).count));
}

TEST_F(Resize, FoldersOfOneFullShareAreFlaggedAndNotResized) {
  const Annotations limit{{kLimit, "100Gi"}};
  const std::string first = BoundAt({ns, "first", GiB(1), limit});
  const ScriptedFilesystem share(first, Figures(GiB(1024), GiB(51)));
  BindMount(first, BoundAt({ns, "second", GiB(1), limit}));
  StartAgent();
  for (const char* claim : {"first", "second"}) {
    AwaitMark(claim, "shared");
    EXPECT_EQ(Metric("ballast_volume_shared", claim), 1);
    EXPECT_EQ(AwaitEvent(claim, "SharedFilesystem").type, "Warning");
    EXPECT_EQ(Request(claim), "1Gi");
  }
}

TEST_F(Resize, AQuotaRefusalIsAWarningWithItsCauseAndBacksOff) {
  MountedFull(Growing("data"));
  const auto set_quota = [this](const std::string& size) {
    Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: disks}, spec: {hard: {requests.storage: " + size +
          "}}}");
  };
  set_quota("100Mi");
  Await("the quota to count the claim", [&] {
    return Get({"v1", "resourcequotas", "ResourceQuota"}, "disks")["status"]["used"]["requests.storage"].Text() ==
           "64Mi";
  });
  const MonoTime started = MonoNow();
  StartAgent();
  const SeenEvent event = AwaitEvent("data", "ResizeQuotaExceeded");
  EXPECT_EQ(event.type, "Warning");
  EXPECT_THAT(event.message, AllOf(HasSubstr("128Mi"), HasSubstr("exceeded quota: disks")));
  AwaitState("data", "quota");
  AwaitMark("data", "quota");
  Await("a second try", [&] { return Metric(kFailedTotal, "data") >= 2; });
  EXPECT_GE(MonoNow() - started, 2s);

  set_quota("1Gi");
  AwaitState("data", "ok");
  EXPECT_EQ(Capacity("data"), "128Mi");
  EXPECT_EQ(Annotation("data", kMark), "");
}

TEST_F(Resize, AFullClaimAtItsLimitIsMarkedUntilTheLimitIsRaised) {
  MountedFull(Growing("data", {{kLimit, "64Mi"}}));
  Mounted(Growing("empty", {{kLimit, "64Mi"}}));
  StartAgent();
  AwaitMark("data", "at_limit");
  Await("the gauge", [&] { return Metric("ballast_volume_cannot_grow", "data") == 1; });
  EXPECT_GE(Metric("pvcautoresizer_limit_reached_total", "data"), 1);
  EXPECT_EQ(Metric("pvcautoresizer_limit_reached_total", "empty"), 0);
  AwaitRounds();
  ExpectOnce("data", "ResizeLimitReached");

  Annotate("data", kLimit, "100Mi");
  AwaitRequest("data", "100Mi");
  EXPECT_EQ(Annotation("data", kMark), "");
}

TEST_F(Resize, AClassThatCannotExpandIsNamedAndNotTried) {
  Patch(kube::kStorageClasses, kStorageClass, "allowVolumeExpansion: false");
  MountedFull(Growing("data"));
  StartAgent();
  EXPECT_THAT(AwaitEvent("data", "ResizeRefused").message, HasSubstr("allowVolumeExpansion"));
  EXPECT_EQ(Metric(kFailedTotal, "data"), 0);
  Patch(kube::kStorageClasses, kStorageClass, "allowVolumeExpansion: true");
  AwaitRequest("data", "128Mi");
}

TEST_F(Resize, SeveralAgentsOfOneSharedVolumeMakeOneResize) {
  const VolumeSpec spec = Growing("data");
  const std::string path = Mounted(spec);
  StartAgent();
  std::vector<std::unique_ptr<Agent>> agents;
  for (int number = 1; number <= 3; ++number) {
    const std::string node = fmt::format("node-{}", number);
    const std::string root = driver->KubeletRoot() + node;
    BindMount(path, root + "/pods/uid/volumes/kubernetes.io~nfs/" + StorageDriver::VolumeName(spec));
    agents.push_back(std::make_unique<Agent>(TheCluster(), AgentOptions{root, node, number, "", {"--interval=10ms"}}));
    agents.back()->AwaitReady();
  }
  Fill(path, MiB(60));
  double resizes = 0;
  AwaitEvent("data", "ResizeFinished");
  for (const auto& other : agents) {
    Await("each agent to see the growth", [&] { return other->Metric(kCapacityBytes, ns, "data") == MiB(128).count; });
  }
  AwaitRounds();
  for (const auto& other : agents) resizes += *other->Metric("pvcautoresizer_success_resize_total", ns, "data");
  EXPECT_EQ(resizes + *Metric("pvcautoresizer_success_resize_total", "data"), 1);
  EXPECT_EQ(Request("data"), "128Mi");
  ExpectOnce("data", "Resized");
}

}  // namespace
}  // namespace ballast::lab
