#pragma once

#include <span>

#include "common/api/application_profile.h"
#include "common/profiles/profile.h"

namespace ballast::profiles {

// Where the charts, images and operators of MariaDB and Percona XtraDB Cluster keep a password.
std::span<const api::LoginKeys> MariaDbLogins();

// Asks each member for its wsrep status, and for a read that has to pass through the whole cluster. Any login will do.
Report AskGalera(const Facts& facts, const Members& members);

}  // namespace ballast::profiles
