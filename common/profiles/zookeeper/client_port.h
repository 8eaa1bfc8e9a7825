#pragma once

#include "common/profiles/profile.h"

namespace ballast::profiles {

// Bitnami's chart does not let the admin server be reached. Where no member answers there, the profile then sends
// `srvr` to the client port, which every ZooKeeper allows by default. That tells who serves and who leads, but lists
// nobody.
Profile AlsoOnClientPort(Profile by_admin_server);

}  // namespace ballast::profiles
