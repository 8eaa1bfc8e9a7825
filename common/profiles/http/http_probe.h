#pragma once

#include "common/api/application_profile.h"
#include "common/profiles/facts.h"
#include "common/profiles/members.h"
#include "common/rules/primary/switchover.h"

namespace ballast::profiles {

// Makes an ApplicationProfile's requests to each member, and combines what they say of themselves and of each other. A
// member is healthy only if nobody who is believed says otherwise.
Report AskOverHttp(const api::HttpProbe& probe, const Facts& facts, const Members& members);

// Sends the probe's step-down, unless the members no longer name this pod as their leader.
rules::SwitchoverReply StepDownOverHttp(const api::HttpProbe& probe, const Facts& facts, const Members& members,
                                        const kube::Pod& leader);

}  // namespace ballast::profiles
