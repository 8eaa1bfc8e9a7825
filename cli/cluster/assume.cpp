#include "cli/cluster/assume.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cli/cluster/details.h"
#include "cli/cluster/with_stand_ins.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/groups/join.h"
#include "common/groups/workloads.h"

namespace ballast::cli {
namespace {

// No real class can have this name.
constexpr std::string_view kAssumedClass = "(assumed)";

// The cluster as it would be if every namespace named a class. Of the StatefulSets it lists only `kin`, because joining
// compares each with all that are listed.
class Adopted final : public groups::Overlay {
 public:
  Adopted(const groups::Snapshot& cluster, const groups::Objects& kin) : Overlay(cluster), kin_(kin) {}

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override {
    kube::ObjectPtr object = under_.Get(kind, ns, name);
    if (kind != kube::kNamespaces || (object && !api::ClassNamedBy(object->labels).empty())) return object;
    return std::make_shared<const kube::Object>(
        kube::Object{.name = name, .labels = {{api::kClassKey, kAssumedClass}}});
  }
  groups::Objects List(const kube::Resource& kind, const std::string& ns) const override {
    return kind == kube::kStatefulSets ? kin_ : under_.List(kind, ns);
  }

 private:
  const groups::Objects& kin_;
};

// StatefulSets that differ in this cannot be joined without asking their members.
std::string Kinship(const groups::Snapshot& cluster, const kube::StatefulSet& set) {
  if (const std::string_view named = Trim(set.annotations.Get(api::kGroupAnnotation)); !named.empty())
    return fmt::format("{}/named/{}", set.ns, named);
  const auto convention = groups::ConventionOf(cluster, set);
  if (!convention) return fmt::format("{}/alone/{}", set.ns, set.name);
  return fmt::format("{}/{}/{}", set.ns, convention->name, set.pod_labels.Get(convention->join_by.front()));
}

rules::Group AssessAssumed(const profiles::Facts& facts) {
  rules::Group group = groups::Assess(facts);
  // Some applications write their state on their pods.
  if (profiles::NeedsAnswers(facts) && (group.unknown || group.Primary() == nullptr))
    group = groups::AssessUnasked(facts);
  group.probe.reset();
  const auto labelled = [](const rules::Member& member) { return member.pod && LabelledPrimary(*member.pod); };
  if (group.Primary() == nullptr && std::ranges::count_if(group.members, labelled) == 1)
    std::ranges::find_if(group.members, labelled)->primary = true;
  return group;
}

GroupView Assume(const groups::Snapshot& cluster, api::ReplicaGroup wanted) {
  std::string& class_name = wanted.spec.class_name;
  if (class_name == kAssumedClass || groups::ClassObjection(class_name, cluster.Class(class_name))) class_name.clear();
  GroupView view{groups::FactsOf(cluster, std::make_shared<const api::ReplicaGroup>(std::move(wanted))), {}, true};
  view.group = AssessAssumed(view.facts);
  view.facts.stored = false;
  if (view.group.scheduling_class) return view;
  // All that keeps its members apart is their own anti-affinity.
  api::QuorumSettings& quorum = view.group.quorum;
  quorum.topology_keys.emplace();
  if (view.facts.sets.size() == 1)
    quorum.topology_keys = static_cast<const DetailedSet&>(*view.facts.sets[0]).apart_keys;
  if (!quorum.topology_keys->empty()) quorum.max_per_domain = 1;
  quorum.when_unsatisfiable = api::WhenUnsatisfiable::kDoNotSchedule;
  quorum.allow_fragile_drain = true;
  return view;
}

}  // namespace

bool LabelledPrimary(const kube::Pod& pod) {
  constexpr std::array kRoles{"primary", "master", "leader"};
  for (const auto [key, value] : pod.labels) {
    const bool role = key.ends_with("role") || key.ends_with("Role");
    if (role && std::ranges::find(kRoles, value) != kRoles.end()) return true;
  }
  return pod.labels.Get("vault-active") == "true";
}

bool HasGroup(const ClusterView& cluster, const kube::StatefulSet& set) {
  // Another StatefulSet's group may select its pods without having them.
  return std::ranges::any_of(cluster.GroupsSelecting(set.ns, set.pod_labels), [&](const api::GroupPtr& group) {
    const std::vector<std::string> sets = group->StatefulSets();
    return sets.empty() || std::ranges::count(sets, set.name) > 0;
  });
}

std::vector<GroupView> AssumeGroups(const ClusterView& cluster, const std::string& ns) {
  const WithStandIns completed(cluster, ns);
  std::map<std::string, GroupView> views;
  const auto derive = [&](const groups::Workload& workload, const groups::Objects& kin) {
    for (groups::DerivedGroup& derived : groups::DeriveGroups(Adopted(completed, kin), workload)) {
      const std::string key = groups::KeyOf(derived.owners.front()) + "/" + derived.wanted.name;
      if (!derived.stored && !views.contains(key)) views.emplace(key, Assume(completed, std::move(derived.wanted)));
    }
  };
  std::map<std::string, groups::Objects> families;
  for (const kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(ns)) {
    if (!set->deleting && !HasGroup(cluster, *set)) families[Kinship(cluster, *set)].push_back(set);
  }
  for (const auto& [kinship, sets] : families) {
    for (const kube::ObjectPtr& set : sets) derive({std::static_pointer_cast<const kube::StatefulSet>(set)}, sets);
  }
  for (const groups::Workload& set : completed.PodSets()) derive(set, {});
  // By way of their pods, so that only the operators that are in use must be readable.
  std::set<std::string> seen;
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    for (const profiles::OperatorRef& owner : cluster.Profiles().OwnersOf(pod->labels)) {
      if (!seen.insert(groups::WorkloadKey(pod->ns, owner.kind.plural, owner.name)).second) continue;
      if (auto object = cluster.FindOperatorObject(pod->ns, owner)) derive({nullptr, std::move(object)}, {});
    }
  }
  std::vector<GroupView> found;
  for (auto& [key, view] : views) {
    if (!view.group.members.empty()) found.push_back(std::move(view));
  }
  return found;
}

GroupView AssumeJoined(const ClusterView& cluster, const std::vector<kube::StatefulSetPtr>& sets,
                       const std::string& name) {
  std::vector<std::string> names(sets.size());
  std::ranges::transform(sets, names.begin(), &kube::StatefulSet::name);
  api::ReplicaGroup group{{.ns = sets.front()->ns, .name = name}, {.selector = groups::CommonSelector(sets)}};
  group.labels = {{api::kFoundByLabel, api::kFoundByNamespace}};
  group.annotations = {{api::kWorkloadAnnotation, kube::Key(kube::kStatefulSets.kind, names.front())},
                       {api::kStatefulSetsAnnotation, Join(names, ",")}};
  return Assume(cluster, std::move(group));
}

std::string GuessBehind(const GroupView& view) {
  const api::GroupSpec& spec = view.facts.group->spec;
  const api::ClassPtr& scheduling_class = view.group.scheduling_class;
  if (view.group.GoesByGuess() || (view.assumed && profiles::NeedsAnswers(view.facts)))
    return fmt::format("it looks like {}, but its members have not said who votes", spec.profile);
  const bool known = view.facts.pod_sets.empty() ? view.facts.operator_object != nullptr
                                                 : view.facts.needs != profiles::Needs::kUnknown;
  if (!view.assumed || known || (scheduling_class && scheduling_class->min_healthy)) return "";
  return "its pods are taken to vote by majority, and a Ready one to be healthy";
}

}  // namespace ballast::cli
