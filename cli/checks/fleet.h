#pragma once

#include <string>
#include <vector>

#include "cli/cluster/survey.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// The one list of checks on applications. `audit`, `doctor` and `status` each show a part of its result, so they cannot
// disagree.
struct Fleet {
  Survey survey;               // its groups as they are most likely to be, and with the control plane among them
  std::vector<GroupRow> rows;  // in step with those
  Findings findings;           // each names its group, unless it is about a budget that covers none
  std::vector<std::string> unread_volumes;  // why it is not known whether some members' claims are full
};

// An empty `ns` means every namespace. It fails as SurveyCluster does.
Result<Fleet> ExamineFleet(const ClusterView& cluster, const std::string& ns);

}  // namespace ballast::cli
