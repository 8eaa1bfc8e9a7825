#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/groups/reader.h"

namespace ballast::groups {

// A snapshot in which all that a decision rests on comes from the API server, in a few rounds of calls.
//
// Settle runs a pure function of the snapshot. Whatever it asks for that has not been read is answered from the cache
// for now, and noted. All that was noted is then read side by side, and the function runs again, until it asks for
// nothing new. The cache only guesses what will be needed: a wrong guess costs a round, and never a wrong answer.
//
// ReplicaGroups are always read before pods, nodes and operators' objects. common/gate/ledger.h says why.
//
// The API server may scan all of a kind to answer a list. So where a group is a small part of its namespace, its pods
// are read by name. The names come from our cache and from the API server's, and a pod that is too new for both is as
// if it had come a moment later.
//
// Budgets, claims, volumes, the nodes without members and the members' last answers are not read again. None of them
// can release a voter: the delete of a claim takes a hold, which outlasts the cache's delay. Not thread-safe.
class LiveSnapshot final : public Overlay {
 public:
  // Whether to list the namespace's groups, in case the cache lacks one. It is the dearest read.
  enum class UnseenGroups { kSought, kIgnored };

  LiveSnapshot(const Snapshot& cache, Reader& reader, UnseenGroups unseen = UnseenGroups::kSought)
      : Overlay(cache), reader_(reader), unseen_(unseen) {}

  // Takes this version of a group for read. The caller must find out otherwise that it was current.
  void Assume(const api::GroupPtr& group) { answers_[{kube::kReplicaGroups, group->Key()}] = {{group}}; }
  // On success, the last run of `gather` saw only what was read.
  Status Settle(const std::function<void()>& gather);

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override;
  Objects List(const kube::Resource& kind, const std::string& ns) const override;
  std::vector<api::GroupPtr> GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const override;
  Selected SelectedBy(const api::ReplicaGroup& group) const override;
  // The same, without reading their StatefulSets.
  std::vector<kube::PodPtr> PodsSelectedBy(const api::ReplicaGroup& group) const;

 private:
  struct Answer {
    Objects objects;
    bool current = true;  // false once a group has been read after it
  };

  const Answer* Known(const kube::Resource& kind, const std::string& key) const;
  const Objects* Listed(const Query& query) const;
  bool HasFew(const kube::Resource& kind, const std::string& ns) const;
  bool ListsGroups(const std::string& ns) const;
  bool IsCrowded(const kube::Resource& kind, const std::string& ns, std::size_t wanted) const;
  bool SetsAreAsCached() const;
  std::vector<kube::PodPtr> PodsMatching(const std::string& ns, const kube::LabelSelector& selector,
                                         const std::vector<kube::PodPtr>& guess) const;
  std::size_t CachedCount(const kube::Resource& kind, const std::string& ns) const;
  std::vector<Query> NextRound();
  void Remember(const Query& query, Objects objects);

  Reader& reader_;
  const UnseenGroups unseen_;
  // A list goes by its query's key. An object goes by its own, and has an empty answer if it does not exist.
  std::map<std::pair<kube::Resource, std::string>, Answer> answers_;
  mutable std::map<std::string, Query> wanted_;
  mutable std::map<std::pair<kube::Resource, std::string>, std::size_t> counts_;
  bool nodes_listed_ = false;
};

}  // namespace ballast::groups
