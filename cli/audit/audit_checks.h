#pragma once

#include "cli/cluster/survey.h"
#include "common/rules/quorum/placement/layout.h"

// The parts of `audit`. Each adds its findings.
namespace ballast::cli {

// Judges where a group's members are, by node, by zone and by its own topology keys.
class LayoutAudit {
 public:
  explicit LayoutAudit(const ClusterView& cluster) : cluster_(cluster), destinations_(*cluster.Nodes()) {}

  std::vector<rules::Violation> Crowding(const rules::Group& group) const;
  // The quorum that one domain's loss would end, with the moves that mend it; and members that could not come back.
  void Examine(const GroupView& view, Findings& findings);
  // Of a group that is short of voters: a domain whose loss it would not survive meanwhile.
  std::optional<rules::Violation> WeakPoint(const rules::Group& group) const;

 private:
  std::vector<std::string> KeysFor(const rules::Group& group) const;
  void SuggestMoves(const GroupView& view, Finding& finding);

  const ClusterView& cluster_;
  rules::Destinations destinations_;
};

void AuditBudgets(const ClusterView& cluster, const Survey& survey, Findings& findings);
void AuditPrimaries(const Survey& survey, Findings& findings);
void AuditClaims(const ClusterView& cluster, const GroupView& view, Findings& findings);

}  // namespace ballast::cli
