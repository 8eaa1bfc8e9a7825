#pragma once

#include "common/profiles/facts.h"
#include "common/profiles/members.h"

namespace ballast::profiles {

// Asks each member of a replica set for its state and its last write, which takes no login. With one, the primary also
// says who votes.
Report AskReplicaSet(const Facts& facts, const Members& members);

}  // namespace ballast::profiles
