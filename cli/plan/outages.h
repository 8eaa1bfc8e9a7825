#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/checks/drain_limits.h"

namespace ballast::cli {

// Something that stops serving during a wave, and that no other plan could keep up.
struct Outage {
  std::string subject;  // a group, a pod, or the control plane
  std::string message;  // follows the subject
};

// For each wave. Of the `pods` that are in no group, it lists those that hold a claim or have no controller.
std::vector<std::vector<Outage>> FindOutages(const rules::Topology& topology, const rules::DrainLimits& limits,
                                             std::span<const kube::PodPtr> pods,
                                             const std::vector<std::vector<rules::NodeId>>& waves);

}  // namespace ballast::cli
