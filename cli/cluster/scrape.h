#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cli/cluster/installation.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// The claims in one agent's /metrics, by "namespace/name". A line that cannot be read gives no figure.
std::map<std::string, ClaimRow> ReadScrape(std::string_view text);

struct Readings {
  std::map<std::string, ClaimRow> claims;     // of a volume that several nodes mount, the fullest reading
  std::map<std::string, std::string> errors;  // by node
};
// Through the API server's pod proxy.
Readings ReadAgents(const kube::Client& api, const std::vector<OwnPod>& agents);

}  // namespace ballast::cli
