#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/full_volumes.h"
#include "cli/df/df.h"
#include "cli/explain/explain.h"

namespace ballast::cli {

Result<Findings> ExplainClaim(const ClusterView& cluster, const std::string& ns, const std::string& claim_name) {
  if (const auto json = cluster.Api().Get({kube::kClaims, ns, claim_name}); !json)
    return json.error().Within("namespace " + ns);
  const auto usage = VolumeUsage(cluster, ns);
  if (!usage) return usage.error();
  const auto claim = std::ranges::find(usage->claims, claim_name, &ClaimRow::name);
  if (claim == usage->claims.end()) return Error{"the claim was deleted meanwhile"};

  const std::string subject = kube::Key(ns, claim_name);
  Findings findings;
  if (auto trouble = VolumeTrouble(*claim, ns, claim_name)) {
    findings.push_back(*std::move(trouble));
  } else if (const auto percent = claim->PercentUsed()) {
    findings.push_back(
        {Level::kOk, "VolumeUsage", subject,
         fmt::format("it is {}% full, and {}", *percent,
                     claim->resize_state.empty() ? "is not set to grow" : "its state is " + claim->resize_state)});
  } else {
    findings.push_back({Level::kWarning, "NotChecked", subject, "its use is not known: " + claim->note});
  }
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    if (std::ranges::count(pod->claims, claim_name) == 0) continue;
    for (const GroupView& view : GroupsOf(cluster, pod)) {
      findings.push_back({Level::kInfo, "Member", subject,
                          fmt::format("it belongs to {}, a member of group {} that {}", pod->name, view.group.name,
                                      view.group.FindPod(pod->uid)->State())});
    }
  }
  return findings;
}

}  // namespace ballast::cli
