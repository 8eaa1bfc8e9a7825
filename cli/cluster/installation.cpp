#include "cli/cluster/installation.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/rules/guard/guard.h"

namespace ballast::cli {

std::vector<OwnPod> OwnPods(const ClusterView& cluster, const std::string& ns, const std::string& component) {
  const std::string selector =
      "app.kubernetes.io/name=ballast,app.kubernetes.io/component" + (component.empty() ? "" : "=" + component);
  std::vector<OwnPod> pods;
  cluster.Visit({kube::kPods, ns, selector}, [&](JsonView json) {
    OwnPod pod{kube::ParsePod(json)};
    if (pod.deleting || pod.phase == kube::Pod::Phase::kFinished) return;
    pod.component = pod.labels.Get("app.kubernetes.io/component");
    const JsonView ports = json["spec"]["containers"].Find("name", pod.component)["ports"];
    pod.metrics_port = static_cast<int>(ports.Find("name", "metrics")["containerPort"].Int().value_or(0));
    pod.webhook_port = static_cast<int>(ports.Find("name", "webhook")["containerPort"].Int().value_or(0));
    pod.guard_state = json["metadata"]["annotations"][guard::kStateAnnotation].Text("has not reported");
    pod.released = pod.labels.Has(guard::kReleasedLabel);
    pods.push_back(std::move(pod));
  });
  return pods;
}

Result<std::optional<Webhook>> FindWebhook(const kube::Client& api, const std::string& name) {
  constexpr kube::Resource kMutatingWebhooks{kube::kValidatingWebhooks.api_version, "mutatingwebhookconfigurations"};
  const kube::Resource& kind = name == "pod" || name == "claim" ? kMutatingWebhooks : kube::kValidatingWebhooks;
  std::optional<Webhook> found;
  const auto listed = api.List({kind}, [&](JsonView json) {
    if (const JsonView hook = json["webhooks"].Find("name", name + ".ballast.dev")) {
      found = Webhook{json["metadata"]["name"].String(), hook["failurePolicy"].Text() == "Fail"};
      found->ns = hook["clientConfig"]["service"]["namespace"].Text("ballast-system");
      for (const JsonView rule : hook["rules"].Items())
        found->sees_updates |= std::ranges::count(rule["operations"].Texts(), "UPDATE") > 0;
    }
  });
  if (!listed) return listed.error();
  return found;
}

Status ProbeEvictions(const kube::Client& api, const std::string& ns) {
  constexpr const char* kName = "kubectl-ballast-probe";
  const auto reply = api.Send(
      {.method = "POST",
       .target = kube::PathOf({kube::kPods, ns, kName, "eviction"}) + "?dryRun=All",
       .body = fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}})", kName)});
  return reply || reply.error().NotFound() ? Status() : reply.error();
}

}  // namespace ballast::cli
