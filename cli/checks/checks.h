#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/checks/certainty.h"
#include "cli/cluster/survey.h"
#include "cli/output/reports.h"
#include "common/rules/quorum/placement/layout.h"

// The checks that ExamineFleet runs. Each adds its findings.
namespace ballast::cli {

// Asking why one member is stuck takes a look at all the others, so a large group gets only so many such answers.
inline constexpr int kMostMembersExplained = 20;

// etcd's static pods, or else the nodes whose roles say that they run it. Nothing where neither is to be seen.
std::optional<GroupView> ControlPlaneView(const ClusterView& cluster, const std::string& ns);

// Judges where a group's members are, by node, by zone and by its own topology keys.
class LayoutCheck {
 public:
  explicit LayoutCheck(const ClusterView& cluster) : cluster_(cluster), destinations_(*cluster.Nodes()) {}

  std::vector<rules::Violation> Crowding(const rules::Group& group) const;
  // The quorum that one domain's loss would end, with the moves that mend it; and members that could not come back.
  void Examine(const GroupView& view, const std::vector<rules::Violation>& crowding, Findings& findings);
  // Of a group that is short of voters: a domain whose loss it would not survive meanwhile.
  std::optional<rules::Violation> WeakPoint(const rules::Group& group) const;

 private:
  std::vector<std::string> KeysFor(const rules::Group& group) const;
  void SuggestMoves(const GroupView& view, Finding& finding);
  void CheckWaysBack(const rules::Group& group, Findings& findings);

  const ClusterView& cluster_;
  rules::Destinations destinations_;
};

// Returns, for each group that budgets cover, whether they keep drains within what it can spare.
std::map<const GroupView*, bool> CheckBudgets(const ClusterView& cluster, const Survey& survey, Findings& findings);

void CheckClaims(const ClusterView& cluster, const GroupView& view, Findings& findings);
// The node whose own disk holds one of the claims, if there is one.
std::optional<std::string> DiskOf(const ClusterView& cluster, const std::string& ns,
                                  const std::vector<std::string>& claims);
Finding OnlyCopy(std::string subject, const std::vector<std::string>& claims, const std::string& node);
inline constexpr const char* kNoOtherCopy = "no other workload has a copy of what it keeps";

// Whether Ballast refuses the evictions that the group cannot spare.
bool GuardsDrains(const ClusterView& cluster, const GroupView& view);
Protection ProtectionOf(const ClusterView& cluster, const GroupView& view, bool budgets_hold);

}  // namespace ballast::cli
