#pragma once

#include "common/profiles/facts.h"

// A group's members as Kubernetes alone shows them. Pure.
namespace ballast::groups {

// A voter for each pod, and for each member of a StatefulSet or a pod set that has none.
rules::Reading ByKubernetes(const profiles::Facts& facts);

// Adds the voters whose pods are away, where only the status remembers them.
void AddRemembered(const profiles::Facts& facts, rules::Reading& reading);

}  // namespace ballast::groups
