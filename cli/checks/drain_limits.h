#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/destinations.h"

// What groups, budgets and the control plane demand of a set of nodes that are drained together, as if no evicted pod
// came back.
namespace ballast::rules {

// The demand of one of those on the nodes that it concerns.
struct DrainLimit {
  // kControlPlane and kStorage are about the nodes themselves, and let them go one at a time.
  enum class Kind { kGroup, kBudget, kControlPlane, kStorage };

  Kind kind = Kind::kGroup;
  std::string subject;            // namespace/name
  std::map<NodeId, int> weights;  // what each of those nodes would take from it
  int capacity = 0;               // the most that may be taken at once
  // Of a group, whose needs have the last word: `capacity` only saves asking them.
  const Group* group = nullptr;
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
  // The topology must outlive it. The control plane's limit follows from the nodes' labels.
  explicit DrainLimits(const Topology& topology);

  // The group must outlive it. Warn mode and the override annotation loosen nothing here.
  void AddGroup(const Group& group, const VolumeAffinities& affinity_of);
  // Add the groups first. `pods` are those that it selects.
  void AddBudget(const kube::BudgetPtr& budget, std::span<const kube::PodPtr> pods);
  void Block(const kube::Pod& pod, std::string subject, Refusal refusal);

  const std::vector<DrainLimit>& Limits() const { return limits_; }
  const std::vector<Blocker>& Blockers() const { return blockers_; }
  bool IsMember(const kube::Pod& pod) const { return seats_.contains(&pod); }

 private:
  struct Seat {
    const Group* group;
    const Member* member;
    VolumeAffinities affinity_of;
  };

  std::optional<NodeId> DrainedFrom(const kube::Pod& pod) const;
  void AddStorageNode(const std::string& subject, NodeId node);
  bool LeavesByItself(const kube::Pod& pod, const kube::Budget& budget) const;
  std::optional<NodeId> Refuge(const kube::Pod& pod, const std::map<NodeId, int>& preferred);

  Destinations destinations_;
  std::vector<DrainLimit> limits_;
  std::vector<Blocker> blockers_;
  std::map<const kube::Pod*, Seat> seats_;
  std::map<const kube::Pod*, kube::BudgetPtr> budget_of_;
  std::map<std::string, std::size_t> storage_;  // by subject, as indexes of limits_
};

// False for the pods that `kubectl drain` leaves where they are.
bool DrainEvicts(const kube::Pod& pod);

// The labels of control-plane nodes. The first that any node has marks the nodes that hold its data.
inline constexpr std::array<std::string_view, 5> kControlPlaneRoles{
    "node-role.kubernetes.io/etcd", "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane",
    "node-role.kubernetes.io/master", "node.kubernetes.io/microk8s-controlplane"};
bool HasRole(const kube::Node& node, std::string_view role);
// By its role labels, since the etcd of k3s, RKE and Talos is no pod.
bool RunsControlPlane(const kube::Node& node);

}  // namespace ballast::rules
