#pragma once

#include <string_view>

#include "common/kube/client.h"

// Helm never upgrades CRDs, so the installed ones may lack fields that this version writes. Each CRD states its
// revision as the category ballast-revision-N, which discovery shows to every account.
namespace ballast::api {

// Rises with each change to a schema in deploy/chart/crds.
inline constexpr int kCrdRevision = 1;

inline constexpr std::string_view kApplyCrds = "kubectl apply --server-side --force-conflicts -f deploy/chart/crds";

// A later revision is current too, since an upgrade applies the CRDs while the old extender still runs.
enum class InstalledCrds { kNone, kOutdated, kCurrent };

Result<InstalledCrds> ReadInstalledCrds(const kube::Client& api);

}  // namespace ballast::api
