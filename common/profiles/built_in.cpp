#include "common/profiles/built_in.h"

#include "common/profiles/application.h"

namespace ballast::profiles {

Registry BuiltIn() {
  std::vector<Profile> profiles{Cnpg(), MariaDb(), Patroni(), PerconaMongoDb(), Etcd(), MongoDb(), Valkey()};
  for (Profile& profile : DescribedProfiles()) profiles.push_back(std::move(profile));
  return Registry(std::move(profiles));
}

}  // namespace ballast::profiles
