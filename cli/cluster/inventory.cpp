#include "cli/cluster/inventory.h"

#include <algorithm>
#include <set>
#include <span>

#include "common/groups/workloads.h"

namespace ballast::cli {
namespace {

const kube::Labels& PodLabels(const kube::Pod& pod) { return pod.labels; }
const kube::Labels& PodLabels(const kube::StatefulSet& set) { return set.pod_labels; }

// The requirement that the fewest meet, as `count` has it, of those that name their values. Null if there is none.
template <class Count>
const kube::Requirement* Narrowest(const kube::LabelSelector& selector, const Count& count) {
  const kube::Requirement* narrowest = nullptr;
  std::size_t fewest = SIZE_MAX;
  for (const kube::Requirement& each : selector.requirements) {
    if (each.op != kube::Requirement::Operator::kIn) continue;
    std::size_t total = 0;
    for (const std::string& value : each.values) total += count(each.key, value);
    if (total >= fewest) continue;
    fewest = total;
    narrowest = &each;
  }
  return narrowest;
}

}  // namespace

void Inventory::Add(const kube::Resource& kind, kube::ObjectPtr object) {
  if (kind == kube::kPods) {
    pods_.erase(object->ns);
    naming_a_class_.erase(object->ns);
  }
  if (kind == kube::kStatefulSets) sets_.erase(object->ns);
  if (kind == kube::kReplicaGroups) groups_.erase(object->ns);
  Put(kind, std::move(object));
}

template <class T>
std::vector<std::shared_ptr<const T>> Inventory::Matching(const std::string& ns,
                                                          const std::vector<kube::LabelSelector>& any,
                                                          std::map<std::string, Index<T>>& indexes) const {
  const auto [entry, added] = indexes.try_emplace(ns);
  Index<T>& index = entry->second;
  if (added) index.objects = All<T>(ns);
  for (std::uint32_t place = 0; added && place < index.objects.size(); ++place) {
    for (const kube::Labels::Entry label : PodLabels(*index.objects[place])) index.places[label].push_back(place);
  }
  const auto having = [&](std::string_view key, std::string_view value) -> std::span<const std::uint32_t> {
    const auto found = index.places.find({key, value});
    return found == index.places.end() ? std::span<const std::uint32_t>() : found->second;
  };
  std::set<std::uint32_t> places;
  for (const kube::LabelSelector& selector : any) {
    const auto consider = [&](std::uint32_t place) {
      if (selector.Matches(PodLabels(*index.objects[place]))) places.insert(place);
    };
    const kube::Requirement* narrowest =
        Narrowest(selector, [&](std::string_view key, std::string_view value) { return having(key, value).size(); });
    for (std::uint32_t place = 0; narrowest == nullptr && place < index.objects.size(); ++place) consider(place);
    if (narrowest == nullptr) continue;
    for (const std::string& value : narrowest->values) std::ranges::for_each(having(narrowest->key, value), consider);
  }
  std::vector<std::shared_ptr<const T>> matching;
  matching.reserve(places.size());
  for (const std::uint32_t place : places) matching.push_back(index.objects[place]);
  return matching;
}

std::vector<kube::PodPtr> Inventory::PodsMatching(const std::string& ns,
                                                  const std::vector<kube::LabelSelector>& any) const {
  return Matching(ns, any, pods_);
}

groups::Selected Inventory::SelectedBy(const api::ReplicaGroup& group) const {
  const std::vector<kube::LabelSelector> selectors = Profiles().SelectorsOf(group.spec);
  return {PodsMatching(group.ns, selectors), Matching(group.ns, selectors, sets_)};
}

Inventory::GroupIndex Inventory::IndexGroups(const std::string& ns) const {
  GroupIndex index;
  for (const api::GroupPtr& group : All<api::ReplicaGroup>(ns)) {
    const auto place = static_cast<std::uint32_t>(index.groups.size());
    for (const kube::LabelSelector& selector :
         index.groups.emplace_back(group, Profiles().SelectorsOf(group->spec)).second) {
      const kube::Requirement* narrowest = Narrowest(selector, [&](const std::string& key, const std::string& value) {
        return index.places[{key, value}].size();
      });
      if (narrowest == nullptr) {
        index.places[{}].push_back(place);
        continue;
      }
      for (const std::string& value : narrowest->values) index.places[{narrowest->key, value}].push_back(place);
    }
  }
  return index;
}

std::vector<api::GroupPtr> Inventory::GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const {
  if (!groups_.contains(ns)) groups_[ns] = IndexGroups(ns);
  const GroupIndex& index = groups_[ns];
  std::set<std::uint32_t> places;
  const auto look_under = [&](std::string_view key, std::string_view value) {
    const auto found = index.places.find({std::string(key), std::string(value)});
    if (found != index.places.end()) places.insert(found->second.begin(), found->second.end());
  };
  look_under("", "");
  for (const auto [key, value] : pod_labels) look_under(key, value);
  std::vector<api::GroupPtr> selecting;
  for (const std::uint32_t place : places) {
    const auto& [group, selectors] = index.groups[place];
    if (profiles::Selects(selectors, pod_labels)) selecting.push_back(group);
  }
  return selecting;
}

std::vector<kube::PodPtr> Inventory::PodsNamingAClass(const groups::Workload& workload) const {
  const std::string& ns = workload.Object().ns;
  const auto [entry, added] = naming_a_class_.try_emplace(ns);
  for (const kube::PodPtr& pod : added ? All<kube::Pod>(ns) : std::vector<kube::PodPtr>()) {
    if (!groups::NamesAClass(*pod)) continue;
    for (const std::string& owner : groups::PossibleOwners(Profiles(), *pod)) entry->second[owner].push_back(pod);
  }
  return entry->second[groups::KeyOf(workload)];
}

}  // namespace ballast::cli
