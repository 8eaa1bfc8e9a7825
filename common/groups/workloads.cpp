#include "common/groups/workloads.h"

#include <fmt/core.h>
#include <strings.h>

#include <set>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/pod_sets/pod_sets.h"

namespace ballast::groups {
namespace {

// What the webhook decided binds us only until the pod is placed; after that the workload may give its class up.
std::string_view MarkOf(const kube::Pod& pod) {
  if (!pod.AwaitsNode()) return "";
  return pod.annotations.Find(api::kAppliedClassAnnotation).value_or(pod.annotations.Get(api::kAwaitedClassAnnotation));
}

}  // namespace

std::string WorkloadKey(std::string_view ns, std::string_view kind, std::string_view name) {
  return fmt::format("{}/{}/{}", ns, kind, name);
}

std::string KindName(const kube::Resource& kind) {
  const bool namesake = kind.kind == kube::kStatefulSets.kind && kind != kube::kStatefulSets;
  return namesake ? fmt::format("{}.{}", kind.kind, kind.Group()) : std::string(kind.kind);
}

std::string KeyOf(const Workload& workload) {
  return WorkloadKey(workload.Object().ns, KindName(workload.Kind()), workload.Object().name);
}

std::optional<Workload> FindWorkload(const Snapshot& cluster, const std::string& key) {
  const auto [ns, rest] = kube::SplitKey(key);
  const auto [kind, name] = kube::SplitKey(rest);
  if (kind == kube::kStatefulSets.kind) {
    if (kube::StatefulSetPtr set = cluster.Set(ns, name)) return Workload{std::move(set)};
    return std::nullopt;
  }
  for (const profiles::Profile& profile : cluster.Profiles().All()) {
    for (const profiles::OperatorKind& each : profile.recognise.operators) {
      if (KindName(each.resource) != kind) continue;
      if (auto object = cluster.FindOperatorObject(ns, {each.resource, name}))
        return Workload{nullptr, std::move(object)};
    }
  }
  return std::nullopt;
}

std::vector<std::string> PossibleOwners(const profiles::Registry& registry, const kube::Pod& pod) {
  std::vector<std::string> keys;
  for (const profiles::OperatorRef& owner : registry.OwnersOf(pod.labels))
    keys.push_back(WorkloadKey(pod.ns, owner.kind.kind, owner.name));
  if (pod.owner_kind == kube::kStatefulSets.kind)
    keys.push_back(WorkloadKey(pod.ns, pod.owner_kind.View(), pod.owner_name.View()));
  if (const auto set = profiles::PodSetOf(pod)) keys.push_back(WorkloadKey(pod.ns, KindName(set->kind), set->name));
  return keys;
}

std::optional<Workload> WorkloadOf(const Snapshot& cluster, const kube::Pod& pod) {
  for (const std::string& key : PossibleOwners(cluster.Profiles(), pod)) {
    if (auto workload = FindWorkload(cluster, key)) return workload;
  }
  return std::nullopt;
}

std::optional<ClassChoice> ClassOf(const Snapshot& cluster, const Workload& workload, const kube::Pod* pod) {
  const profiles::PodSetPtr pod_set = AsPodSet(workload);
  const kube::StatefulSet* shape = pod_set ? &pod_set->shape : workload.set.get();
  std::string_view named = shape != nullptr ? api::ClassNamedBy(shape->pod_annotations) : "";
  if (named.empty()) named = api::ClassNamedBy(workload.Object().annotations);
  const profiles::OperatorObjectPtr parent = named.empty() && pod_set ? ParentOf(cluster, *pod_set) : nullptr;
  if (parent) named = api::ClassNamedBy(parent->annotations);
  if (!named.empty()) return ClassChoice{std::string(named)};

  const kube::ObjectPtr ns = cluster.Get(kube::kNamespaces, "", workload.Object().ns);
  const std::string of_namespace(ns ? api::ClassNamedBy(ns->labels) : "");

  // An operator or another webhook may annotate the pods alone. Cozystack's copies the namespace's class there.
  const std::vector<kube::PodPtr> pods = cluster.PodsNamingAClass(workload);
  std::set<std::string_view> annotated;
  std::set<std::string_view> marked;
  const auto note = [&](const kube::Pod& each) {
    annotated.insert(api::ClassNamedBy(each.annotations));
    marked.insert(MarkOf(each));
  };
  for (const kube::PodPtr& each : pods) note(*each);
  if (pod != nullptr) note(*pod);
  annotated.erase("");
  annotated.erase(of_namespace);
  marked.erase("");
  if (!annotated.empty()) return ClassChoice{std::string(*annotated.begin())};
  if (!of_namespace.empty()) return ClassChoice{of_namespace, true};
  if (!marked.empty()) return ClassChoice{std::string(*marked.begin())};
  return std::nullopt;
}

bool NamesAClass(const kube::Pod& pod) { return !api::ClassNamedBy(pod.annotations).empty() || !MarkOf(pod).empty(); }

bool IsIgnored(const kube::Object& workload) {
  return strcasecmp(std::string(Trim(workload.annotations.Get(api::kIgnoreAnnotation))).c_str(), "true") == 0;
}

}  // namespace ballast::groups
