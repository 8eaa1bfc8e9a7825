#pragma once

#include "common/profiles/facts.h"

// From the facts to the group that the rules judge: Kubernetes' view of each pod, the profile's reading, and then the
// owner's limits. Pure.
namespace ballast::groups {

rules::Group Assess(const profiles::Facts& facts);
// For whoever cannot reach the members: by the reading that the extender has stored in the group's status. Whatever
// Kubernetes shows to be wrong with a pod now still stands.
rules::Group AssessStored(const profiles::Facts& facts);
// By readiness and the catalogue, for a workload whose members nobody has asked.
rules::Group AssessUnasked(const profiles::Facts& facts);

// Why a pod must wait for a class that is missing (null) or broken; nothing if the class can be used.
rules::Objection ClassObjection(const std::string& name, const api::ClassPtr& scheduling_class);

}  // namespace ballast::groups
