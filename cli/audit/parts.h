#pragma once

#include <string>

#include "cli/cluster/survey.h"
#include "cli/output/reports.h"

// What `audit` finds beyond single groups. Each adds its findings.
namespace ballast::cli {

void AuditPrimaries(const Survey& survey, Findings& findings);
// Whatever holds a claim, and is in no group.
void ListClaimHolders(const ClusterView& cluster, const Survey& survey, const std::string& ns, Findings& findings);

}  // namespace ballast::cli
