#include "cli/checks/probe_access.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/cluster/installation.h"
#include "cli/output/shell.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/quorum/report.h"

namespace ballast::cli {
namespace {

constexpr auto kProfilesWithLogins =
    std::to_array<std::string_view>({"etcd", "galera", "mongodb", "mysql", "opensearch", "rabbitmq", "valkey"});
constexpr std::string_view kOpenSearchPassword = "OPENSEARCH_INITIAL_ADMIN_PASSWORD";
constexpr std::string_view kEckCluster = "elasticsearch.k8s.elastic.co/cluster-name";

// By the names that charts and operators use; after a comma, the one with the CA. Empty if it has none of them.
std::string LoginSecretOf(JsonView pod) {
  if (const JsonView eck = pod["metadata"]["labels"][kEckCluster])
    return fmt::format("{0}-es-elastic-user,{0}-es-http-certs-public", eck.Text());
  for (const JsonView volume : pod["spec"]["volumes"].Items()) {
    const std::string_view name = volume["name"].Text();
    const bool holds_login =
        name.ends_with("-password") || name.ends_with("-secrets") || name.ends_with("-credentials");
    if (holds_login && volume["secret"]) return volume["secret"]["secretName"].String();
    for (const JsonView source : volume["projected"]["sources"].Items()) {
      std::string secret = source["secret"]["name"].String();
      if (!secret.empty() && (holds_login || secret.ends_with("-default-user"))) return secret;
    }
  }
  for (const JsonView container : pod["spec"]["containers"].Items()) {
    for (const JsonView variable : container["env"].Items()) {
      const JsonView secret = variable["valueFrom"]["secretKeyRef"];
      if (secret && variable["name"].Text().ends_with("PASSWORD")) return secret["name"].String();
    }
  }
  return "";
}

}  // namespace

std::string AccessCommand(const api::ReplicaGroup& group, JsonView set, const std::string& account) {
  if (std::ranges::count(kProfilesWithLogins, group.spec.profile) == 0) return "";
  const JsonView pod = set["spec"]["template"];
  const std::string_view name = set["metadata"]["name"].Text();
  const JsonView admin = pod["spec"]["containers"].At(0)["env"].Find("name", kOpenSearchPassword);
  const std::string kubectl = "kubectl -n " + ShellWord(group.ns);
  const std::string own = ShellWord(group.name + "-ballast-login");
  std::vector<std::string> steps;

  const api::Condition* told = group.FindCondition(rules::kConfirmedCondition);
  const std::string& named = group.spec.probe.secret_name;
  std::string secret = named.empty() ? LoginSecretOf(pod) : named;
  if (secret.empty() && admin["value"]) {
    secret = group.name + "-ballast-login";
    steps.push_back(
        fmt::format(R"sh({0} -o 'jsonpath={{.spec.template.spec.containers[0].env[?(@.name=="{1}")].value}}' | )sh"
                    "{2} create secret generic {3} --from-file={1}=/dev/stdin",
                    KubectlOn(group.ns, "get", "statefulset", name), kOpenSearchPassword, kubectl, own));
  }
  if (secret.empty()) return "";
  if (named.empty() || (told != nullptr && told->message.find("forbidden") != std::string::npos)) {
    steps.push_back(fmt::format("{} create role {} --verb=get --resource=secrets", kubectl, own));
    for (const std::string& each : Split(secret, ',')) steps.back() += " --resource-name=" + ShellWord(each);
    steps.push_back(
        fmt::format("{0} create rolebinding {1} --role={1} --serviceaccount={2}", kubectl, own, ShellWord(account)));
  }
  // OpenSearch's chart serves its demo certificate, whose authority is in no Secret.
  if (admin && !group.spec.probe.https) {
    steps.push_back(KubectlOn(group.ns, "patch", "replicagroup", group.name) +
                    R"( --type merge -p '{"spec":{"probe":{"scheme":"HTTPS"}}}')");
  }
  if (named.empty()) {
    steps.push_back(KubectlOn(group.ns, "annotate", "statefulset", name) + " " +
                    ShellWord(fmt::format("{}={}", api::kProbeSecretAnnotation, secret)));
  }
  return Join(steps, " && ");
}

void OfferAccess(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  const auto finding = std::ranges::find_if(findings, [&](const Finding& each) {
    return each.reason == rules::kGuessedReason && each.subject == view.group.Key();
  });
  if (finding == findings.end() || view.facts.sets.empty()) return;
  const auto webhook = FindWebhook(cluster.Api(), "eviction");
  if (!webhook || !*webhook) return;
  const std::string account = fmt::format("{}:{}-extender", (*webhook)->ns, (*webhook)->configuration);
  cluster.Visit({kube::kStatefulSets, view.group.ns, "", "metadata.name=" + view.facts.sets.front()->name},
                [&](JsonView set) {
                  std::string command = AccessCommand(*view.facts.group, set, account);
                  if (command.empty()) return;
                  finding->fix = "let Ballast use the application's own login";
                  if (command.find("HTTPS") != std::string::npos)
                    finding->fix += ", over TLS that is checked only if that Secret has a ca.crt";
                  finding->commands = {std::move(command)};
                });
}

}  // namespace ballast::cli
