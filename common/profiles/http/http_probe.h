#pragma once

#include "common/api/application_profile.h"
#include "common/profiles/facts.h"
#include "common/profiles/members.h"

namespace ballast::profiles {

// Makes an ApplicationProfile's requests to each member, and combines what they say of themselves and of each other. A
// member is healthy only if nobody who is believed says otherwise.
Report AskOverHttp(const api::HttpProbe& probe, const Facts& facts, const Members& members);

}  // namespace ballast::profiles
