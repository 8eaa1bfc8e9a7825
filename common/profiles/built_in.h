#pragma once

#include "common/profiles/registry.h"

namespace ballast::profiles {

// One for each application, in the folder of that name.
Profile Cnpg();
Profile Etcd();
Profile Galera();
Profile MariaDb();
Profile Minio();
Profile MongoDb();
Profile MySql();
Profile Patroni();
Profile PerconaMongoDb();
Profile Valkey();

// Those, and the ones in the folder data.
Registry BuiltIn();

}  // namespace ballast::profiles
