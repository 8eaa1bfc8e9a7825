#include "common/profiles/registry.h"

#include <algorithm>
#include <exception>

#include "common/api/names.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/profiles/pod_sets/pod_set.h"
#include "common/profiles/readings.h"

namespace ballast::profiles {

Registry::Registry(std::vector<Profile> profiles) : profiles_(std::move(profiles)) {
  profiles_.push_back({"generic", {.operators = PodSetKinds()}, {.describe = DescribeByReadiness}});
  for (CatalogueEntry& entry : catalogue_) {
    if (const Profile* profile = Find(entry.profile); profile != nullptr && entry.ways.empty())
      entry.ways = profile->recognise.ways;
  }
  for (const Profile& profile : profiles_)
    std::ranges::copy(profile.probe.pod_annotations, std::back_inserter(pod_annotations_));
}

const Profile* Registry::Find(std::string_view name) const {
  const auto found = std::ranges::find(profiles_, name, &Profile::name);
  return found == profiles_.end() ? nullptr : &*found;
}

const Profile& Registry::ProfileOf(const kube::StatefulSet& set) const {
  // A profile that takes no selector needs its operator's object.
  if (const Profile* named = Find(Trim(set.annotations.Get(api::kProfileAnnotation)));
      named != nullptr && !named->recognise.selectors)
    return *named;
  for (const CatalogueEntry& entry : catalogue_) {
    if (const Profile* profile = !entry.profile.empty() && entry.Matches(set) ? Find(entry.profile) : nullptr)
      return *profile;
  }
  return profiles_.back();
}

Needs Registry::NeedsOf(const kube::StatefulSet& set) const {
  const auto found = std::ranges::find_if(catalogue_, [&](const CatalogueEntry& entry) {
    return entry.needs != Needs::kUnknown && entry.Matches(set, entry.needs < Needs::kUnknown);
  });
  return found == catalogue_.end() ? Needs::kUnknown : found->needs;
}

const CatalogueEntry* Registry::ConventionOf(const kube::StatefulSet& set) const {
  const auto found = std::ranges::find_if(
      catalogue_, [&](const CatalogueEntry& entry) { return !entry.join_by.empty() && entry.Matches(set); });
  return found == catalogue_.end() ? nullptr : &*found;
}

const Profile* Registry::ProfileOf(const kube::Resource& operator_kind) const {
  const auto found = std::ranges::find_if(profiles_, [&](const Profile& profile) {
    return std::ranges::count(profile.recognise.operators, operator_kind, &OperatorKind::resource) > 0;
  });
  return found == profiles_.end() ? nullptr : &*found;
}

std::vector<kube::LabelSelector> Registry::SelectorsOf(const api::GroupSpec& spec) const {
  if (const Profile* profile = Find(spec.profile); profile != nullptr && profile->recognise.selectors)
    return profile->recognise.selectors(spec);
  if (!spec.selector) return {};
  return {*spec.selector};
}

std::vector<OperatorRef> Registry::OwnersOf(const kube::Labels& pod_labels) const {
  std::vector<OperatorRef> owners;
  for (const Profile& profile : profiles_) {
    for (const OperatorKind& kind : profile.recognise.operators) {
      if (auto name = kind.owner_of ? kind.owner_of(pod_labels) : std::nullopt; name && !name->empty())
        owners.push_back({kind.resource, *std::move(name)});
    }
  }
  return owners;
}

std::optional<OperatorRef> Registry::OperatorObjectOf(const api::GroupSpec& spec) const {
  const Profile* profile = Find(spec.profile);
  if (profile == nullptr) return std::nullopt;
  for (const OperatorKind& kind : profile->recognise.operators) {
    if (!kind.owner_of) continue;
    const auto name = spec.selector ? kind.owner_of(RequiredLabels(*spec.selector)) : spec.target_name;
    if (name && !name->empty()) return OperatorRef{kind.resource, *name};
  }
  return std::nullopt;
}

OperatorObjectPtr Registry::ParseOperatorObject(const kube::Resource& kind, JsonView json) const {
  const Profile* profile = ProfileOf(kind);
  if (profile == nullptr) return nullptr;
  try {
    return std::ranges::find(profile->recognise.operators, kind, &OperatorKind::resource)->parse(json);
  } catch (const std::exception& failure) {
    log::Error("a profile cannot read an object",
               {{"kind", kind.kind}, {"object", kube::ParseObject(json).Key()}, {"error", failure.what()}});
    return nullptr;
  }
}

bool Selects(const std::vector<kube::LabelSelector>& selectors, const kube::Labels& labels) {
  return std::ranges::any_of(selectors, [&](const kube::LabelSelector& selector) { return selector.Matches(labels); });
}

kube::Labels RequiredLabels(const kube::LabelSelector& selector) {
  kube::Labels labels;
  for (const kube::Requirement& each : selector.requirements) {
    if (each.op == kube::Requirement::Operator::kIn) labels.Set(each.key, each.values.at(0));
  }
  return labels;
}

}  // namespace ballast::profiles
