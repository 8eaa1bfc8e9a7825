#pragma once

#include <map>
#include <string_view>

#include "common/api/application_profile.h"
#include "common/profiles/profile.h"

// Profiles that are data: users' ApplicationProfiles, and the built-in ones that are written in the same form.
namespace ballast::profiles {

struct ApplicationProfile : kube::Object {
  Profile profile;  // one that cannot be used still recognises its workloads, and reports their state as unknown
  Problem problem;
  std::vector<api::Condition> conditions;
};

ApplicationProfile ParseApplicationProfile(JsonView json);
// Whether users could store an ApplicationProfile under this built-in profile's name. Theirs then replaces it.
bool GivesWayToWritten(std::string_view name);

// Those that are built in, as the files that `kubectl ballast profile` prints; by name.
std::map<std::string_view, std::string_view> BuiltInManifests();
std::vector<Profile> DescribedProfiles();

}  // namespace ballast::profiles
