#include "common/profiles/built_in.h"

#include "common/profiles/application.h"
#include "common/profiles/nats/step_down.h"
#include "common/profiles/zookeeper/client_port.h"

namespace ballast::profiles {

Registry BuiltIn() {
  std::vector<Profile> profiles{Cnpg(),    MariaDb(), Patroni(), PerconaMongoDb(), Etcd(),
                                MongoDb(), Valkey(),  Galera(),  MySql(),          Minio()};
  for (Profile& profile : DescribedProfiles()) {
    if (profile.name == "zookeeper") profile = AlsoOnClientPort(profile);
    if (profile.name == "nats") profile = WithNatsStepDown(profile);
    profiles.push_back(std::move(profile));
  }
  return Registry(std::move(profiles));
}

}  // namespace ballast::profiles
