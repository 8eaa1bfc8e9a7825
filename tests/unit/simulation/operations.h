#pragma once

#include <map>
#include <optional>

#include "common/rules/operations/plan.h"
#include "tests/unit/simulation/disruptions.h"

namespace ballast::simulation {

// The controller of switchovers, repairs and rollouts, made of the real plan, and the application that carries out its
// requests for a switchover.
class Operations {
 public:
  Operations(Trial& trial, World& world, Disruptions& disruptions)
      : trial_(trial), world_(world), disruptions_(disruptions) {}

  // One of the controller's steps: the group, then the plan, then the write. Both replicas run it, since a lease does
  // not fence.
  void Control(Replica& replica);
  void Abandon(const Replica& replica) { rounds_.erase(&replica); }
  // Moves the role, if its time has come.
  void Finish();
  // The application gives up when either member changes.
  bool UnderWay();
  // From now on every node has room, and somebody resumes the switchovers that Ballast has given up on.
  void Calm() { calm_ = true; }
  // Whether nothing is under way, and the layout is sound or Ballast has said that it gives up.
  bool AtRest() const;

 private:
  struct Round {
    api::GroupPtr read;
    Truth truth;  // at that read
    std::optional<rules::OperationPlan> plan;
  };
  struct Move {
    kube::PodPtr from;
    kube::PodPtr to;
    Duration done;
  };

  rules::OperationPlan Plan(const Replica& replica, const api::GroupPtr& read) const;
  void Write(Replica& replica, const Round& round);
  void Evict(Replica& replica, const Round& round);
  void NoteCoverage(const api::ReplicaGroup& before, const rules::OperationPlan& plan) const;
  void Promote(const api::Intent& intent);

  Trial& trial_;
  World& world_;
  Disruptions& disruptions_;
  bool calm_ = false;
  std::map<const Replica*, Round> rounds_;
  std::optional<Move> move_;
};

}  // namespace ballast::simulation
