#pragma once

#include <string>
#include <vector>

#include "cli/reports.h"
#include "cli/terminal.h"

namespace ballast::cli {

void Show(const std::vector<GroupRow>& groups, Page& page);
void Show(const Findings& findings, Page& page);
void Show(const DrainReport& report, Page& page);
void Show(const UsageReport& report, Page& page);

// Indented, and ASCII only, so that it too is safe on a terminal.
std::string AsJson(const std::vector<GroupRow>& groups);
std::string AsJson(const Findings& findings);
std::string AsJson(const DrainReport& report);
std::string AsJson(const UsageReport& report);

}  // namespace ballast::cli
