#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "common/groups/eviction_hooks.h"
#include "common/profiles/application.h"
#include "common/profiles/registry.h"

// Which struct stands for each kind of object, and which function reads it.
namespace ballast::groups {

using Objects = std::vector<kube::ObjectPtr>;

template <class T>
struct TypedKind {
  kube::Resource resource;
  T (*parse)(JsonView, const profiles::Registry&);
};

template <auto parse>
auto Plainly(JsonView json, const profiles::Registry& /*registry*/) {
  return parse(json);
}

inline constexpr std::tuple kKinds{
    TypedKind<kube::Pod>{kube::kPods, [](JsonView json, const auto& registry) { return registry.ParsePod(json); }},
    TypedKind<kube::Node>{kube::kNodes, Plainly<kube::ParseNode>},
    TypedKind<kube::StatefulSet>{kube::kStatefulSets, Plainly<kube::ParseStatefulSet>},
    TypedKind<kube::Claim>{kube::kClaims, Plainly<kube::ParseClaim>},
    TypedKind<kube::Volume>{kube::kVolumes, Plainly<kube::ParseVolume>},
    TypedKind<kube::Budget>{kube::kBudgets, Plainly<kube::ParseBudget>},
    TypedKind<EvictionHooks>{kube::kValidatingWebhooks, Plainly<ParseEvictionHooks>},
    TypedKind<api::ReplicaGroup>{kube::kReplicaGroups, Plainly<api::ParseReplicaGroup>},
    TypedKind<api::SchedulingClass>{kube::kSchedulingClasses, Plainly<api::ParseSchedulingClass>},
    TypedKind<profiles::ApplicationProfile>{api::kApplicationProfiles, Plainly<profiles::ParseApplicationProfile>}};

// It does not compile for a type that has no kind. A program that parses more than the table specialises it.
template <class T>
inline constexpr kube::Resource kKindOf = std::get<TypedKind<T>>(kKinds).resource;

// By the table, in which Cozystack's classes count as Ballast's. An operator's kind gives a profiles::OperatorObject,
// or null if that cannot be read. Any other kind gives its metadata.
kube::ObjectPtr ParseAs(const kube::Resource& kind, JsonView json, const profiles::Registry& registry);

// For the typed reads of Snapshot and reader.h, which know the kind that was parsed. Other code has no need to cast.
template <class T>
std::shared_ptr<const T> Typed(kube::ObjectPtr object) {
  return std::static_pointer_cast<const T>(std::move(object));
}
template <class T>
std::vector<std::shared_ptr<const T>> Typed(const Objects& objects) {
  std::vector<std::shared_ptr<const T>> typed;
  typed.reserve(objects.size());
  for (const kube::ObjectPtr& object : objects) typed.push_back(Typed<T>(object));
  return typed;
}

}  // namespace ballast::groups
