#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/checks/drain_limits.h"
#include "cli/cluster/survey.h"
#include "cli/poll.h"

namespace ballast::cli {

// A plan can come with a warning about what could not be read. A bare yes cannot, so this fails in that case.
Result<Survey> SurveyFully(const ClusterView& cluster, const std::string& ns);

// What stands against draining these nodes, which are in order, together now.
Obstacles ObstaclesToWave(const rules::Topology& topology, const rules::DrainLimits& limits,
                          const std::vector<rules::NodeId>& nodes);

// The limits that are not at rest, by their subjects: a group that is short of a member or has an operation under way,
// a budget that is used up, a control plane with a node that is not Ready.
std::multimap<std::string, std::string> Unsettled(const ClusterView& cluster, const Survey& survey,
                                                  const rules::DrainLimits& limits);

// Why Ballast's own rollout of the group is not over. Nothing if the class leaves rollouts to others.
Problem UnfinishedRollout(const rules::Group& group, const api::ReplicaGroup& stored);

}  // namespace ballast::cli
