#include "common/groups/join.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/profile_choice.h"
#include "common/groups/workloads.h"
#include "common/profiles/member_list.h"

namespace ballast::groups {
namespace {

using Sets = std::vector<kube::StatefulSetPtr>;

constexpr std::string_view kByMemberList = "member-list";
// A member list is compared with this many of a StatefulSet's pods.
constexpr int kMostCompared = 32;

std::string NamedGroup(const kube::StatefulSet& set) {
  return std::string(Trim(set.annotations.Get(api::kGroupAnnotation)));
}

bool IsObjectName(std::string_view text) {
  return kube::IsLabelValue(text) &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

// "ingester-zone" for ingester-zone-a and ingester-zone-b.
std::string CommonName(const Sets& sets) {
  std::string prefix = sets.front()->name;
  const auto begins_all = [&] {
    return std::ranges::all_of(
        sets, [&](const kube::StatefulSetPtr& set) { return (set->name + "-").starts_with(prefix + "-"); });
  };
  while (!begins_all()) {
    const std::size_t dash = prefix.rfind('-');
    if (dash == std::string::npos) return sets.front()->name;
    prefix.resize(dash);
  }
  return prefix.substr(0, prefix.find_last_not_of('-') + 1);
}

// `own` is taken as it is given, whatever the snapshot has under its name.
template <class Test>
Sets Siblings(const Snapshot& cluster, const kube::StatefulSetPtr& own, const Test& joins) {
  Sets sets{own};
  for (kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(own->ns)) {
    if (set->name != own->name && joins(set) && StandsForItself(cluster, *set)) sets.push_back(std::move(set));
  }
  std::ranges::sort(sets, {}, [](const kube::StatefulSetPtr& set) { return set->name; });
  return sets;
}

JoinedSets ByAnnotation(const Snapshot& cluster, const kube::StatefulSetPtr& own) {
  const std::string name = NamedGroup(*own);
  Sets sets = Siblings(cluster, own, [&](const kube::StatefulSetPtr& set) { return NamedGroup(*set) == name; });
  return {"annotation/" + name, IsObjectName(name) ? name : CommonName(sets), std::move(sets), true};
}

std::optional<std::string> ConventionKey(const Snapshot& cluster, const kube::StatefulSet& set) {
  const auto convention = NamedGroup(set).empty() ? ConventionOf(cluster, set) : std::nullopt;
  if (!convention) return std::nullopt;
  std::string key = "convention/" + convention->name;
  for (const std::string& label : convention->join_by) key.append("/").append(set.pod_labels.Get(label));
  return key;
}

// A group has one class, and it places the pods. So StatefulSets whose owner gave them different classes stay apart.
JoinedSets ByConvention(const Snapshot& cluster, const kube::StatefulSetPtr& own, const std::string& key) {
  const auto class_of = [&](const kube::StatefulSetPtr& set) {
    return ClassOf(cluster, {set}, nullptr).value_or(ClassChoice()).name;
  };
  const std::string class_name = class_of(own);
  const std::vector<std::string> labels = ConventionOf(cluster, *own).value_or(profiles::CatalogueEntry()).join_by;
  Sets sets = Siblings(cluster, own, [&](const kube::StatefulSetPtr& set) {
    // The labels rule out nearly all, for far less than the catalogue would.
    const auto alike = [&](const std::string& name) { return set->pod_labels.Get(name) == own->pod_labels.Get(name); };
    return std::ranges::all_of(labels, alike) && ConventionKey(cluster, *set) == key && class_of(set) == class_name;
  });
  return {key, CommonName(sets), std::move(sets)};
}

bool NamesAPodOf(const profiles::ListedMember& listed, const kube::StatefulSet& set) {
  for (int i = 0; i < std::min(set.replicas, kMostCompared); ++i) {
    if (profiles::GoesBy(listed, fmt::format("{}-{}", set.name, std::int64_t{set.first_ordinal} + i))) return true;
  }
  // A member that has a StatefulSet to itself often goes by that name.
  return set.replicas == 1 && profiles::GoesBy(listed, set.name);
}

// The names of the StatefulSets that each group's members, its own record, or a convention tie together.
std::vector<std::set<std::string>> Ties(const Snapshot& cluster, const Sets& candidates) {
  std::vector<std::set<std::string>> ties;
  std::map<std::string, std::set<std::string>> by_cluster_id;
  for (const api::GroupPtr& group : cluster.All<api::ReplicaGroup>(candidates.front()->ns)) {
    const std::vector<std::string> own = group->StatefulSets();
    // What a member list has joined stays joined, also while the members are silent.
    if (group->annotations.Get(api::kJoinedByAnnotation) == kByMemberList) ties.emplace_back(own.begin(), own.end());
    const profiles::ReportPtr report = own.empty() ? nullptr : cluster.ReportOf(*group);
    if (report && report->cluster_id && !report->member_list)
      by_cluster_id[*report->cluster_id].insert(own.begin(), own.end());
    const auto strangers = report ? profiles::Unanswered(*report) : std::vector<profiles::ListedMember>();
    if (strangers.empty()) continue;
    if (report->cluster_id) by_cluster_id[*report->cluster_id].insert(own.begin(), own.end());
    std::set<std::string>& tie = ties.emplace_back(own.begin(), own.end());
    for (const kube::StatefulSetPtr& set : candidates) {
      if (std::ranges::any_of(strangers, [&](const auto& listed) { return NamesAPodOf(listed, *set); }))
        tie.insert(set->name);
    }
  }
  for (const kube::StatefulSetPtr& set : candidates) {
    if (const auto convention = ConventionKey(cluster, *set)) by_cluster_id[*convention].insert(set->name);
  }
  for (auto& [id, names] : by_cluster_id) ties.push_back(std::move(names));
  return ties;
}

JoinedSets ByMemberList(const Snapshot& cluster, const kube::StatefulSetPtr& own) {
  const ProfilePtr profile = ProfileOf(cluster, *own);
  Sets alike = cluster.All<kube::StatefulSet>(own->ns);
  std::erase_if(alike, [&](const kube::StatefulSetPtr& set) {
    return set->name != own->name && (!NamedGroup(*set).empty() || ProfileOf(cluster, *set) != profile ||
                                      (!profile->probe.names_cluster && ConventionOf(cluster, *set)));
  });
  std::set<std::string> joined{own->name};
  const auto ties = alike.size() > 1 ? Ties(cluster, alike) : std::vector<std::set<std::string>>();
  for (std::size_t known = 0; known != joined.size();) {
    known = joined.size();
    for (const std::set<std::string>& tie : ties) {
      if (std::ranges::any_of(tie, [&](const std::string& name) { return joined.contains(name); }))
        joined.insert(tie.begin(), tie.end());
    }
  }
  Sets sets = Siblings(cluster, own, [&](const kube::StatefulSetPtr& set) {
    return joined.contains(set->name) && std::ranges::count(alike, set->name, &kube::StatefulSet::name) > 0;
  });
  return {std::string(kByMemberList), CommonName(sets), std::move(sets)};
}

}  // namespace

bool StandsForItself(const Snapshot& cluster, const kube::StatefulSet& set) {
  const auto exists = [&](const profiles::OperatorRef& owner) {
    return cluster.Get(owner.kind, set.ns, owner.name) != nullptr;
  };
  return !IsIgnored(set) && std::ranges::none_of(cluster.Profiles().OwnersOf(set.pod_labels), exists) &&
         std::ranges::all_of(cluster.GroupsSelecting(set.ns, set.pod_labels), &api::ReplicaGroup::Automatic);
}

std::optional<JoinedSets> JoinOf(const Snapshot& cluster, const kube::StatefulSetPtr& set) {
  if (!NamedGroup(*set).empty()) return ByAnnotation(cluster, set);
  std::optional<JoinedSets> join;
  if (const auto key = ConventionKey(cluster, *set)) join = ByConvention(cluster, set, *key);
  const ProfilePtr profile = ProfileOf(cluster, *set);
  if (profile->probe.names_cluster || (!join && profile->probe.lists_members)) {
    JoinedSets answered = ByMemberList(cluster, set);
    if (!join || answered.sets.size() > join->sets.size()) join = std::move(answered);
  }
  if (!join || join->sets.size() > 1) return join;
  // The last of several keeps the group that they had, with its edits and its history.
  const auto had = [&](const api::GroupPtr& group) {
    return group->annotations.Get(api::kJoinedByAnnotation) == join->key &&
           std::ranges::count(group->StatefulSets(), set->name) > 0;
  };
  return std::ranges::any_of(cluster.GroupsSelecting(set->ns, set->pod_labels), had) ? join : std::nullopt;
}

std::optional<profiles::CatalogueEntry> ConventionOf(const Snapshot& cluster, const kube::StatefulSet& set) {
  const ProfilePtr profile = ProfileOf(cluster, set);
  for (const api::Recognition& way : profile->recognise.ways) {
    if (!way.join_by.empty() && set.pod_labels.Has(way.join_by.front()) && profiles::Recognises(way, set))
      return profiles::CatalogueEntry{.name = profile->name, .join_by = way.join_by};
  }
  const profiles::CatalogueEntry* entry = cluster.Profiles().ConventionOf(set);
  return entry != nullptr ? std::optional(*entry) : std::nullopt;
}

kube::LabelSelector CommonSelector(const Sets& sets) {
  using Operator = kube::Requirement::Operator;
  kube::LabelSelector common;
  for (const auto [key, value] : profiles::RequiredLabels(sets.front()->selector)) {
    std::set<std::string> values;
    const auto pins = [&, label = key](const kube::StatefulSetPtr& set) {
      const auto found = std::ranges::find_if(set->selector.requirements, [&](const kube::Requirement& each) {
        return each.key == label && each.op == Operator::kIn;
      });
      if (found != set->selector.requirements.end()) values.insert(found->values.begin(), found->values.end());
      return found != set->selector.requirements.end();
    };
    if (std::ranges::all_of(sets, pins))
      common.requirements.push_back({std::string(key), Operator::kIn, {values.begin(), values.end()}});
  }
  if (common.requirements.empty())
    common.requirements.push_back({"statefulset.kubernetes.io/pod-name", Operator::kExists});
  // In the order in which it is read back, so that the two compare equal.
  std::ranges::sort(common.requirements, {},
                    [](const kube::Requirement& each) { return std::pair(each.values.size() != 1, each.key); });
  return common;
}

}  // namespace ballast::groups
