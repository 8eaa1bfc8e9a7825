#include "cli/cluster/installation.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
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
    pod.has_scheduler = static_cast<bool>(json["spec"]["containers"].Find("name", "scheduler"));
    const JsonView scheduler = json["status"]["containerStatuses"].Find("name", "scheduler");
    if (pod.has_scheduler && !scheduler["ready"].IsTrue())
      pod.scheduler_trouble = scheduler["state"]["waiting"]["reason"].String("not Ready");
    pods.push_back(std::move(pod));
  });
  return pods;
}

std::optional<Finding> SchedulerDown(const std::vector<OwnPod>& extenders) {
  std::vector<std::string> troubles;
  for (const OwnPod& pod : extenders) {
    if (pod.has_scheduler && !pod.scheduler_trouble) return std::nullopt;
    if (pod.has_scheduler) troubles.push_back(fmt::format("{}: {}", pod.name, *pod.scheduler_trouble));
  }
  if (troubles.empty()) return std::nullopt;
  return Finding{Level::kProblem, "SchedulerNotReady", "scheduler",
                 fmt::format("Ballast's scheduler is not Ready ({}), so no new member gets a node", JoinSome(troubles)),
                 fmt::format("kubectl -n {} logs -l app.kubernetes.io/component=extender -c scheduler; if its image "
                             "cannot be pulled, set scheduler.image",
                             extenders.front().ns)};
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
  return api.TryEviction({ns, "kubectl-ballast-probe"});
}

}  // namespace ballast::cli
