#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/audit/parts.h"
#include "cli/checks/checks.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/workloads.h"

namespace ballast::cli {
namespace {

// The pods of one owner.
struct ClaimHolder {
  std::string kind;  // empty for a pod that has no owner
  std::vector<kube::PodPtr> pods;
  std::set<std::string> claims;
};

// Its kind and name, with a ReplicaSet's Deployment in the ReplicaSet's place.
std::pair<std::string, std::string> OwnerOfPod(const kube::Pod& pod) {
  const std::string_view kind = pod.owner_kind.View();
  if (kind.empty()) return {"", pod.name};
  if (kind == kube::kReplicaSets.kind && pod.Workload() != pod.owner_name.View())
    return {"Deployment", std::string(pod.Workload())};
  return {std::string(kind.substr(0, kind.find('/'))), std::string(pod.owner_name.View())};
}

// Some operators give each member an owner of its own. Empty for a pod without such a label.
std::string ApplicationOfPod(const kube::Pod& pod) {
  const kube::Labels& labels = pod.labels;
  const std::string_view name = labels.Find("app").value_or(labels.Get("app.kubernetes.io/name"));
  if (name.empty()) return "";
  return fmt::format("{}/{}/{}/{}", pod.ns, name,
                     labels.Find("component").value_or(labels.Get("app.kubernetes.io/component")),
                     labels.Has("app") ? labels.Get("release") : labels.Get("app.kubernetes.io/instance"));
}

Finding NotJudged(const std::string& subject, const ClaimHolder& holder, bool has_peers) {
  std::vector<std::string> places;
  places.reserve(holder.pods.size());
  for (const kube::PodPtr& pod : holder.pods)
    places.push_back(fmt::format("{} on {}", pod->name, pod->node.empty() ? "no node" : pod->node));
  // Pods that each have their own claim are what a replicated application looks like.
  const bool replicated = (holder.pods.size() > 1 && holder.claims.size() >= holder.pods.size()) || has_peers;
  return {replicated && holder.kind != "Job" ? Level::kWarning : Level::kInfo, "NotJudged", subject,
          fmt::format("this {} holds claims, and was not judged, since Ballast does not know what it needs: {}",
                      holder.kind.empty() ? "pod" : holder.kind, JoinSome(places)),
          "if its pods are the members of one application, write a ReplicaGroup that selects them"};
}

}  // namespace

void ListClaimHolders(const ClusterView& cluster, const Survey& survey, const std::string& ns, Findings& findings) {
  std::set<const kube::Pod*> known;
  for (const GroupView& view : survey.groups) {
    for (const kube::PodPtr& pod : view.facts.pods) known.insert(pod.get());
  }
  for (const UnjudgedPod& each : survey.unjudged) known.insert(each.pod.get());

  std::map<std::pair<std::string, std::string>, ClaimHolder> holders;  // by namespace/name and kind
  std::map<std::string, std::set<std::string>> claims_of;              // by application
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    const auto goes_with_pod = [&](const std::string& claim) { return pod->IsEphemeral(claim); };
    if (known.contains(pod.get()) || pod->deleting || pod->phase == kube::Pod::Phase::kFinished ||
        std::ranges::all_of(pod->claims, goes_with_pod))
      continue;
    const auto workload = groups::WorkloadOf(cluster, *pod);
    if (groups::IsIgnored(workload ? workload->Object() : *pod)) continue;
    const auto [kind, name] = OwnerOfPod(*pod);
    ClaimHolder& holder = holders[{kube::Key(pod->ns, name), kind}];
    holder.kind = kind;
    holder.pods.push_back(pod);
    holder.claims.insert(pod->claims.begin(), pod->claims.end());
    claims_of[ApplicationOfPod(*pod)].insert(pod->claims.begin(), pod->claims.end());
  }
  for (const auto& [key, holder] : holders) {
    const kube::Pod& pod = *holder.pods.front();
    const std::string application = ApplicationOfPod(pod);
    const bool has_peers = !application.empty() && claims_of.at(application).size() > holder.claims.size();
    findings.push_back(NotJudged(key.first, holder, has_peers));
    const bool alone = holder.pods.size() == 1 && !has_peers && holder.kind != "Job";
    if (const auto node = alone ? DiskOf(cluster, pod.ns, pod.claims) : std::nullopt) {
      Finding& finding = findings.emplace_back(OnlyCopy(key.first, pod.claims, *node));
      finding.level = Level::kWarning;
      finding.guess = kNoOtherCopy;
    }
  }
}

}  // namespace ballast::cli
