#include "common/groups/gather.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/groups/derive.h"
#include "common/groups/join.h"
#include "common/groups/pod_sets/pod_sets.h"
#include "common/groups/profile_choice.h"
#include "common/groups/workloads.h"

namespace ballast::groups {
namespace {

// Pods may share a workload's labels without being its own, as a chart's proxy or exporter often does.
class Selection {
 public:
  Selection(const profiles::Registry& registry, const api::ReplicaGroup& group)
      : registry_(registry),
        selectors_(registry.SelectorsOf(group.spec)),
        sets_(group.StatefulSets()),
        pod_sets_(PodSetKeys(group)),
        by_operator_(group.Automatic() || !group.spec.selector) {}

  bool Takes(const kube::Pod& pod) const {
    if (!profiles::Selects(selectors_, pod.labels)) return false;
    if (!sets_.empty()) return std::ranges::any_of(sets_, [&](const std::string& set) { return pod.BelongsTo(set); });
    if (!pod_sets_.empty()) {
      const std::vector<std::string> owners = PossibleOwners(registry_, pod);
      return pod.owner_kind.View().empty() || std::ranges::find_first_of(owners, pod_sets_) != owners.end();
    }
    // No operator runs a member in either of these.
    return !by_operator_ || !(pod.owner_kind == "ReplicaSet" || pod.owner_kind == "DaemonSet");
  }
  const std::vector<std::string>& Sets() const { return sets_; }

