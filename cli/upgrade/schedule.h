#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/plan/waves.h"
#include "cli/upgrade/node_marks.h"

// Which nodes an upgrade has left to do, and in what order. Pure.
namespace ballast::cli {

struct Remainder {
  std::map<std::string, std::string> nodes;  // their UIDs, by name
  int finished = 0;                          // by an earlier run, or made since that began
  WallTime began;
  bool resumed = false;
};

Remainder RemainderOf(const rules::Topology& topology, const std::vector<rules::NodeId>& chosen, WallTime now);

// Those of the nodes that still exist, in order.
std::vector<rules::NodeId> Surviving(const rules::Topology& topology, const std::map<std::string, std::string>& nodes);

// As PlanWaves, but a wave that was cut off comes first, no worker goes while a node of the control plane is blocked,
// and a node is blocked by a pod that nothing would make again.
rules::WavePlan ScheduleUpgrade(const rules::Topology& topology, const rules::DrainLimits& limits,
                                std::span<const kube::PodPtr> pods, const std::vector<rules::NodeId>& nodes,
                                int max_nodes);

}  // namespace ballast::cli
