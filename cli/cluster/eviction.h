#pragma once

#include "common/kube/client.h"
#include "common/kube/objects.h"
#include "common/rules/quorum/verdict.h"

namespace ballast::cli {

// Both concern this very pod: a later one of its name gives a conflict. One that has gone counts as evicted.
Status Evict(const kube::Client& api, const kube::Pod& pod);
// A dry run. Ballast's webhook asks the members afresh for it.
Status TryEviction(const kube::Client& api, const kube::Pod& pod);

// Whether Ballast's webhook refused, with this reason.
bool RefusedFor(const Status& answer, rules::Reason reason);

}  // namespace ballast::cli
