#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/rules/quorum/placement/placement.h"

// Why a member that is down will stay down until somebody acts. A refusal must then not tell its reader to wait.
namespace ballast::rules {

struct RootCause {
  std::string cause;  // follows the member's name
  std::string remedy;
};

// Nothing for a member that may well return by itself.
std::optional<RootCause> FindRootCause(const Topology& topology, const Group& group, const Member& member,
                                       const VolumeAffinities& affinity_of);

// Puts the root causes of the group's voters, if they have any, in the place of kResumesByItself.
void NameRootCauses(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                    Refusal& refusal);

}  // namespace ballast::rules
