#include "extender/cluster/caches.h"

#include <algorithm>

namespace ballast::extender {
namespace {

// A kind whose CRD is missing has no objects.
bool Known(const kube::Store* cache) {
  if (cache->Synced()) return true;
  const Status health = cache->Health();
  return !health && health.error().NotFound();
}

}  // namespace

Caches::Caches(const kube::Client& api, const profiles::Registry& registry)
    : api_(api),
      registry_(registry),
      groups_by_class(
          groups.AddIndex([](const api::ReplicaGroup& group) { return std::vector{group.spec.class_name}; })),
      pods_by_node(pods.AddIndex([](const kube::Pod& pod) { return std::vector{pod.node}; })),
      essential_{&groups, &classes, &namespaces, &nodes, &pods, &sets, &claims, &volumes, &budgets},
      all_(essential_) {
  for (kube::Store* cache : std::initializer_list<kube::Store*>{&groups, &pods, &sets, &claims, &budgets})
    cache->IndexByNamespace();
  all_.insert(all_.end(), {&cozystack_classes, &eviction_hooks, &application_profiles});
  std::ranges::copy(autoscalers.Stores(), std::back_inserter(all_));
  for (const profiles::Profile& profile : registry.All()) {
    for (const profiles::OperatorKind& each : profile.recognise.operators) {
      const auto parse = [&registry, kind = each.resource](JsonView json) {
        return registry.ParseOperatorObject(kind, json);
      };
      all_.push_back(
          &operator_objects.emplace_back(api, kube::WatchOptions{.scope = {each.resource}, .optional = true}, parse));
    }
  }
}

void Caches::Start() {
  for (kube::Store* cache : all_) {
    if (cache != &pods && cache != &sets) cache->Start();
  }
  // A pod finds its groups by an index, whereas a group must scan its namespace for pods. So groups load first.
  starter_ = std::jthread([this](const std::stop_token& stop) {
    while (!groups.Tried()) {
      if (!SleepFor(5ms, stop)) return;
    }
    pods.Start();
    sets.Start();
  });
}

void Caches::Stop() {
  starter_ = {};
  for (kube::Store* cache : all_) cache->Stop();
}

bool Caches::Loaded() const {
  if (!loaded_) loaded_ = std::ranges::all_of(essential_, Known) && std::ranges::all_of(all_, &kube::Store::Tried);
  return loaded_;
}

Status Caches::Health() const {
  for (const kube::Store* cache : essential_) {
    if (Status health = cache->Health(); !health) return health;
  }
  return Loaded() ? Status() : Error{"the operators' objects are not loaded yet"};
}

const kube::Store* Caches::Of(const kube::Resource& kind) const {
  const auto found = std::ranges::find(all_, kind, &kube::Store::Kind);
  return found == all_.end() ? nullptr : *found;
}

}  // namespace ballast::extender
