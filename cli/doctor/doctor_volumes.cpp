#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "cli/doctor/doctor_checks.h"
#include "common/base/text.h"
#include "common/rules/resize/defaults.h"
#include "common/rules/resize/percona.h"
#include "common/rules/resize/policy.h"

namespace ballast::cli {
namespace {

using ClaimList = std::vector<std::shared_ptr<const kube::Claim>>;

void CheckSetDefaults(const kube::StatefulSet& set, const ClaimList& claims, Findings& findings) {
  const resize::Defaults defaults = resize::ReadDefaults(set);
  if (defaults.warning) {
    findings.push_back({Level::kWarning, "InvalidAnnotation", set.Key(), *defaults.warning,
                        "correct the annotation on the StatefulSet"});
  }
  if (!defaults.usable || defaults.settings.empty() || set.deleting) return;
  std::vector<std::string> behind;
  for (const auto& claim : claims) {
    if (!claim->deleting && resize::IsClaimOf(set, *claim) &&
        !resize::Inherit(defaults.settings, claim->annotations).empty())
      behind.push_back(claim->name);
  }
  if (behind.empty()) return;
  findings.push_back({Level::kWarning, "ClaimsNotUpdated", set.Key(),
                      "its volume settings have not reached these claims: " + JoinSome(behind),
                      fmt::format("the extender copies them: check that it runs, and see kubectl -n {} describe "
                                  "statefulset {}",
                                  set.ns, set.name)});
}

// The clusters, as NAMESPACE/NAME, that have a claim with a limit and this label. The value says if one was grown.
std::map<std::string, bool> GrowingClusters(const ClaimList& claims, kube::Labels::Entry label,
                                            std::string_view name_label) {
  std::map<std::string, bool> clusters;
  for (const auto& claim : claims) {
    const std::string_view name = claim->labels.Get(name_label);
    if (claim->labels.Get(label.first) != label.second || name.empty() ||
        !resize::IsLimit(claim->annotations.Get(resize::kLimitKey)))
      continue;
    clusters[kube::Key(claim->ns, name)] |=
        claim->annotations.Has(resize::kLastResizeKey) || claim->annotations.Has(resize::kPreviousCapacityKey);
  }
  return clusters;
}

void CheckPercona(const kube::Client& api, const ClaimList& claims, Findings& findings) {
  for (const auto& [key, grown] : GrowingClusters(claims, resize::kManagedByPercona, resize::kPerconaServerLabel)) {
    const auto [ns, name] = kube::SplitKey(key);
    const auto server = api.Get({resize::kPerconaServers, ns, name});
    if (!server && server.error().NotFound()) continue;
    if (!server) {
      findings.push_back({Level::kWarning, "NotChecked", key,
                          "not checked whether its operator accepts grown claims: " + server.error().message});
      continue;
    }
    const Problem needed = resize::PerconaNeeds(server->Root());
    if (!needed) continue;
    findings.push_back(
        {grown ? Level::kProblem : Level::kWarning, "OperatorRejectsGrowth", key,
         fmt::format("its claims {}, and Percona's operator, up to version 1.22, stops reconciling a replica set once "
                     "all of its claims are larger than its spec",
                     grown ? "have begun to grow" : "may grow"),
         *needed});
  }
}

// These operators write their own size to a claim without looking whether it is smaller.
void CheckSizeWriters(const kube::Client& api, const ClaimList& claims, Findings& findings) {
  const auto kafkas = GrowingClusters(claims, {"strimzi.io/kind", "Kafka"}, "strimzi.io/cluster");
  const auto mariadbs = GrowingClusters(claims, {"app.kubernetes.io/name", "mariadb"}, "app.kubernetes.io/instance");
  if (kafkas.empty() && mariadbs.empty()) return;
  const auto webhook = FindWebhook(api, "claim");
  if (!webhook) throw std::runtime_error(webhook.error().message);
  if (*webhook && (*webhook)->sees_updates) return;
  const auto add = [&](const std::string& key, Level level, std::string_view effect) {
    findings.push_back({level, "OperatorRejectsGrowth", key,
                        fmt::format("no claim webhook keeps a grown claim's size, so {}", effect),
                        "helm upgrade, with extender.enabled=true and webhooks.claim.enabled=true"});
  };
  for (const auto& [key, grown] : kafkas) {
    add(key, grown ? Level::kProblem : Level::kWarning,
        "Strimzi fails to reconcile this cluster once a claim is larger than its spec");
  }
  for (const auto& [key, grown] : mariadbs) {
    if (grown) add(key, Level::kInfo, "if mariadb-operator runs it, raise its size only past the largest claim");
  }
}

}  // namespace

void ExamineVolumes(const ClusterView& cluster, const std::string& ns, Findings& findings) {
  const ClaimList claims = cluster.All<kube::Claim>(ns);
  for (const kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(ns)) CheckSetDefaults(*set, claims, findings);
  CheckPercona(cluster.Api(), claims, findings);
  CheckSizeWriters(cluster.Api(), claims, findings);
}

}  // namespace ballast::cli
