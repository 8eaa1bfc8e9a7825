#pragma once

#include <optional>
#include <vector>

#include "cli/cluster/installation.h"
#include "cli/output/reports.h"

// Tells a blocked path from the control plane to the webhooks from an extender that is down. Pure.
namespace ballast::cli {

// The finding if `failure`, the API server's word on a webhook call, is a timeout although an extender is Ready.
std::optional<Finding> BlockedWebhookPort(const Error& failure, const std::vector<OwnPod>& extenders,
                                          const std::vector<kube::NodePtr>& nodes);

}  // namespace ballast::cli
