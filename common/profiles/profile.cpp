#include "common/profiles/profile.h"

#include <algorithm>
#include <array>

namespace ballast::profiles {

std::vector<kube::LabelSelector> Profile::Selectors(const api::GroupSpec& spec) const {
  if (!spec.selector) return {};
  return {*spec.selector};
}

std::span<const Profile* const> All() {
  static const std::array kProfiles{
      &Cnpg(),    &Etcd(), &MariaDb(), &Patroni(), &PerconaMongoDb(),
      &Generic(),  // last: it recognises every StatefulSet
  };
  return kProfiles;
}

const Profile* Find(std::string_view name) {
  const auto found = std::ranges::find(All(), name, &Profile::Name);
  return found == All().end() ? nullptr : *found;
}

std::vector<kube::LabelSelector> SelectorsOf(const api::GroupSpec& spec) {
  const Profile* profile = Find(spec.profile);
  return (profile != nullptr ? *profile : Generic()).Selectors(spec);
}

bool Selects(const std::vector<kube::LabelSelector>& selectors, const kube::Labels& labels) {
  return std::ranges::any_of(selectors, [&](const kube::LabelSelector& selector) { return selector.Matches(labels); });
}

}  // namespace ballast::profiles
