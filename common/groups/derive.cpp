#include "common/groups/derive.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/join.h"
#include "common/groups/pod_sets/pod_sets.h"
#include "common/groups/profile_choice.h"
#include "common/groups/workloads.h"

namespace ballast::groups {
namespace {

std::string_view JoinedBy(const api::ReplicaGroup& group) { return group.annotations.Get(api::kJoinedByAnnotation); }

DerivedGroup Draw(profiles::Draft draft, const profiles::Profile& profile, std::vector<Workload> owners,
                  const ClassChoice& choice) {
  const kube::Object& first = owners.front().Object();
  api::ReplicaGroup group{{.ns = first.ns, .name = std::move(draft.name)}, std::move(draft.spec)};
  group.labels = {{api::kFoundByLabel, choice.by_namespace ? api::kFoundByNamespace : api::kFoundByAnnotation}};
  group.annotations = {{api::kWorkloadAnnotation, kube::Key(KindName(owners.front().Kind()), first.name)}};
  group.spec.profile = profile.name;
  group.spec.class_name = choice.name;
  for (const Workload& owner : owners) {
    group.owner_uids.push_back(owner.Object().uid);
    if (group.spec.probe.secret_name.empty())
      group.spec.probe.secret_name = Trim(owner.Object().annotations.Get(api::kProbeSecretAnnotation));
  }
  return {std::move(group), std::move(owners)};
}

// Its own name, or a second one while another group has that. `is_it` tells whether a stored group is this one.
template <class Test>
void FindByName(const Snapshot& cluster, DerivedGroup& derived, const Test& is_it) {
  std::string& name = derived.wanted.name;
  const api::GroupPtr first = cluster.Group(derived.wanted.ns, name);
  if (first && is_it(*first)) {
    derived.stored = first;
    return;
  }
  std::string second_name = fmt::format("{}-{}", name, derived.owners.front().Kind().kind);
  std::ranges::transform(second_name, second_name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (api::GroupPtr second = cluster.Group(derived.wanted.ns, second_name); second && is_it(*second))
    derived.stored = std::move(second);
  if (first || derived.stored) name = std::move(second_name);
}

DerivedGroup Alone(const Snapshot& cluster, DerivedGroup derived) {
  FindByName(cluster, derived, [&](const api::ReplicaGroup& stored) {
    return JoinedBy(stored).empty() && WorkloadKeys(stored) == WorkloadKeys(derived.wanted);
  });
  return derived;
}

// The group that the join already has. Where two have come together, one with edits is preferred.
api::GroupPtr StoredFor(const Snapshot& cluster, const JoinedSets& join) {
  api::GroupPtr best;
  const auto rank = [](const api::ReplicaGroup& group) { return std::pair(!group.Edited(), group.name); };
  for (const kube::StatefulSetPtr& set : join.sets) {
    for (const api::GroupPtr& group : cluster.GroupsSelecting(set->ns, set->pod_labels)) {
      if (JoinedBy(*group) != join.key || std::ranges::count(group->StatefulSets(), set->name) == 0) continue;
      if (!best || rank(*group) < rank(*best)) best = group;
    }
  }
  return best;
}

// A class that a workload names comes before its namespace's.
std::optional<ClassChoice> ClassOfAll(const Snapshot& cluster, const std::vector<Workload>& owners,
                                      const kube::Pod* pod) {
  const auto of_pod = pod != nullptr ? PossibleOwners(cluster.Profiles(), *pod) : std::vector<std::string>();
  std::optional<ClassChoice> best;
  for (const Workload& owner : owners) {
    auto choice = ClassOf(cluster, owner, std::ranges::count(of_pod, KeyOf(owner)) > 0 ? pod : nullptr);
    if (choice && (!best || (best->by_namespace && !choice->by_namespace))) best = std::move(choice);
  }
  return best;
}

// A profile that a person named comes first. An arbiter's image may not show the application, so generic comes last.
ProfilePtr ProfileOfAll(const Snapshot& cluster, const JoinedSets& join) {
  return ProfileOf(cluster, *std::ranges::min(join.sets, {}, [&](const kube::StatefulSetPtr& set) {
                     return std::pair(!set->annotations.Has(api::kProfileAnnotation),
                                      ProfileOf(cluster, *set).get() == &cluster.Profiles().All().back());
                   }));
}

// A group whose StatefulSet names an ApplicationProfile must not fall back to readiness when that is deleted.
DerivedGroup KeepNamedProfile(DerivedGroup derived) {
  const auto names_it = [&](const Workload& owner) {
    return Trim(owner.Object().annotations.Get(api::kProfileAnnotation)) == derived.stored->spec.profile;
  };
  if (derived.stored && std::ranges::any_of(derived.owners, names_it))
    derived.wanted.spec.profile = derived.stored->spec.profile;
  return derived;
}

// After `kubectl delete --cascade=orphan` a StatefulSet's pods run on, and must go on counting.
void KeepOrphans(const Snapshot& cluster, DerivedGroup& derived, std::vector<std::string>& names) {
  for (const std::string& name : derived.stored->StatefulSets()) {
    if (std::ranges::count(names, name) > 0 || cluster.Set(derived.wanted.ns, name)) continue;
    const auto orphaned = [&](const kube::PodPtr& pod) { return !pod->deleting && pod->BelongsTo(name); };
    if (std::ranges::none_of(cluster.SelectedBy(*derived.stored).pods, orphaned)) continue;
    names.push_back(name);
    derived.wanted.spec.selector = derived.stored->spec.selector;
  }
  std::ranges::sort(names);
}

std::vector<std::string> NamesOf(const std::vector<Workload>& owners) {
  std::vector<std::string> names(owners.size());
  std::ranges::transform(owners, names.begin(), [](const Workload& owner) { return owner.Object().name; });
  return names;
}

DerivedGroup Together(const Snapshot& cluster, const JoinedSets& join, std::vector<Workload> owners,
                      const ClassChoice& choice) {
  std::vector<std::string> names = NamesOf(owners);
  DerivedGroup derived = Draw({join.name, {.selector = CommonSelector(join.sets)}}, *ProfileOfAll(cluster, join),
                              std::move(owners), choice);
  derived.stored = StoredFor(cluster, join);
  if (derived.stored) {
    derived.wanted.name = derived.stored->name;
  } else {
    // One of its own StatefulSets may have a group under that name. Edits were made for that one alone.
    FindByName(cluster, derived, [&](const api::ReplicaGroup& stored) {
      const std::vector<std::string> sets = stored.StatefulSets();
      if (JoinedBy(stored) == join.key)
        return join.by_annotation || std::ranges::find_first_of(sets, names) != sets.end();
      return !sets.empty() && std::ranges::includes(names, sets) && (!stored.Edited() || sets == names);
    });
  }
  if (derived.stored) KeepOrphans(cluster, derived, names);
  derived.wanted.annotations.Set(api::kStatefulSetsAnnotation, Join(names, ","));
  derived.wanted.annotations.Set(api::kJoinedByAnnotation, join.key);
  return derived;
}

std::vector<DerivedGroup> ForStatefulSet(const Snapshot& cluster, const kube::StatefulSetPtr& set,
                                         const kube::Pod* pod) {
  if (!StandsForItself(cluster, *set)) return {};
  const std::optional<JoinedSets> join = JoinOf(cluster, set);
  std::vector<Workload> owners;
  for (const kube::StatefulSetPtr& each : join ? join->sets : std::vector{set}) owners.push_back({each});
  const auto choice = ClassOfAll(cluster, owners, pod);
  if (!choice) return {};
  if (join) return {KeepNamedProfile(Together(cluster, *join, std::move(owners), *choice))};
  return {KeepNamedProfile(
      Alone(cluster, Draw({set->name, {.selector = set->selector}}, *ProfileOf(cluster, *set), {{set}}, *choice)))};
}

std::vector<DerivedGroup> ForOperator(const Snapshot& cluster, const Workload& workload, const kube::Pod* pod) {
  std::vector<DerivedGroup> groups;
  const auto choice = IsIgnored(workload.Object()) ? std::nullopt : ClassOf(cluster, workload, pod);
  if (!choice) return groups;
  for (profiles::Draft& draft : workload.operator_object->Drafts()) {
    DerivedGroup derived = Draw(std::move(draft), *cluster.Profiles().ProfileOf(workload.Kind()), {workload}, *choice);
    // An operator's pods have no template, so try the labels that all of them must have.
    const kube::Labels labels = profiles::RequiredLabels(cluster.Profiles().SelectorsOf(derived.wanted.spec).at(0));
    if (std::ranges::all_of(cluster.GroupsSelecting(derived.wanted.ns, labels), &api::ReplicaGroup::Automatic))
      groups.push_back(Alone(cluster, std::move(derived)));
  }
  return groups;
}

std::vector<DerivedGroup> ForPodSet(const Snapshot& cluster, const profiles::PodSetPtr& set, const kube::Pod* pod) {
  std::vector<DerivedGroup> groups;
  const profiles::OperatorObjectPtr parent = ParentOf(cluster, *set);
  if (IsIgnored(*set) || (parent && IsIgnored(*parent))) return groups;
  for (profiles::Draft& draft : set->Drafts()) {
    // A written group of the controllers does not stand for the brokers, even if they are the same pods.
    const kube::Labels labels = set->Shares() ? profiles::RequiredLabels(*draft.spec.selector) : set->shape.pod_labels;
    if (!std::ranges::all_of(cluster.GroupsSelecting(set->ns, labels), &api::ReplicaGroup::Automatic)) continue;
    std::vector<Workload> owners;
    for (const profiles::PodSetPtr& each : Sharing(cluster, set, draft)) owners.push_back({nullptr, each});
    const auto choice = ClassOfAll(cluster, owners, pod);
    if (!choice) continue;
    const ProfilePtr profile = ProfileOf(cluster, AsPodSet(owners.front())->shape);
    DerivedGroup derived = Draw(std::move(draft), *profile, std::move(owners), *choice);
    derived.wanted.annotations.Set(kPodSetsAnnotation, Join(NamesOf(derived.owners), ","));
    FindByName(cluster, derived, [&](const api::ReplicaGroup& stored) {
      const std::vector<std::string> keys = PodSetKeys(stored);
      return set->Shares() ? !keys.empty() && stored.spec.selector == derived.wanted.spec.selector
                           : keys == PodSetKeys(derived.wanted);
    });
    groups.push_back(KeepNamedProfile(std::move(derived)));
  }
  return groups;
}

}  // namespace

std::vector<DerivedGroup> DeriveGroups(const Snapshot& cluster, const Workload& workload, const kube::Pod* pod) {
  if (const profiles::PodSetPtr set = AsPodSet(workload)) return ForPodSet(cluster, set, pod);
  return workload.set ? ForStatefulSet(cluster, workload.set, pod) : ForOperator(cluster, workload, pod);
}

std::vector<std::string> WorkloadKeys(const api::ReplicaGroup& group) {
  std::vector<std::string> keys = group.StatefulSets();
  for (std::string& key : keys) key = WorkloadKey(group.ns, kube::kStatefulSets.kind, key);
  if (keys.empty()) keys = PodSetKeys(group);
  if (keys.empty() && group.Automatic())
    keys.push_back(kube::Key(group.ns, group.annotations.Get(api::kWorkloadAnnotation)));
  return keys;
}

bool UpToDate(const api::ReplicaGroup& stored, const api::ReplicaGroup& wanted) {
  const auto ours = [](const api::ReplicaGroup& each) {
    const api::GroupSpec& spec = each.spec;
    return std::tuple(each.owner_uids, each.labels.Get(api::kFoundByLabel), WorkloadKeys(each), JoinedBy(each),
                      spec.class_name, spec.profile, spec.selector, spec.target_name, spec.replica_set,
                      spec.probe.secret_name);
  };
  return ours(stored) == ours(wanted);
}

}  // namespace ballast::groups
