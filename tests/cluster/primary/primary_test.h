#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "common/api/replica_group.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {

inline constexpr const char* kAtOnce = "enabled: true, minObservationWindow: 0s, cooldown: 0s";

// Nodes a1, b1 and c1 and an extender. Tests that need a scheduler or the webhooks start them.
class PrimaryTest : public BallastTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // The class "db", whose primary belongs in the zone. `policy` is its switchoverPolicy.
  void WantPrimaryIn(const std::string& zone, const std::string& policy, const std::string& rest = {}) const;
  // Bound already, with a claim named data-NAME.
  void AddPod(const std::string& name, const std::string& node, const std::string& labels) const;

  api::ReplicaGroup Group(const std::string& name = "db") const;
  // Waits for a reason of the PrimaryPlaced condition, and for words in its message.
  void AwaitReason(const std::string& reason, const std::string& words = {}, const std::string& group = "db") const;
  void AwaitEvent(const std::string& reason) const;
  // Waits until the controller has planned for the group again, with all that has happened so far in view.
  void AwaitAnotherLook(const std::string& group = "db") const;
  // The counter follows the status write, so this waits for it.
  void ExpectSwitchovers(int count, const std::string& profile, const std::string& result,
                         const std::string& cause = "Affinity");

  // The real CRD where $BALLAST_OPERATOR_CRDS has it, or else one that takes any spec and status.
  static void Define(const kube::Resource& kind);
  // Runs a stand-in for an operator: `reconcile` sees each object of the kind, again and again.
  void Operate(const kube::Resource& kind, std::function<void(JsonView object)> reconcile);

  std::atomic<bool> hung = false;  // the stand-in does nothing
  std::atomic<int> promotions = 0;

 private:
  std::jthread operator_;
};

}  // namespace ballast::lab
