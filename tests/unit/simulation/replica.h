#pragma once

#include <optional>

#include "common/gate/hold_clock.h"
#include "extender/scheduler/offers.h"
#include "tests/unit/simulation/world.h"

namespace ballast::simulation {

// What one extender keeps in memory, and loses in a restart. As a snapshot it is that extender's cache.
class Replica final : public groups::Snapshot {
 public:
  Replica(Trial& trial, World& world);

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override {
    return view_.Get(kind, ns, name);
  }
  groups::Objects List(const kube::Resource& kind, const std::string& ns) const override {
    return view_.List(kind, ns);
  }
  bool Serves(const kube::Resource& kind) const override { return view_.Serves(kind); }
  WallTime Now() const override { return view_.Now(); }
  std::vector<api::Hold> HoldsInForce(const api::ReplicaGroup& group) const override {
    return clock_.InForce(group.holds, view_.Mono());
  }
  std::shared_ptr<const rules::Topology> Nodes() const override { return world_.Api().Nodes(); }
  const Revisions& Seen() const { return seen_; }

  // Each watch that has not stalled delivers some of what it owes.
  void Follow();
  // Whether the watch of groups then has a later version of this one. Unless it has stalled, it delivers up to that.
  bool FollowGroupsPast(const api::ReplicaGroup& group);
  // Lists the pods and the StatefulSet again, which ends a stall of either.
  void Confirm();
  // One step of the controller that clears holds.
  void ClearHolds();

  extender::Offers offers;
  std::optional<Watch> stalled;

 private:
  void FollowTo(Watch watch, std::size_t revision);

  Trial& trial_;
  World& world_;
  Revisions seen_;
  const StoreView view_;
  mutable gate::HoldClock clock_;
};

}  // namespace ballast::simulation
