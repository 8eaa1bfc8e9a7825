#include "extender/cluster/read_through.h"

#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/groups/reader.h"

namespace ballast::extender {

kube::ObjectPtr ReadThrough::Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const {
  if (kube::ObjectPtr cached = under_.Get(kind, ns, name)) return cached;
  const bool may_be_new = kind == kube::kStatefulSets || kind == kube::kNamespaces ||
                          kind == kube::kSchedulingClasses || kind == api::kCozystackClasses ||
                          (Profiles().ProfileOf(kind) != nullptr && under_.Serves(kind));
  if (!may_be_new || !outcome_) return nullptr;
  const groups::Query query{kind, ns, name};
  const auto [entry, added] = fetched_.try_emplace(query.Key());
  if (added) {
    auto objects = groups::Fetch(api_, Profiles(), query);
    outcome_ = objects;
    if (objects) entry->second = *std::move(objects);
  }
  return entry->second.empty() ? nullptr : entry->second.front();
}

api::ClassPtr ReadThrough::Class(const std::string& name) const {
  const api::ClassPtr cached = under_.Class(name);
  return cached ? cached : Snapshot::Class(name);
}

Result<std::vector<profiles::Facts>> FactsAbout(const View& view, const kube::Client& api, const kube::PodPtr& pod,
                                                const std::vector<kube::PodPtr>& in_flight) {
  if (!view.GroupKeysOf(*pod).empty()) return groups::GroupsOf(view, pod, in_flight);
  const ReadThrough cluster(view, api);
  std::vector<profiles::Facts> found = groups::GroupsOf(cluster, pod, in_flight);
  if (!cluster.Outcome()) return cluster.Outcome().error();
  return found;
}

Result<std::vector<rules::Group>> GroupsWith(const View& view, const kube::Client& api, const kube::PodPtr& pod,
                                             const std::vector<kube::PodPtr>& in_flight) {
  const auto found = FactsAbout(view, api, pod, in_flight);
  if (!found) return found.error();
  std::vector<rules::Group> assessed;
  for (const profiles::Facts& facts : *found) {
    if (rules::Group group = groups::Assess(facts); group.FindPod(pod->uid) != nullptr)
      assessed.push_back(std::move(group));
  }
  return assessed;
}

}  // namespace ballast::extender
