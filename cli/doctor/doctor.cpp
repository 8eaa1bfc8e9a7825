#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/doctor/doctor_checks.h"
#include "cli/output/ranking.h"
#include "common/api/names.h"
#include "common/api/revision.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

class Examination {
 public:
  Examination(const ClusterView& cluster, std::string ns) : cluster_(cluster), ns_(std::move(ns)) {}

  Findings Run() && {
    Check("pods", [this] { CheckPods(); });
    Check("CRDs", [this] { CheckDefinitions(); });
    for (const char* name : {"pod", "binding", "eviction", "delete", "scale"}) {
      Check(std::string(name) + " webhook", [&] { CheckWebhook(name); });
    }
    Check("namespaces", [this] { CheckSuspensions(); });
    Check("static etcd", [this] { CheckStaticEtcd(); });
    Check("groups", [this] { ExamineGroups(cluster_, ns_, findings_); });
    Check("volumes", [this] { ExamineVolumes(cluster_, ns_, findings_); });
    return std::move(findings_);
  }

 private:
  // A check that cannot be made says so, and the others go on.
  void Check(const std::string& subject, const std::function<void()>& check) {
    try {
      check();
    } catch (const std::runtime_error& failure) {
      findings_.push_back({Level::kProblem, "NotChecked", subject, std::string("not checked: ") + failure.what()});
    }
  }

  // An installation of the agent or the guard alone needs neither CRDs nor webhooks.
  bool ExpectsExtender() const { return own_.empty() || own_.contains("extender") || !cluster_.Groups(ns_).empty(); }

  void CheckPods() {
    for (OwnPod& pod : OwnPods(cluster_, cluster_.OwnNamespace(), "")) own_[pod.component].push_back(std::move(pod));
    std::map<std::string, std::string> installed_in;
    for (const char* plural : {"deployments", "daemonsets"}) {
      cluster_.Visit({{"apps/v1", plural}, cluster_.OwnNamespace(), "app.kubernetes.io/name=ballast", "", true},
                     [&](JsonView json) {
                       const kube::Object workload = kube::ParseObject(json);
                       installed_in[std::string(workload.labels.Get("app.kubernetes.io/component"))] = workload.ns;
                     });
    }
    for (const std::string component : {"extender", "agent", "guard"}) {
      if (const auto pods = own_.find(component); pods != own_.end()) {
        CheckComponent(component, pods->second);
        if (auto down = SchedulerDown(pods->second)) findings_.push_back(*std::move(down));
      } else if (const auto ns = installed_in.find(component); ns != installed_in.end()) {
        findings_.push_back({Level::kProblem, "NoPods", component, "it is installed, but has no pods",
                             fmt::format("kubectl -n {} get events --field-selector reason=FailedCreate; the agent "
                                         "and the guard need the Pod Security level privileged",
                                         ns->second)});
      } else if (component != "guard") {
        findings_.push_back({Level::kInfo, "NotInstalled", component, "no pod or workload of it was found"});
      }
    }
  }

  void CheckComponent(const std::string& component, const std::vector<OwnPod>& pods) {
    std::vector<std::string> unready;
    for (const OwnPod& pod : pods) {
      if (pod.ready || pod.released) continue;
      const std::string place = component == "guard" ? pod.node + ": " + pod.guard_state : "on " + pod.node;
      unready.push_back(fmt::format("{} ({})", pod.name, pod.node.empty() ? "has no node" : place));
    }
    if (unready.empty()) {
      findings_.push_back({Level::kOk, "PodsReady", component, fmt::format("{0} of {0} pods are well", pods.size())});
      return;
    }
    findings_.push_back(
        {unready.size() == pods.size() ? Level::kProblem : Level::kWarning, "PodsNotReady", component,
         fmt::format("{} of {} pods are not Ready: {}", unready.size(), pods.size(), JoinSome(unready)),
         fmt::format("kubectl -n {} logs -l app.kubernetes.io/component={}", pods.front().ns, component)});
  }

  void CheckDefinitions() {
    const auto installed = api::ReadInstalledCrds(cluster_.Api());
    if (!installed) throw std::runtime_error(installed.error().message);
    if (*installed == api::InstalledCrds::kCurrent) {
      findings_.push_back({Level::kOk, "DefinitionsServed", "CRDs", "Ballast's CRDs are served, and are up to date"});
    } else if (*installed == api::InstalledCrds::kOutdated) {
      findings_.push_back({Level::kProblem, "DefinitionsOutdated", "CRDs",
                           "some are missing or older than this release, whose extender is not ready on them",
                           std::string(api::kApplyCrds)});
    } else if (ExpectsExtender()) {
      findings_.push_back({Level::kProblem, "DefinitionsMissing", "CRDs", "Ballast's CRDs are not installed",
                           "install the chart, or apply its crds folder"});
    }
  }

  void CheckWebhook(const std::string& name) {
    const std::string subject = name + " webhook";
    const auto webhook = FindWebhook(cluster_.Api(), name);
    if (!webhook) throw std::runtime_error(webhook.error().message);
    if (!*webhook) {
      if (!ExpectsExtender()) return;
      findings_.push_back({name == "eviction" ? Level::kProblem : Level::kWarning, "WebhookMissing", subject,
                           name == "eviction" ? "it is not registered, so no drain is checked" : "it is not registered",
                           fmt::format("helm upgrade, with webhooks.{}.enabled=true", name)});
    } else if (name == "eviction") {
      CheckEvictions(subject, **webhook);
    } else {
      findings_.push_back({Level::kOk, "WebhookRegistered", subject, "it is registered"});
    }
  }

