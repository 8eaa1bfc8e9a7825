#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/cluster/dump.h"
#include "cli/output/reports.h"
#include "common/groups/eviction_hooks.h"
#include "common/kube/client.h"

namespace ballast::cli {

// A group as the extender's rules see it, and the facts behind that.
struct GroupView {
  profiles::Facts facts;
  rules::Group group;
  bool assumed = false;  // no ReplicaGroup exists; this is the one that Ballast would make
  bool control_plane = false;
  Problem stale;  // why the answers that the extender stored were set aside for what the pods show
};

// The plugin's snapshot, of a cluster or of a dump. It reads each object at most once, when it is first needed. It asks
// for the first few objects or namespaces of a kind one by one, which needs the fewest rights, and then lists them all.
// So its calls grow with the pages of a list, and not with the number of groups or namespaces.
//
// A failed read throws std::runtime_error with the API server's words, since no command can go on without its facts.
class ClusterView final : public groups::Snapshot {
 public:
  // `own_ns` is where Ballast's own pods are; empty if that is not known. `progress` must outlive it.
  ClusterView(kube::Client api, const profiles::Registry& registry, std::string own_ns, Progress& progress);
  explicit ClusterView(SavedCluster dump);

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override;
  // With an empty `ns`, those of every namespace.
  groups::Objects List(const kube::Resource& kind, const std::string& ns) const override;
  WallTime Now() const override { return read_.Now(); }
  std::shared_ptr<const rules::Topology> Nodes() const override { return nodes_ ? nodes_ : nodes_ = Snapshot::Nodes(); }
  std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const override;
  groups::Selected SelectedBy(const api::ReplicaGroup& group) const override;
  std::vector<kube::PodPtr> PodsNamingAClass(const groups::Workload& workload) const override;
  std::vector<kube::PodPtr> PodsMatching(const std::string& ns, const kube::LabelSelector& selector) const;

  // Lists these kinds side by side, in one namespace or in all, to save waiting for each in turn.
  void Prefetch(const std::vector<kube::Resource>& kinds, const std::string& ns) const;
  // The same, but a kind that may not be read then reads as empty. The caller must ask Lacks.
  void ReadWhatIsAllowed(const std::vector<kube::Resource>& kinds, const std::string& ns) const;
  // Why nothing is known about a kind that reads as empty: it may not be read, or it is not in the dump.
  Problem Lacks(const kube::Resource& kind) const { return reads_[kind].lacking; }
  // Fails for a namespace that is known not to exist. An empty one stands for all.
  Status CheckNamespace(const std::string& ns) const;

  bool Live() const { return api_.has_value(); }
  // Why the extender is known not to run. Nothing for a dump, or for someone who may not read its Lease.
  const Problem& ExtenderSilence() const;
  // Whether a pod of it is to be seen, among those that have been read and those of kube-system.
  bool RunsClusterAutoscaler() const;

  // These three are not for a dump.
  const kube::Client& Api() const { return api_.value(); }
  const std::string& OwnNamespace() const { return own_ns_; }
  // For what the snapshot does not keep.
  void Visit(const kube::Scope& scope, const std::function<void(JsonView)>& visit) const;

  std::vector<api::GroupPtr> Groups(const std::string& ns) const { return All<api::ReplicaGroup>(ns); }
  // Unknown to someone who may not read webhook configurations or the namespace.
  rules::Coverage CoverageOf(const std::string& ns) const;

 private:
  // What has been read of one kind.
  struct Reads {
    std::set<std::string> namespaces;  // that were listed; an empty one stands for all
    std::set<std::string> keys;        // that were asked for by name
    Problem lacking;                   // for a kind that a command can do without

    bool Covers(const std::string& ns) const { return namespaces.contains("") || namespaces.contains(ns); }
  };

  Result<groups::Objects> Read(const kube::Resource& kind, const std::string& ns) const;
  std::vector<Result<groups::Objects>> ReadAll(const std::vector<kube::Resource>& kinds, const std::string& ns) const;
  void Keep(const kube::Resource& kind, const std::string& ns, const Result<groups::Objects>& listed,
            bool dispensable) const;
  void Load(const kube::Resource& kind, const std::string& ns) const;

  const std::optional<kube::Client> api_;
  const std::string own_ns_;
  Progress* const progress_ = nullptr;
  mutable Inventory read_;
  mutable std::optional<Problem> extender_silence_;
  mutable std::map<kube::Resource, Reads> reads_;
  mutable std::shared_ptr<const rules::Topology> nodes_;
};

GroupView Assess(const ClusterView& cluster, const api::GroupPtr& group);
// With `names`, only those.
std::vector<GroupView> AssessGroups(const ClusterView& cluster, const std::string& ns,
                                    const std::vector<std::string>& names = {});
// The groups that have this pod as a member.
std::vector<GroupView> GroupsOf(const ClusterView& cluster, const kube::PodPtr& pod);

// What to say of a view that is stale.
Finding StaleAnswers(const GroupView& view);

// Whether the extender has written the status for the group's present spec.
bool Reported(const api::ReplicaGroup& group);

}  // namespace ballast::cli
