#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/groups/memory_snapshot.h"

namespace ballast::cli {

// A snapshot in memory that finds pods, StatefulSets and groups by their labels, so that the time to examine a
// namespace grows with its size and not with the square of it. Not thread-safe.
class Inventory final : public groups::MemorySnapshot {
 public:
  using MemorySnapshot::MemorySnapshot;

  // Use it in the place of Put, which would leave the indexes behind.
  void Add(const kube::Resource& kind, kube::ObjectPtr object);

  std::vector<kube::PodPtr> PodsMatching(const std::string& ns, const std::vector<kube::LabelSelector>& any) const;
  std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const override;
  groups::Selected SelectedBy(const api::ReplicaGroup& group) const override;
  std::vector<kube::PodPtr> PodsNamingAClass(const groups::Workload& workload) const override;

 private:
  // Some objects of one namespace in the order of their names, and the places of those that have each label.
  template <class T>
  struct Index {
    std::vector<std::shared_ptr<const T>> objects;
    std::map<kube::Labels::Entry, std::vector<std::uint32_t>> places;
  };
  struct GroupIndex {
    std::vector<std::pair<api::GroupPtr, std::vector<kube::LabelSelector>>> groups;
    // Under one label that its pods must have, or under an empty one.
    std::map<std::pair<std::string, std::string>, std::vector<std::uint32_t>> places;
  };
  using PodsByOwner = std::map<std::string, std::vector<kube::PodPtr>>;

  template <class T>
  std::vector<std::shared_ptr<const T>> Matching(const std::string& ns, const std::vector<kube::LabelSelector>& any,
                                                 std::map<std::string, Index<T>>& indexes) const;
  GroupIndex IndexGroups(const std::string& ns) const;

  // By namespace, each made when it is first needed.
  mutable std::map<std::string, Index<kube::Pod>> pods_;
  mutable std::map<std::string, Index<kube::StatefulSet>> sets_;
  mutable std::map<std::string, GroupIndex> groups_;
  mutable std::map<std::string, PodsByOwner> naming_a_class_;
};

}  // namespace ballast::cli
