#pragma once

#include "common/rules/operations/records.h"

// All the work that takes time in one group, as one pure function: a switchover, a move of a repair, or a step of a
// rollout. At most one is under way, and its record goes into the group's status by the same compare-and-swap as holds.
// A rollout goes before a repair, and the switchover that either needs is an operation of its own.
namespace ballast::rules {

struct OperationPlan {
  // A question is to be answered, and the rest of its plan is void. Any other act waits until the records and the holds
  // are stored, by compare-and-swap.
  Act act = Act::kNothing;
  RoomQuestion question;  // for kFindRoom
  api::SwitchoverStatus switchover;
  api::OperationStatus operations;
  std::vector<api::Hold> holds;  // one for each pod to evict
  bool starts = false;           // whether it takes one of the cluster's turns
  std::optional<Wait> primary;   // none for a condition that does not apply
  std::optional<Wait> repair;
  std::optional<Wait> rollout;
  std::optional<Duration> requeue_after;  // even if nothing in the group changes

  bool Asks() const { return act == Act::kMeasureLag || act == Act::kFindRoom; }
};

// Call it before planning. A hold that has lapsed counts for as long as it is stored, since its pod may have left
// between the read of the pods and the lapse.
void HeedStoredHolds(Group& group, const std::vector<api::Hold>& stored);

OperationPlan PlanOperations(const Group& group, const OperationContext& context);

}  // namespace ballast::rules
