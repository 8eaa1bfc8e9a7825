#include "common/groups/profile_choice.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"

namespace ballast::groups {
namespace {

using WrittenProfile = std::shared_ptr<const profiles::ApplicationProfile>;

ProfilePtr Within(const WrittenProfile& object) { return object ? ProfilePtr(object, &object->profile) : nullptr; }

// The registry outlives every snapshot.
ProfilePtr Unowned(const profiles::Profile& profile) { return {ProfilePtr(), &profile}; }

bool Replaced(const Snapshot& cluster, const std::string& built_in) {
  return profiles::GivesWayToWritten(built_in) && cluster.Find<profiles::ApplicationProfile>("", built_in);
}

}  // namespace

ProfilePtr ProfileNamed(const Snapshot& cluster, const std::string& name) {
  if (const profiles::Profile* built_in = cluster.Profiles().Find(name); built_in && !Replaced(cluster, name))
    return Unowned(*built_in);
  return Within(cluster.Find<profiles::ApplicationProfile>("", name));
}

ProfilePtr ProfileOf(const Snapshot& cluster, const kube::StatefulSet& set) {
  const profiles::Profile& listed = cluster.Profiles().ProfileOf(set);
  const profiles::Profile& built_in = Replaced(cluster, listed.name) ? *cluster.Profiles().Find("generic") : listed;
  const std::string_view named = Trim(set.annotations.Get(api::kProfileAnnotation));
  if (named == built_in.name) return Unowned(built_in);
  std::vector<WrittenProfile> written = cluster.All<profiles::ApplicationProfile>("");
  std::erase_if(written, [&](const WrittenProfile& each) {
    return each->name != named && std::ranges::none_of(each->profile.recognise.ways,
                                                       [&](const auto& way) { return profiles::Recognises(way, set); });
  });
  if (written.empty()) return Unowned(built_in);
  return Within(std::ranges::min(
      written, {}, [&](const WrittenProfile& each) { return std::pair(each->name != named, each->name); }));
}

}  // namespace ballast::groups
