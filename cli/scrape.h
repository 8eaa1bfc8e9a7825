#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cli/reports.h"

namespace ballast::cli {

// The claims in one agent's /metrics, by "namespace/name". A line that cannot be read gives no figure.
std::map<std::string, ClaimRow> ReadScrape(std::string_view text);

}  // namespace ballast::cli
