#include "tests/cluster/volumes/volume_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace ballast::lab {

void VolumeTest::SetUp() {
  ClusterTest::SetUp();
  driver.emplace(Api(), TheCluster().Files());
  driver->AddClass();
}

void VolumeTest::TearDown() {
  if (agent && HasFailure()) fmt::print("The agent's log:\n{}\n", agent->LogTail());
  if (agent && agent->Running()) {
    EXPECT_EQ(agent->Stop(), 0);
  }
  agent.reset();
  driver.reset();
  ClusterTest::TearDown();
}

void VolumeTest::StartAgent(std::vector<std::string> flags, const std::string& kubeconfig) {
  if (std::ranges::none_of(flags, [](const std::string& flag) { return flag.starts_with("--interval"); })) {
    flags.emplace_back("--interval=100ms");
  }
  agent.emplace(TheCluster(),
                AgentOptions{.kubelet_root = driver->KubeletRoot(), .kubeconfig = kubeconfig, .flags = flags});
  agent->AwaitReady();
}

VolumeSpec VolumeTest::Growing(const std::string& claim, Annotations annotations) const {
  annotations.insert({{kLimit, "1Gi"}, {kIncrease, "64Mi"}, {kRoundTo, "1Mi"}});
  return {.ns = ns, .claim = claim, .annotations = std::move(annotations)};
}

VolumeSpec VolumeTest::Stalling(const std::string& claim, Annotations annotations) const {
  VolumeSpec spec = Growing(claim, std::move(annotations));
  spec.expansion_time.reset();
  return spec;
}

std::string VolumeTest::Mounted(const VolumeSpec& spec) {
  driver->Provision(spec);
  return driver->Publish(spec);
}

std::string VolumeTest::MountedFull(const VolumeSpec& spec) {
  const std::string staged = driver->Provision(spec);
  Fill(staged, {static_cast<std::int64_t>(std::filesystem::space(staged).available / 100 * 95)});
  return driver->Publish(spec);
}

std::string VolumeTest::BoundAt(const VolumeSpec& spec) const {
  driver->Bind(spec);
  return driver->MountPoint(StorageDriver::VolumeName(spec));
}

std::string VolumeTest::AddPod(const std::string& name, const std::string& volumes) const {
  Apply(
      fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {}}}, spec: {{nodeName: node, "
                  "containers: [{{name: main, image: none}}], volumes: [{}]}}}}",
                  name, volumes));
  return Get(kube::kPods, name)["metadata"]["uid"].String();
}

std::string VolumeTest::Request(const std::string& claim) const {
  return Get(kube::kClaims, claim)["spec"]["resources"]["requests"]["storage"].String();
}

std::string VolumeTest::Capacity(const std::string& claim) const {
  return Get(kube::kClaims, claim)["status"]["capacity"]["storage"].String();
}

std::string VolumeTest::Annotation(const std::string& claim, const std::string& key) const {
  return Get(kube::kClaims, claim)["metadata"]["annotations"][key].String();
}

void VolumeTest::Annotate(const std::string& claim, const std::string& key, const std::string& value) const {
  Patch(kube::kClaims, claim, fmt::format("metadata: {{annotations: {{{}: '{}'}}}}", key, value));
}

void VolumeTest::AwaitRequest(const std::string& claim, const std::string& size) const {
  Await(claim + " to request " + size, [&] { return Request(claim) == size; });
}

void VolumeTest::AwaitState(const std::string& claim, const std::string& state) const {
  Await(claim + " to be " + state,
        [&] { return Metric("ballast_volume_resize_state", claim, fmt::format("state=\"{}\"", state)) == 1; });
}

void VolumeTest::AwaitMark(const std::string& claim, const std::string& mark) const {
  Await(fmt::format("{} to be marked \"{}\"", claim, mark), [&] { return Annotation(claim, kMark) == mark; });
}

void VolumeTest::AwaitMeasured(const std::string& claim) const {
  Await(claim + " to be measured", [&] { return Metric(kCapacityBytes, claim).has_value(); });
}

SeenEvent VolumeTest::AwaitEvent(const std::string& claim, const std::string& reason) const {
  Await(reason + " on " + claim, [&] { return !Events(claim, reason).empty(); });
  return Events(claim, reason).front();
}

void VolumeTest::AwaitRounds(int rounds) const {
  std::optional<double> last;
  Await("the agent to go round", [&] {
    const auto now = MetricValue(agent->Scrape(), "pvcautoresizer_loop_seconds_total");
    return std::exchange(last, now) != now && rounds-- == 0;
  });
}

void VolumeTest::ExpectOnce(const std::string& claim, const std::string& reason) const {
  EXPECT_EQ(AwaitEvent(claim, reason).count, 1) << reason;
  EXPECT_EQ(Events(claim, reason).size(), 1) << reason;
}

}  // namespace ballast::lab