  void CheckEvictions(const std::string& subject, const Webhook& webhook) {
    if (!webhook.fails_closed) {
      findings_.push_back({Level::kWarning, "WebhookFailsOpen", subject,
                           "drains go unchecked whenever it does not answer, and that cannot be seen from here",
                           "set webhooks.eviction.failurePolicy=Fail"});
      return;
    }
    std::string enabled;
    const auto extenders = own_.find("extender");
    bool suspended = false;
    cluster_.Visit({kube::kNamespaces, "", std::string(api::kEnabledLabel) + "=true"}, [&](JsonView json) {
      if (json["metadata"]["labels"][api::kSuspendedLabel].Text() == "true") {
        suspended = true;
        return;
      }
      const std::string name = json["metadata"]["name"].String();
      const bool own = extenders != own_.end() && extenders->second.front().ns == name;
      if (!own && (enabled.empty() || name == ns_)) enabled = name;
    });
    if (enabled.empty() && suspended) return;
    if (enabled.empty()) {
      findings_.push_back({Level::kWarning, "NoNamespaceEnabled", subject, "no namespace uses it yet",
                           fmt::format("kubectl label namespace NAMESPACE {}=true", api::kEnabledLabel)});
      return;
    }
    const Status probe = ProbeEvictions(cluster_.Api(), enabled);
    if (probe) {
      findings_.push_back({Level::kOk, "WebhookAnswers", subject, "it answers the API server"});
    } else if (probe.error().Forbidden()) {
      findings_.push_back(
          {Level::kWarning, "NotChecked", subject, "registered, but not tried: " + probe.error().message});
    } else {
      ExplainUnavailable(subject, webhook, probe.error());
    }
  }

  void ExplainUnavailable(const std::string& subject, const Webhook& webhook, const Error& failure) {
    const auto extenders = own_.find("extender");
    const std::optional<Finding> blocked =
        extenders == own_.end() ? std::nullopt
                                : BlockedWebhookPort(failure, extenders->second, cluster_.All<kube::Node>(""));
    if (blocked) findings_.push_back(*blocked);
    findings_.push_back(
        {Level::kProblem, "WebhookUnavailable", subject, "evictions in enabled namespaces fail: " + failure.message,
         fmt::format("{}. To drain without protection: kubectl delete validatingwebhookconfiguration {}; "
                     "or, since GitOps would undo that: kubectl label namespace -l {}=true {}=true "
                     "--field-manager=flux-client-side-apply",
                     blocked ? "open the webhooks' port" : "repair the extender", webhook.configuration,
                     api::kEnabledLabel, api::kSuspendedLabel)});
  }

  void CheckSuspensions() {
    if (!ExpectsExtender()) return;
    const std::string selector = fmt::format("{}=true,{}=true", api::kEnabledLabel, api::kSuspendedLabel);
    cluster_.Visit({kube::kNamespaces, "", selector}, [&](JsonView json) {
      const std::string name = json["metadata"]["name"].String();
      if (!ns_.empty() && name != ns_) return;
      findings_.push_back(
          {Level::kProblem, "NamespaceSuspended", name,
           "Ballast is suspended in this namespace, so no drain, delete or scale-down is checked",
           fmt::format("when the emergency is over: kubectl label namespace {} {}-", name, api::kSuspendedLabel)});
    });
  }

  void CheckStaticEtcd() {
    if (own_.contains("guard") || !ns_.empty()) return;
    int members = 0;
    cluster_.Visit({.resource = kube::kPods,
                    .ns = "kube-system",
                    .label_selector = "component=etcd,tier=control-plane",
                    .metadata_only = true},
                   [&members](JsonView) { ++members; });
    if (members < 2) return;
    findings_.push_back({Level::kWarning, "StaticEtcdUnguarded", "static etcd",
                         fmt::format("nothing stops its {} nodes from being drained at once", members),
                         "helm upgrade, with guard.enabled=true"});
  }

  const ClusterView& cluster_;
  const std::string ns_;
  std::map<std::string, std::vector<OwnPod>> own_;
  Findings findings_;
};

Result<Exit> RunDoctor(const FindingOptions& options, Session& session) {
  const ClusterView cluster = session.View();
  const std::string ns = session.NamespaceOrAll();
  if (const auto version = cluster.Api().Send({.target = "/version"}); !version) return version.error();
  if (const Status known = cluster.CheckNamespace(ns); !known) return known.error();
  Findings findings = Examination(cluster, ns).Run();
  options.Arrange(findings);
  return session.Print(findings, options.AnyFault(findings) ? Exit::kFoundFault : Exit::kDone);
}

}  // namespace

Subcommand DoctorCommand() {
  return MakeCommand("doctor", "Whether Ballast works, and who is unprotected or stranded; exits with 3 on a problem",
                     RunDoctor);
}

}  // namespace ballast::cli
