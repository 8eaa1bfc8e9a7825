#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/profiles/profile.h"

namespace ballast::profiles {

// Names an operator's object in the namespace at hand.
struct OperatorRef {
  kube::Resource kind;
  std::string name;
};

// The profiles that a program knows. Each program makes one and passes it on, and a test can make its own. Immutable.
class Registry {
 public:
  // It adds the generic profile, and the catalogue.
  explicit Registry(std::vector<Profile> profiles);

  const std::vector<Profile>& All() const { return profiles_; }
  // Null for a name that is not known.
  const Profile* Find(std::string_view name) const;
  // The one that its annotation names, or else the catalogue's, or else the generic one.
  const Profile& ProfileOf(const kube::StatefulSet& set) const;
  Needs NeedsOf(const kube::StatefulSet& set) const;
  // The entry that joins it with other StatefulSets; null if none.
  const CatalogueEntry* ConventionOf(const kube::StatefulSet& set) const;
  // Null for a kind that no profile has.
  const Profile* ProfileOf(const kube::Resource& operator_kind) const;

  // A pod that matches any of these may be a member.
  std::vector<kube::LabelSelector> SelectorsOf(const api::GroupSpec& spec) const;
  // The operators' objects that a pod with these labels would belong to, if they exist.
  std::vector<OperatorRef> OwnersOf(const kube::Labels& pod_labels) const;
  std::optional<OperatorRef> OperatorObjectOf(const api::GroupSpec& spec) const;

  // As kube::ParsePod, with the annotations that the profiles read.
  kube::Pod ParsePod(JsonView json) const { return kube::ParsePodKeeping(json, pod_annotations_); }
  // Null for a kind that no profile has, and for an object that its profile cannot read.
  OperatorObjectPtr ParseOperatorObject(const kube::Resource& kind, JsonView json) const;

 private:
  std::vector<Profile> profiles_;
  std::vector<CatalogueEntry> catalogue_ = Catalogue();
  std::vector<std::string> pod_annotations_;
};

bool Selects(const std::vector<kube::LabelSelector>& selectors, const kube::Labels& labels);
// The labels that every pod which matches must have. Where several values will do, the first.
kube::Labels RequiredLabels(const kube::LabelSelector& selector);

}  // namespace ballast::profiles
