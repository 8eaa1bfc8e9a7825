#pragma once

#include "cli/cluster/cluster_view.h"
#include "common/api/replacement.h"

// An etcd member that returns empty under its old ID has forgotten its votes, so it needs a new one. These reach etcd
// through the API server's pod proxy, which carries no client certificate and no login.
namespace ballast::cli {

// Notes the member's ID and peer URLs in `replacement`, or says why it could not rejoin. It changes nothing.
Problem FindEtcdSeat(const kube::Client& api, const GroupView& view, const rules::Member& member,
                     api::Replacement& replacement);

// Removes that ID, and adds a member with the same URLs. It skips whatever has been done already.
Status RenewEtcdSeat(const kube::Client& api, const GroupView& view, const api::Replacement& replacement);

}  // namespace ballast::cli
