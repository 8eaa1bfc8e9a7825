#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/destinations.h"

// What groups and budgets demand of a set of nodes that are drained together, as if no evicted pod came back.
namespace ballast::rules {

// One group's or one budget's demand on the nodes that have its pods.
struct DrainLimit {
  enum class Kind { kGroup, kBudget };

  Kind kind = Kind::kGroup;
  std::string subject;            // namespace/name
  std::map<NodeId, int> weights;  // what each of those nodes would take from it
  int capacity = 0;               // the most that may be taken at once
  // Of a group, whose needs have the last word: `capacity` only saves asking them.
  std::shared_ptr<const Margin> margin;
  std::map<NodeId, std::vector<const Member*>> members;

  // The members on these nodes, which may include others.
  std::vector<const Member*> MembersOn(std::span<const NodeId> nodes) const;
  // Why these nodes may not go together.
  Objection Against(std::span<const NodeId> nodes) const;
};

// Why a node may not be drained even by itself.
struct Blocker {
  NodeId node = kNoNode;
  std::string subject;
  Refusal refusal;
};

class DrainLimits {
 public:
  // The topology must outlive it.
  explicit DrainLimits(const Topology& topology) : destinations_(topology) {}

  // The group must outlive it. Warn mode and the override annotation loosen nothing here.
  void AddGroup(const Group& group, const VolumeAffinities& affinity_of);
  // `pods` are those that it selects.
  void AddBudget(const kube::BudgetPtr& budget, std::span<const kube::PodPtr> pods);
  void Block(const kube::Pod& pod, std::string subject, Refusal refusal);

  const std::vector<DrainLimit>& Limits() const { return limits_; }
  const std::vector<Blocker>& Blockers() const { return blockers_; }

 private:
  std::optional<NodeId> DrainedFrom(const kube::Pod& pod) const;

  Destinations destinations_;
  std::vector<DrainLimit> limits_;
  std::vector<Blocker> blockers_;
  std::map<const kube::Pod*, kube::BudgetPtr> budget_of_;
};

// False for the pods that `kubectl drain` leaves where they are.
bool DrainEvicts(const kube::Pod& pod);

}  // namespace ballast::rules
