#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/groups/kinds.h"
#include "common/rules/quorum/placement/placement.h"

// The one way in which Ballast reads a cluster. Whatever is derived from a Snapshot is a pure function of it, so the
// extender, the plugin and the tests reach the same result from watches, from lists or from memory.
namespace ballast::groups {

// A StatefulSet or an operator's object: something that Ballast can make a group for.
struct Workload {
  kube::StatefulSetPtr set;  // one of these two is set
  profiles::OperatorObjectPtr operator_object;

  const kube::Resource& Kind() const { return set ? kube::kStatefulSets : operator_object->kind; }
  const kube::Object& Object() const { return set ? static_cast<const kube::Object&>(*set) : *operator_object; }
};

// What a group's selectors match, members or not.
struct Selected {
  std::vector<kube::PodPtr> pods;
  std::vector<kube::StatefulSetPtr> sets;
};

// Read-only. An object has the type that ParseAs gives its kind.
class Snapshot {
 public:
  explicit Snapshot(const profiles::Registry& registry) : registry_(registry) {}
  virtual ~Snapshot() = default;

  // Null when there is none. `ns` is empty for a cluster-scoped kind.
  virtual kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const = 0;
  virtual Objects List(const kube::Resource& kind, const std::string& ns) const = 0;
  virtual WallTime Now() const = 0;

  // These follow from the three above. A snapshot that has an index, or pays for each read, overrides them.

  virtual std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const;
  virtual Selected SelectedBy(const api::ReplicaGroup& group) const;
  // The workload's pods that name a class, or wait for a node under one.
  virtual std::vector<kube::PodPtr> PodsNamingAClass(const Workload& workload) const;
  // Ballast's class combined with Cozystack's; null when neither exists.
  virtual api::ClassPtr Class(const std::string& name) const;
  virtual std::vector<api::Hold> HoldsInForce(const api::ReplicaGroup& group) const;
  // What the members last answered; null if that is not known.
  virtual profiles::ReportPtr ReportOf(const api::ReplicaGroup& /*group*/) const { return nullptr; }
  virtual std::shared_ptr<const rules::Topology> Nodes() const;
  // False only for a kind whose CRD is known to be absent.
  virtual bool Serves(const kube::Resource& /*kind*/) const { return true; }

  const profiles::Registry& Profiles() const { return registry_; }
  template <class T>
  std::shared_ptr<const T> Find(const std::string& ns, const std::string& name) const {
    return Typed<T>(Get(kKindOf<T>, ns, name));
  }
  template <class T>
  std::vector<std::shared_ptr<const T>> All(const std::string& ns) const {
    return Typed<T>(List(kKindOf<T>, ns));
  }
  // Also null for a kind that no profile has.
  profiles::OperatorObjectPtr FindOperatorObject(const std::string& ns, const profiles::OperatorRef& ref) const;
  kube::PodPtr Pod(const std::string& ns, const std::string& name) const { return Find<kube::Pod>(ns, name); }
  kube::NodePtr Node(const std::string& name) const { return Find<kube::Node>("", name); }
  kube::StatefulSetPtr Set(const std::string& ns, const std::string& name) const {
    return Find<kube::StatefulSet>(ns, name);
  }
  api::GroupPtr Group(const std::string& ns, const std::string& name) const {
    return Find<api::ReplicaGroup>(ns, name);
  }
  std::vector<kube::BudgetPtr> Budgets(const std::string& ns) const { return All<kube::Budget>(ns); }
  // The group's own settings over those of its class.
  api::QuorumSettings QuorumOf(const api::ReplicaGroup& group) const;
  // The result must not outlive the snapshot.
  rules::VolumeAffinities VolumesIn(const std::string& ns) const;

 private:
  const profiles::Registry& registry_;
};

// Another snapshot, but for what a subclass overrides. Class follows from Get, so it sees the subclass's objects.
class Overlay : public Snapshot {
 public:
  explicit Overlay(const Snapshot& under) : Snapshot(under.Profiles()), under_(under) {}

  Objects List(const kube::Resource& kind, const std::string& ns) const override { return under_.List(kind, ns); }
  WallTime Now() const override { return under_.Now(); }
  std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const override {
    return under_.GroupsSelecting(ns, pod_labels);
  }
  Selected SelectedBy(const api::ReplicaGroup& group) const override { return under_.SelectedBy(group); }
  std::vector<kube::PodPtr> PodsNamingAClass(const Workload& workload) const override {
    return under_.PodsNamingAClass(workload);
  }
  std::vector<api::Hold> HoldsInForce(const api::ReplicaGroup& group) const override {
    return under_.HoldsInForce(group);
  }
  profiles::ReportPtr ReportOf(const api::ReplicaGroup& group) const override { return under_.ReportOf(group); }
  std::shared_ptr<const rules::Topology> Nodes() const override { return under_.Nodes(); }
  bool Serves(const kube::Resource& kind) const override { return under_.Serves(kind); }

 protected:
  const Snapshot& under_;
};

}  // namespace ballast::groups
