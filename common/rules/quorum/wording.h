#pragma once

#include <string>
#include <string_view>

#include "common/rules/quorum/disruption.h"

// The words for what the rule for disruptions finds: the cause, and then a way out. Nothing here decides.
namespace ballast::rules {

// Ends the refusals that waiting usually lifts.
inline constexpr std::string_view kResumesByItself = "A drain or rollout goes on by itself once they are healthy again";

std::string Explain(const Group& group, const Shortfall& shortfall, Departure departure, Leaving leaving);

// "db-1 is not Ready, db-2 has no pod"; empty when every voter but those is there and counts.
std::string DescribeUnavailable(const Group& group, Leaving except = {});

// What to do if the application still counts more voters than this many pods.
Problem StillListed(const Group& group, std::optional<int> size);

// What stops while this member is away, though no need keeps it for that. Nothing for most members.
Problem OutageWithout(const Group& group, const Member& member);

}  // namespace ballast::rules
