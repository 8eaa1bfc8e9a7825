#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/lab/ballast.h"
#include "tests/lab/manifests.h"
#include "tests/support/cluster_test.h"

namespace ballast::lab {

inline constexpr const char* kByZone = "quorum: {topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone]}";

// A ClusterTest with a fresh extender, its webhooks, and a real kube-scheduler that asks it.
class BallastTest : public ClusterTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // What SetUp adds to a ClusterTest, for a fixture that begins without Ballast.
  void StartBallast();
  // Replaces the extender, and waits until the new one is ready.
  void StartExtender(const ExtenderOptions& options = {});

  // Each name is a zone and a digit: a1 and a2 are in zone a.
  static void AddNodes(const std::vector<std::string>& names, const std::string& cpu = "64");
  // Waits until the extender has made or seen the group and written its status.
  void AwaitGroup(const std::string& name) const;
  // Applies a StatefulSet, and waits until its group shows every member healthy.
  void StartSet(const std::string& name, const SetSpec& set) const;
  void AwaitHealthy(const std::string& group, int voters) const;

  std::string NodeOf(const std::string& pod) const { return Get(kube::kPods, pod)["spec"]["nodeName"].String(); }
  std::string AwaitNode(const std::string& pod) const;
  // The number of pods labelled app=APP in each zone, by the first letter of their nodes' names.
  std::map<char, int> Zones(const std::string& app) const;
  // Waits until the scheduler gives a reason with this text for not placing the pod, and returns the whole reason.
  std::string AwaitRefusal(const std::string& pod, const std::string& text) const;
  // Waits for the status, and for the reason unless that is empty. Returns the message.
  std::string AwaitCondition(const std::string& group, const std::string& type, const std::string& status,
                             const std::string& reason = {}) const;

  // Through the API server. `options` is a DeleteOptions as JSON.
  Status Evict(const std::string& pod, const std::string& options = "{}") const;
  // "true", "false", "crashed" or "crashed:CONTAINER". Waits until the pod shows it.
  void SetReady(const std::string& pod, const std::string& state) const;
  void Annotate(const kube::Resource& kind, const std::string& name, const std::string& key,
                const std::string& value) const;
  // Starts `kubectl drain`, limited to this test's pods by their app label.
  Service StartDrain(const std::string& node, const std::string& app) const;

  std::optional<Extender> extender;
  std::optional<Service> scheduler;
};

// For EXPECT_THAT on the result of Evict.
testing::Matcher<Status> IsAllowed();
testing::Matcher<Status> IsRefusedWith(const std::string& text);
// The same by its reason, which is how all but the tests of wording should ask.
inline testing::Matcher<Status> IsRefusedFor(std::string_view reason) {
  return IsRefusedWith("Reason: " + std::string(reason));
}

}  // namespace ballast::lab

namespace ballast {
void PrintTo(const Status& status, std::ostream* out);
}
