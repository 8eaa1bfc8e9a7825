#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/doctor/doctor_checks.h"

namespace ballast::cli {
namespace {

// A firewall drops packets, whereas a port that nothing listens on refuses them.
bool WebhookTimedOut(const Error& failure) {
  constexpr std::array kWords{"deadline exceeded", "i/o timeout", "Timeout exceeded", "timed out"};
  const auto says = [&](const char* words) { return failure.message.find(words) != std::string::npos; };
  return says("failed calling webhook") && std::ranges::any_of(kWords, says);
}

}  // namespace

std::optional<Finding> BlockedWebhookPort(const Error& failure, const std::vector<OwnPod>& extenders,
                                          const std::vector<kube::NodePtr>& nodes) {
  const auto ready = std::ranges::find_if(extenders, [](const OwnPod& pod) { return pod.ready; });
  if (ready == extenders.end() || ready->webhook_port == 0 || !WebhookTimedOut(failure)) return std::nullopt;
  const int port = ready->webhook_port;
  Finding finding{Level::kProblem, "WebhookPortBlocked", "webhooks",
                  fmt::format("the extender is Ready, but the API server's calls to its port {} time out. ", port)};
  const auto on_gke = [](const kube::NodePtr& node) { return node->labels.Has("cloud.google.com/gke-nodepool"); };
  if (port != 443 && port != 10250 && std::ranges::any_of(nodes, on_gke)) {
    finding.message += "A private GKE cluster lets its control plane reach only the ports 443 and 10250";
    finding.fix = fmt::format(
        "helm upgrade, with extender.ports.webhook=10250; or add a firewall rule for TCP {} from the control plane",
        port);
  } else {
    finding.message += "A firewall or a NetworkPolicy probably drops them";
    finding.fix = fmt::format(
        "let the control plane reach TCP {} on the extender's pods, and check networkPolicy.webhookFrom. If it has no "
        "route to pods, as on EKS with another CNI, set extender.hostNetwork=true",
        port);
  }
  return finding;
}

}  // namespace ballast::cli
