#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/groups/snapshot.h"

// What the plugin reads of an object beyond what the extender keeps. Every object of these kinds in its snapshot has
// the derived type.
namespace ballast::cli {

struct DetailedSet : kube::StatefulSet {
  std::string service;
  std::vector<std::string> apart_keys;  // of the required anti-affinity terms that keep its own pods apart
};

struct DetailedClaim : kube::Claim {
  std::string storage_class;
  std::optional<Bytes> capacity;
  std::optional<Bytes> limit;  // up to which it is to be grown
};

struct DetailedBudget : kube::Budget {
  // A number of pods, or a percentage of them.
  struct Share {
    int value = 0;
    bool percent = false;

    int Of(int pods) const;
  };

  std::optional<Share> min_available;
  std::optional<Share> max_unavailable;
  std::optional<int> expected_pods;  // none if it has no status
  std::string owner_kind;            // of what keeps it; empty for one that a person or a chart wrote
  Problem sync_failure;              // why Kubernetes cannot work it out

  // The disruptions that it allows while all of so many pods are healthy.
  int Spare(int pods) const;
};

struct StorageClass : kube::Object {
  bool expandable = false;
  std::string provisioner;
};

// As groups::ParseAs.
kube::ObjectPtr ParseInDetail(const kube::Resource& kind, JsonView json, const profiles::Registry& registry);

// Every kind that audit and plan read.
std::vector<kube::Resource> SurveyedKinds(const profiles::Registry& registry);
bool ClusterScoped(const kube::Resource& kind);
// As kubectl takes it: "statefulsets.apps".
std::string QualifiedName(const kube::Resource& kind);

}  // namespace ballast::cli

namespace ballast::groups {

template <>
inline constexpr kube::Resource kKindOf<cli::DetailedClaim> = kube::kClaims;
template <>
inline constexpr kube::Resource kKindOf<cli::DetailedBudget> = kube::kBudgets;
template <>
inline constexpr kube::Resource kKindOf<cli::StorageClass> = kube::kStorageClasses;

}  // namespace ballast::groups
