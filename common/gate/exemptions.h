#pragma once

#include <string_view>

#include "common/groups/snapshot.h"

// The pod deletes that are never refused, whatever they cost. Refusing one would leave a pod or a namespace stuck, or
// make its caller spin, and would save nothing.
namespace ballast::gate {

// Whether the caller only carries out a decision that has been made, as a kubelet or a garbage collector does.
bool CleansUp(std::string_view user);
// By what the request itself shows: who asks, and the state of the pod.
bool IsExempt(std::string_view user, const kube::Pod& pod);

// Whether the pod's namespace or StatefulSet is being deleted, or that StatefulSet is gone.
bool IsBeingTakenDown(const groups::Snapshot& cluster, const kube::Pod& pod);

}  // namespace ballast::gate
