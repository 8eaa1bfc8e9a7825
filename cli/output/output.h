#pragma once

#include <string>
#include <vector>

#include "cli/output/reports.h"
#include "cli/output/terminal.h"

namespace ballast::cli {

void Show(const std::vector<GroupRow>& groups, Page& page);
void Show(const Findings& findings, Page& page);
void Show(const DrainReport& report, Page& page);
void Show(const UsageReport& report, Page& page);
void Show(const AuditReport& report, Page& page);
void Show(const PlanReport& report, Page& page);
void Show(const WaitReport& report, Page& page);

// Indented, and ASCII only, so that it too is safe on a terminal.
std::string AsJson(const std::vector<GroupRow>& groups);
std::string AsJson(const Findings& findings);
std::string AsJson(const DrainReport& report);
std::string AsJson(const UsageReport& report);
std::string AsJson(const AuditReport& report);
std::string AsJson(const PlanReport& report);
std::string AsJson(const WaitReport& report);

// One page that needs no other file.
std::string AsHtml(const AuditReport& report);

}  // namespace ballast::cli
