#pragma once

#include "common/kube/client.h"
#include "common/kube/objects.h"

// A written group may select a Deployment's pods. Ballast watches no Deployments, so this asks the API server.
namespace ballast::extender {

enum class DeploymentState {
  kRunning,   // also when that cannot be read, and for a pod that has no ReplicaSet
  kStopping,  // it is meant to have no pods now: it is scaled to zero, or is being recreated
  kDeleted,   // it or the pod's ReplicaSet is gone, or is being deleted
};
DeploymentState DeploymentOf(const kube::Client& api, const kube::Pod& pod);

}  // namespace ballast::extender
