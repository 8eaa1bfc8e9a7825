#pragma once

#include <string>
#include <vector>

#include "common/api/replacement.h"
#include "common/rules/quorum/placement/placement.h"

// Whether a member may be rebuilt on new volumes. Each answer is a cause and a way out. Pure.
namespace ballast::cli {

// The claims that the member's StatefulSet makes for it, and would make again.
std::vector<std::string> OwnClaims(const rules::Member& member);

// Why it cannot be rebuilt, whatever state its peers are in.
Problem NotReplaceable(const rules::Group& group, const rules::Member& member);

// Why its data may not go now. The application's own answers must show a full copy elsewhere. Unless the member is down
// already, all the others must also serve and be up to date.
Problem DataMustStay(const rules::Group& group, const rules::Member& member);

// Why its next pod would find no node.
Problem NowhereToGo(const rules::Topology& topology, const rules::Group& group, const rules::Member& member,
                    const api::Replacement& replacement, const rules::VolumeAffinities& affinity_of);

// Why the rebuilt member cannot be relied on yet.
Problem NotCaughtUp(const rules::Group& group, const rules::Member& member);

}  // namespace ballast::cli
