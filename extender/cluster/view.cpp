#include "extender/cluster/view.h"

#include <fmt/core.h>

#include "common/api/names.h"
#include "common/groups/gather.h"
#include "common/groups/workloads.h"

namespace ballast::extender {
namespace {

constexpr Duration kReportLifetime = 30s;

}  // namespace

View::View(Caches& caches, const profiles::Registry& registry)
    : Snapshot(registry),
      caches_(caches),
      classed_pods_by_workload_(caches.pods.AddIndex([&registry](const kube::Pod& pod) {
        return groups::NamesAClass(pod) ? groups::PossibleOwners(registry, pod) : std::vector<std::string>();
      })) {
  caches.groups.OnChange([this](const auto& before, const auto& after) { OnGroup(before, after); });
  caches.nodes.OnChange([this](const auto& before, const auto& after) { OnNode(before, after); });
  caches.autoscalers.OnDrift([this](const std::string& node) { AnnounceGroupsOn(node); });
  caches.pods.OnChange([this](const auto& before, const auto& after) { Announce(membership_.Update(before, after)); });
  caches.sets.OnChange([this](const auto& before, const auto& after) { Announce(membership_.Update(before, after)); });
  caches.claims.OnChange([this](const auto& before, const auto& after) {
    std::set<std::string> groups;
    if ((before && before->deleting) != (after && after->deleting)) {
      for (const api::GroupPtr& group : caches_.groups.All((after ? after : before)->ns)) groups.insert(group->Key());
    }
    Announce(groups);
  });
  for (auto* classes : {&caches.classes, &caches.cozystack_classes}) {
    classes->OnChange([this](const auto& before, const auto& after) {
      for (const api::GroupPtr& group : caches_.groups.By(caches_.groups_by_class, (after ? after : before)->name))
        Announce({group->Key()});
    });
  }
  caches.application_profiles.OnChange([this](const auto& before, const auto& after) {
    if (!SameSpec(before, after)) OnProfile((after ? after : before)->name);
  });
  for (auto& objects : caches.operator_objects)
    objects.OnChange([this](const auto& before, const auto& after) { OnOperatorObject(after ? *after : *before); });
}

void View::OnGroup(const api::GroupPtr& before, const api::GroupPtr& after) {
  const api::ReplicaGroup& group = after ? *after : *before;
  membership_.SetGroup(group.Key(), after ? Profiles().SelectorsOf(group.spec) : std::vector<kube::LabelSelector>(),
                       [&] { return Snapshot::SelectedBy(group); });
  hold_clock_.InForce(group.holds, MonoNow());
  // A group that takes this name or another profile must not inherit what was answered before.
  if (before && (!after || after->uid != before->uid || after->spec.profile != before->spec.profile))
    SetReport(group.Key(), nullptr);
  Announce({group.Key()});
}

void View::OnNode(const kube::NodePtr& before, const kube::NodePtr& after) {
  if (before && after && before->labels == after->labels && before->ready == after->ready &&
      before->draining == after->draining && before->leaving == after->leaving && before->outdated == after->outdated &&
      before->under_strain == after->under_strain && before->taints == after->taints)
    return;
  {
    const Lock lock(topology_mutex_);
    topology_ = nullptr;
  }
  AnnounceGroupsOn((after ? after : before)->name);
  for (const auto& handler : topology_handlers_) handler();
}

void View::AnnounceGroupsOn(const std::string& node) {
  for (const kube::PodPtr& pod : caches_.pods.By(caches_.pods_by_node, node))
    Announce(membership_.GroupsSelecting(pod->ns, pod->labels));
}

Problem View::Suspension(const std::string& name) const {
  const kube::ObjectPtr ns = caches_.namespaces.Get(name);
  if (!ns) return std::nullopt;
  if (ns->labels.Get(api::kSuspendedLabel) == "true")
    return fmt::format("namespace {} has the label {}=true", name, api::kSuspendedLabel);
  if (groups::CoverageOf(caches_.eviction_hooks.All(), ns->labels).evictions ==
      rules::WebhookCoverage::kNamespaceNotSelected)
    return fmt::format("namespace {} lacks the label {}=true", name, api::kEnabledLabel);
  return std::nullopt;
}

bool View::Autoscaled() const {
  return caches_.autoscalers.Present() || !Nodes()->Along("karpenter.sh/nodepool").names.empty();
}

void View::OnProfile(const std::string& name) {
  for (const api::GroupPtr& group : caches_.groups.All()) {
    if (group->spec.profile != name) continue;
    SetReport(group->Key(), nullptr);
    Announce({group->Key()});
  }
}

void View::OnOperatorObject(const profiles::OperatorObject& object) {
  for (const api::GroupPtr& group : caches_.groups.All(object.ns)) {
    const auto named = Profiles().OperatorObjectOf(group->spec);
    if ((named && named->name == object.name) || std::ranges::count(group->owner_uids, object.uid) > 0)
      Announce({group->Key()});
  }
}

void View::Announce(const std::set<std::string>& groups) {
  for (const std::string& group : groups) {
    for (const GroupHandler& handler : group_handlers_) handler(group);
  }
  const Lock lock(mutex_);
  ++revision_;
  revised_.notify_all();
}

std::uint64_t View::Revision() const {
  const Lock lock(mutex_);
  return revision_;
}

void View::AwaitRevisionAfter(std::uint64_t revision, MonoTime deadline) const {
  Lock lock(mutex_);
  while (revision_ <= revision && MonoNow() < deadline) revised_.wait_until(lock, deadline);
}

kube::ObjectPtr View::Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const {
  const kube::Store* cache = caches_.Of(kind);
  return cache != nullptr ? cache->Lookup({ns, name}) : nullptr;
}

groups::Objects View::List(const kube::Resource& kind, const std::string& ns) const {
  const kube::Store* cache = caches_.Of(kind);
  return cache != nullptr ? cache->In(ns) : groups::Objects();
}

bool View::Serves(const kube::Resource& kind) const {
  const kube::Store* cache = caches_.Of(kind);
  return cache != nullptr && (cache->Served() || !cache->Synced());
}

std::vector<api::GroupPtr> View::GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const {
  std::vector<api::GroupPtr> groups;
  for (const std::string& key : membership_.GroupsSelecting(ns, pod_labels)) {
    if (api::GroupPtr group = caches_.groups.Get(key)) groups.push_back(std::move(group));
  }
  return groups;
}

std::set<std::string> View::GroupKeysOf(const kube::Pod& pod) const {
  std::set<std::string> keys;
  for (const api::GroupPtr& group : GroupsSelecting(pod.ns, pod.labels)) {
    if (groups::IsMember(Profiles(), *group, pod)) keys.insert(group->Key());
  }
  return keys;
}

groups::Selected View::SelectedBy(const api::ReplicaGroup& group) const {
  auto indexed = membership_.Of(group.Key(), Profiles().SelectorsOf(group.spec));
  return indexed ? *std::move(indexed) : Snapshot::SelectedBy(group);
}

std::vector<kube::PodPtr> View::PodsNamingAClass(const groups::Workload& workload) const {
  return caches_.pods.By(classed_pods_by_workload_, groups::KeyOf(workload));
}

std::vector<api::Hold> View::HoldsInForce(const api::ReplicaGroup& group) const {
  return hold_clock_.InForce(group.holds, MonoNow());
}

profiles::ReportPtr View::ReportOf(const api::ReplicaGroup& group) const {
  const Lock lock(mutex_);
  const auto found = reports_.find(group.Key());
  return found != reports_.end() && MonoNow() < found->second.at + kReportLifetime ? found->second.report : nullptr;
}

std::shared_ptr<const rules::Topology> View::Nodes() const {
  const Lock lock(topology_mutex_);
  if (!topology_) topology_ = std::make_shared<const rules::Topology>(caches_.nodes.All());
  return topology_;
}

void View::SetReport(const std::string& group, profiles::ReportPtr report) {
  {
    const Lock lock(mutex_);
    if (!report) {
      reports_.erase(group);
      return;
    }
    reports_[group] = {std::move(report), MonoNow()};
  }
  for (const GroupHandler& handler : report_handlers_) handler(group);
}

}  // namespace ballast::extender
