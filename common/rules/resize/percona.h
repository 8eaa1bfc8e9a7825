#pragma once

#include <string>
#include <string_view>

#include "common/kube/object.h"
#include "common/kube/resource.h"

// Up to version 1.22, Percona's MongoDB operator stops reconciling once its claims are larger than its spec.
namespace ballast::resize {

inline constexpr kube::Resource kPerconaServers{"psmdb.percona.com/v1", "perconaservermongodbs",
                                                "PerconaServerMongoDB"};
inline constexpr kube::Labels::Entry kManagedByPercona{"app.kubernetes.io/managed-by",
                                                       "percona-server-mongodb-operator"};
// On a claim: the name of its PerconaServerMongoDB.
inline constexpr std::string_view kPerconaServerLabel = "app.kubernetes.io/instance";

// What must be done to that object before its claims may grow, if anything.
Problem PerconaNeeds(JsonView server);

}  // namespace ballast::resize
