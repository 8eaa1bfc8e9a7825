#include "extender/cluster/autoscalers.h"

#include "common/base/json_view.h"

namespace ballast::extender {
namespace {

constexpr kube::Resource kNodePools{"karpenter.sh/v1", "nodepools", "NodePool"};
constexpr kube::Resource kNodeClaims{"karpenter.sh/v1", "nodeclaims", "NodeClaim"};
constexpr kube::Resource kConfigMaps{"v1", "configmaps", "ConfigMap"};
constexpr auto kQuiet = kube::WatchOptions::Pace::kQuiet;

}  // namespace

Autoscalers::NodeClaim Autoscalers::ParseNodeClaim(JsonView json) {
  const bool drifted = json["status"]["conditions"].Find("type", "Drifted")["status"].Text() == "True";
  return {kube::ParseObject(json), drifted ? json["status"]["nodeName"].String() : ""};
}

Autoscalers::Autoscalers(const kube::Client& api)
    : pools_(api, {{.resource = kNodePools, .metadata_only = true}, true, kQuiet}, kube::ParseAnnotated),
      claims_(api, {{kNodeClaims}, true, kQuiet}, ParseNodeClaim),
      status_(api, {{kConfigMaps, "kube-system", "", "metadata.name=cluster-autoscaler-status", true}, false, kQuiet},
              kube::ParseAnnotated),
      by_drifted_node_(claims_.AddIndex([](const NodeClaim& claim) { return std::vector{claim.drifted_node}; })) {}

kube::NodePtr Autoscalers::WithDrift(kube::NodePtr node) const {
  if (!node || claims_.By(by_drifted_node_, node->name).empty()) return node;
  auto outdated = std::make_shared<kube::Node>(*node);
  outdated->outdated = true;
  return outdated;
}

void Autoscalers::OnDrift(std::function<void(const std::string&)> handler) {
  claims_.OnChange([handler = std::move(handler)](const auto& before, const auto& after) {
    const std::string was = before ? before->drifted_node : "";
    const std::string is = after ? after->drifted_node : "";
    if (was != is) handler(is.empty() ? was : is);
  });
}

}  // namespace ballast::extender
