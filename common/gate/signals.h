#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/rules/quorum/placement/placement.h"

// quorum.signalAutoscalers. Autoscalers choose nodes by their own simulation, in which no webhook and no extender has
// a say. An annotation on the pod is the only way to tell them.
namespace ballast::gate {

// Whether the member may not go now, or its volume ties it to its node. False for a group that does not signal or
// only warns, and under the override annotation.
bool KeepsAutoscalersOff(const rules::Topology& topology, const rules::Group& group, const rules::Member& member,
                         const rules::VolumeAffinities& volumes, WallTime now);

// The annotations to set on a pod, or with no value to remove. One that someone else has set is left alone.
std::map<std::string, std::optional<std::string>> SignalChanges(const kube::Pod& pod, bool keep_off);

}  // namespace ballast::gate
