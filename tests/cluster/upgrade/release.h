#pragma once

#include <string>

#include "tests/lab/cluster.h"

// A release's folder holds stored.json, which was captured while its own extender ran in the lab:
// "records" are its objects as etcd held them, and "workloads" are what they describe, cut down to what Ballast reads.
namespace ballast::lab {

inline constexpr kube::Resource kCnpgClusters{"postgresql.cnpg.io/v1", "clusters", "Cluster"};

// Brings those objects back in `ns`, as if the extender had stopped a moment ago: times move up to the present, and
// UIDs follow the new objects. It needs the nodes a1 to c2, and throws if today's CRDs drop or refuse any part.
void Restore(const Cluster& cluster, const std::string& release, const std::string& ns);

}  // namespace ballast::lab