 private:
  const profiles::Registry& registry_;
  const std::vector<kube::LabelSelector> selectors_;
  const std::vector<std::string> sets_;
  const std::vector<std::string> pod_sets_;
  const bool by_operator_;
};

void AddNodesAndClaims(const Snapshot& cluster, profiles::Facts& facts) {
  for (const kube::PodPtr& pod : facts.pods) {
    if (!pod->node.empty() && pod->phase != kube::Pod::Phase::kFinished && !facts.nodes.contains(pod->node))
      facts.nodes[pod->node] = cluster.Node(pod->node);
    if (pod->node.empty()) continue;
    for (const std::string& name : pod->claims) {
      if (const auto claim = cluster.Find<kube::Claim>(pod->ns, name); claim && claim->deleting)
        facts.terminating_claims.insert(name);
    }
  }
}

// An approval that a StatefulSet's own group gave just before the join must bind the other StatefulSets too.
void InheritHolds(const Snapshot& cluster, profiles::Facts& facts) {
  for (const kube::StatefulSetPtr& set : facts.sets) {
    for (const api::GroupPtr& other : cluster.GroupsSelecting(set->ns, set->pod_labels)) {
      if (other->name == facts.group->name) continue;
      for (const api::Hold& hold : cluster.HoldsInForce(*other)) {
        const auto same = [&](const api::Hold& own) { return own.uid == hold.uid && own.purpose == hold.purpose; };
        if (std::ranges::count(facts.pods, hold.uid, &kube::Pod::uid) > 0 && std::ranges::none_of(facts.holds, same))
          facts.holds.push_back(hold);
      }
    }
  }
}

// The object that people edit, or else one that stays, speaks for them as an operator's object does.
void AddPodSets(const Snapshot& cluster, profiles::Facts& facts) {
  for (const std::string& key : PodSetKeys(*facts.group)) {
    const std::optional<Workload> workload = FindWorkload(cluster, key);
    const profiles::PodSetPtr set = workload ? AsPodSet(*workload) : nullptr;
    if (!set) continue;
    facts.pod_sets.push_back(set);
    facts.needs = set->NeedsOf(facts.group->spec, cluster.Profiles().NeedsOf(set->shape));
    if (!facts.operator_object) facts.operator_object = ParentOf(cluster, *set);
    if (!facts.operator_object && !set->deleting) facts.operator_object = set;
  }
}

profiles::Facts Outline(const Snapshot& cluster, const api::GroupPtr& group) {
  const ProfilePtr profile = ProfileNamed(cluster, group->spec.profile);
  profiles::Facts facts{.group = group,
                        .profile = profile.get(),
                        .scheduling_class = cluster.Class(group->spec.class_name),
                        .now = cluster.Now(),
                        .kept_profile = profile};
  if (const auto object = cluster.Profiles().OperatorObjectOf(group->spec))
    facts.operator_object = cluster.FindOperatorObject(group->ns, *object);
  AddPodSets(cluster, facts);
  return facts;
}

// Of StatefulSets that differ, the strictest speaks for all.
void LookUpNeeds(const Snapshot& cluster, profiles::Facts& facts) {
  if (facts.sets.empty()) return;
  facts.needs = profiles::Needs::kNone;
  for (const kube::StatefulSetPtr& set : facts.sets)
    facts.needs = std::min(facts.needs, cluster.Profiles().NeedsOf(*set));
}

// Enough to place and to refuse the one pod. The other members count once the group exists.
profiles::Facts OfGroupToBeMade(const Snapshot& cluster, DerivedGroup derived) {
  if (derived.stored) derived.wanted.spec.quorum = derived.stored->spec.quorum;
  profiles::Facts facts = Outline(cluster, std::make_shared<const api::ReplicaGroup>(std::move(derived.wanted)));
  facts.stored = false;
  for (const Workload& owner : derived.owners) {
    if (owner.set) facts.sets.push_back(owner.set);
  }
  LookUpNeeds(cluster, facts);
  return facts;
}

// A stored group may be behind its workload, as when the controller that updates it has not seen a change yet.
void CatchUpWith(const Snapshot& cluster, DerivedGroup derived, std::vector<api::GroupPtr>& stored,
                 std::vector<profiles::Facts>& missing) {
  const auto own =
      derived.stored ? std::ranges::find(stored, derived.stored->name, &api::ReplicaGroup::name) : stored.end();
  if (own == stored.end() || !std::ranges::includes(WorkloadKeys(**own), WorkloadKeys(derived.wanted))) {
    if (own != stored.end()) stored.erase(own);
    missing.push_back(OfGroupToBeMade(cluster, std::move(derived)));
  } else if (!UpToDate(**own, derived.wanted)) {
    api::ReplicaGroup updated = **own;
    updated.spec.class_name = derived.wanted.spec.class_name;
    updated.labels.Set(api::kFoundByLabel, derived.wanted.labels.Get(api::kFoundByLabel));
    updated.spec.profile = derived.wanted.spec.profile;
    *own = std::make_shared<const api::ReplicaGroup>(std::move(updated));
  }
}

}  // namespace

bool IsMember(const profiles::Registry& registry, const api::ReplicaGroup& group, const kube::Pod& pod) {
  return Selection(registry, group).Takes(pod);
}

profiles::Facts FactsOf(const Snapshot& cluster, const api::GroupPtr& group, const std::vector<kube::PodPtr>& newer) {
  const Selection selection(cluster.Profiles(), *group);
  profiles::Facts facts = Outline(cluster, group);
  Selected selected = cluster.SelectedBy(*group);
  facts.pods = std::move(selected.pods);
  for (const kube::PodPtr& pod : newer) {
    if (std::ranges::count(facts.pods, pod->uid, &kube::Pod::uid) == 0) facts.pods.push_back(pod);
  }
  std::erase_if(facts.pods, [&](const kube::PodPtr& pod) { return !selection.Takes(*pod); });
  if (selection.Sets().empty() && facts.pod_sets.empty()) facts.sets = std::move(selected.sets);
  for (const std::string& name : selection.Sets()) {
    if (kube::StatefulSetPtr set = cluster.Set(group->ns, name)) facts.sets.push_back(std::move(set));
  }
  AddNodesAndClaims(cluster, facts);
  LookUpNeeds(cluster, facts);
  facts.report = cluster.ReportOf(*group);
  facts.holds = cluster.HoldsInForce(*group);
  if (selection.Sets().size() < 2) return facts;
  InheritHolds(cluster, facts);
  facts.one_set_at_a_time = std::ranges::all_of(facts.sets, [&](const kube::StatefulSetPtr& set) {
    const auto convention = ConventionOf(cluster, *set);
    return convention && convention->one_set_at_a_time;
  });
  return facts;
}

std::vector<profiles::Facts> GroupsOf(const Snapshot& cluster, const kube::PodPtr& pod,
                                      const std::vector<kube::PodPtr>& newer) {
  std::vector<api::GroupPtr> stored = cluster.GroupsSelecting(pod->ns, pod->labels);
  std::erase_if(stored, [&](const api::GroupPtr& group) { return !IsMember(cluster.Profiles(), *group, *pod); });
  std::vector<profiles::Facts> found;
  const auto workload =
      std::ranges::all_of(stored, &api::ReplicaGroup::Automatic) ? WorkloadOf(cluster, *pod) : std::nullopt;
  for (DerivedGroup& derived : workload ? DeriveGroups(cluster, *workload, pod.get()) : std::vector<DerivedGroup>()) {
    if (IsMember(cluster.Profiles(), derived.wanted, *pod)) CatchUpWith(cluster, std::move(derived), stored, found);
  }
  for (const api::GroupPtr& group : stored) found.push_back(FactsOf(cluster, group, newer));
  for (profiles::Facts& facts : found) {
    std::erase_if(facts.pods, [&](const kube::PodPtr& other) { return other->name == pod->name; });
    facts.pods.push_back(pod);
    AddNodesAndClaims(cluster, facts);
  }
  std::ranges::sort(found, {}, [](const profiles::Facts& facts) { return facts.group->name; });
  return found;
}

}  // namespace ballast::groups
