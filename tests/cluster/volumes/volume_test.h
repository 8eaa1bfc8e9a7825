#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/lab/agent.h"
#include "tests/lab/storage_driver.h"
#include "tests/support/cluster_test.h"

namespace ballast::lab {

inline constexpr const char* kLimit = "resize.topolvm.io/storage_limit";
inline constexpr const char* kThreshold = "resize.topolvm.io/threshold";
inline constexpr const char* kIncrease = "resize.topolvm.io/increase";
inline constexpr const char* kPreviousCapacity = "resize.topolvm.io/pre_capacity_bytes";
inline constexpr const char* kRoundTo = "ballast.dev/round-to";
inline constexpr const char* kMark = "ballast.dev/cannot-grow";
inline constexpr const char* kCapacityBytes = "ballast_volume_capacity_bytes";
inline constexpr const char* kUsedBytes = "ballast_volume_used_bytes";

// A node with a storage driver, an enabled class, and an agent that the test starts.
class VolumeTest : public ClusterTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // The agent measures ten times a second, unless `flags` name an interval.
  void StartAgent(std::vector<std::string> flags = {}, const std::string& kubeconfig = {});

  // 64Mi that may grow to 1Gi, by 64Mi at a time, unless `annotations` say otherwise.
  VolumeSpec Growing(const std::string& claim, Annotations annotations = {}) const;
  // The same, with a driver that never finishes an expansion.
  VolumeSpec Stalling(const std::string& claim, Annotations annotations = {}) const;
  // Provisions and publishes; returns the mount point.
  std::string Mounted(const VolumeSpec& spec);
  // The same, with less than a tenth free.
  std::string MountedFull(const VolumeSpec& spec);
  // Binds a claim that has no filesystem, and returns the folder in which the test should mount one.
  std::string BoundAt(const VolumeSpec& spec) const;
  // A pod on the agent's node, with these volumes in YAML. Returns its UID.
  std::string AddPod(const std::string& name, const std::string& volumes) const;

  std::string Request(const std::string& claim) const;
  std::string Capacity(const std::string& claim) const;
  std::string Annotation(const std::string& claim, const std::string& key) const;
  void Annotate(const std::string& claim, const std::string& key, const std::string& value) const;
  std::optional<double> Metric(const std::string& name, const std::string& claim, const std::string& more = {}) const {
    return agent->Metric(name, ns, claim, more);
  }

  void AwaitRequest(const std::string& claim, const std::string& size) const;
  void AwaitState(const std::string& claim, const std::string& state) const;
  void AwaitMark(const std::string& claim, const std::string& mark) const;
  void AwaitMeasured(const std::string& claim) const;
  SeenEvent AwaitEvent(const std::string& claim, const std::string& reason) const;
  // Gives the agent that many more chances to do what it should not.
  void AwaitRounds(int rounds = 5) const;
  // Asserts that there is one such event, which happened once.
  void ExpectOnce(const std::string& claim, const std::string& reason) const;

  std::optional<StorageDriver> driver;
  std::optional<Agent> agent;
};

}  // namespace ballast::lab
