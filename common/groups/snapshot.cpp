#include "common/groups/snapshot.h"

#include <algorithm>

#include "common/groups/workloads.h"

namespace ballast::groups {

std::vector<api::GroupPtr> Snapshot::GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const {
  std::vector<api::GroupPtr> groups = All<api::ReplicaGroup>(ns);
  std::erase_if(groups, [&](const api::GroupPtr& group) {
    return !profiles::Selects(registry_.SelectorsOf(group->spec), pod_labels);
  });
  return groups;
}

Selected Snapshot::SelectedBy(const api::ReplicaGroup& group) const {
  const std::vector<kube::LabelSelector> selectors = registry_.SelectorsOf(group.spec);
  Selected selected{All<kube::Pod>(group.ns), All<kube::StatefulSet>(group.ns)};
  std::erase_if(selected.pods, [&](const kube::PodPtr& pod) { return !profiles::Selects(selectors, pod->labels); });
  std::erase_if(selected.sets,
                [&](const kube::StatefulSetPtr& set) { return !profiles::Selects(selectors, set->pod_labels); });
  return selected;
}

std::vector<kube::PodPtr> Snapshot::PodsNamingAClass(const Workload& workload) const {
  const std::string key = KeyOf(workload);
  std::vector<kube::PodPtr> pods = All<kube::Pod>(workload.Object().ns);
  std::erase_if(pods, [&](const kube::PodPtr& pod) {
    return !NamesAClass(*pod) || std::ranges::count(PossibleOwners(registry_, *pod), key) == 0;
  });
  return pods;
}

api::ClassPtr Snapshot::Class(const std::string& name) const {
  if (name.empty()) return nullptr;
  return api::Combine(Typed<api::SchedulingClass>(Get(api::kCozystackClasses, "", name)),
                      Find<api::SchedulingClass>("", name));
}

std::vector<api::Hold> Snapshot::HoldsInForce(const api::ReplicaGroup& group) const {
  std::vector<api::Hold> holds = group.holds;
  std::erase_if(holds, [now = Now()](const api::Hold& hold) { return hold.expires <= now; });
  return holds;
}

std::shared_ptr<const rules::Topology> Snapshot::Nodes() const {
  return std::make_shared<const rules::Topology>(All<kube::Node>(""));
}

profiles::OperatorObjectPtr Snapshot::FindOperatorObject(const std::string& ns,
                                                         const profiles::OperatorRef& ref) const {
  return registry_.ProfileOf(ref.kind) != nullptr ? Typed<profiles::OperatorObject>(Get(ref.kind, ns, ref.name))
                                                  : nullptr;
}

api::QuorumSettings Snapshot::QuorumOf(const api::ReplicaGroup& group) const {
  const api::ClassPtr scheduling_class = Class(group.spec.class_name);
  return scheduling_class ? group.spec.quorum.Over(scheduling_class->quorum) : group.spec.quorum;
}

rules::VolumeAffinities Snapshot::VolumesIn(const std::string& ns) const {
  return [this, ns](const std::string& name) -> std::optional<kube::NodeSelector> {
    const auto claim = Find<kube::Claim>(ns, name);
    if (!claim) return std::nullopt;
    return rules::VolumeAffinity(*claim, claim->volume.empty() ? nullptr : Find<kube::Volume>("", claim->volume).get());
  };
}

}  // namespace ballast::groups
