#include "common/api/revision.h"

#include <algorithm>

#include "common/api/application_profile.h"
#include "common/base/text.h"

namespace ballast::api {
namespace {

bool IsCurrentRevision(std::string_view category) {
  constexpr std::string_view kPrefix = "ballast-revision-";
  return category.starts_with(kPrefix) && ParseInt(category.substr(kPrefix.size())) >= kCrdRevision;
}

}  // namespace

Result<InstalledCrds> ReadInstalledCrds(const kube::Client& api) {
  const auto body = api.Send({.target = "/apis/" + std::string(kube::kReplicaGroups.api_version)});
  if (!body && body.error().NotFound()) return InstalledCrds::kNone;
  const auto served = body ? JsonDocument::Parse(*body) : body.error();
  if (!served) return served.error();
  for (const kube::Resource& kind : {kube::kReplicaGroups, kube::kSchedulingClasses, kApplicationProfiles}) {
    const JsonView categories = (*served)["resources"].Find("name", kind.plural)["categories"];
    if (std::ranges::none_of(categories.Texts(), IsCurrentRevision)) return InstalledCrds::kOutdated;
  }
  return InstalledCrds::kCurrent;
}

}  // namespace ballast::api
