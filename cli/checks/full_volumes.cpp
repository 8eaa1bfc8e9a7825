#include "cli/checks/full_volumes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "cli/cluster/installation.h"
#include "cli/cluster/scrape.h"
#include "cli/commands.h"
#include "cli/output/shell.h"

namespace ballast::cli {
namespace {

using Level = Finding::Level;

constexpr int kNearlyFull = 90;
// These commands have other things to say, and must not hang on one silent agent.
constexpr Duration kScrapeTimeout = 5s;

// Of its bytes or its inodes, whichever is more.
std::optional<int> PercentUsed(const ClaimRow& claim) {
  if (!claim.used || !claim.available) return std::nullopt;
  const auto share = [](double part, double whole) {
    return whole > 0 ? static_cast<int>(std::ceil(100 * part / whole)) : 0;
  };
  const auto used = static_cast<double>(claim.used->count);
  return std::max(share(used, used + static_cast<double>(claim.available->count)),
                  share(static_cast<double>(std::min(claim.inodes_used, claim.inodes).value_or(0)),
                        static_cast<double>(claim.inodes.value_or(0))));
}

std::optional<Finding> VolumeTrouble(const ClaimRow& claim, const std::string& ns, const std::string& name) {
  const std::optional<int> percent = PercentUsed(claim);
  const std::string& state = claim.resize_state;
  const bool at_limit = state == "at_limit";
  constexpr std::array kGrowing{"due", "expanding"};
  if (!percent || (!at_limit && *percent < kNearlyFull) || std::ranges::count(kGrowing, state) > 0) return std::nullopt;
  Finding finding{*percent >= kNearlyFull ? Level::kProblem : Level::kWarning, "VolumeFull", kube::Key(ns, name),
                  fmt::format("claim {} is {}% full, and {}", name, *percent,
                              state.empty() ? "is not set to grow" : "is not growing: its state is " + state)};
  if (at_limit) {
    finding.fix = fmt::format("free some space, or raise its limit: {} resize.topolvm.io/storage_limit=SIZE",
                              KubectlOn(ns, "annotate --overwrite", "pvc", name));
  } else {
    finding.fix = "free some space, or enlarge it. Its events may say more: " + KubectlOn(ns, "describe", "pvc", name);
  }
  return finding;
}

}  // namespace

MemberVolumes::MemberVolumes(const ClusterView& cluster, const std::vector<GroupView>& views) {
  std::set<std::string> nodes;
  for (const GroupView& view : views) {
    for (const rules::Member& member : view.group.members) {
      if (member.node && !member.claims.empty()) nodes.insert(member.node->name);
    }
  }
  if (nodes.empty()) return;
  try {
    std::vector<OwnPod> agents = OwnPods(cluster, cluster.OwnNamespace(), "agent");
    std::erase_if(agents, [&](const OwnPod& agent) { return !nodes.contains(agent.node); });
    Readings readings = ReadAgents(cluster.Api().WithTimeout(kScrapeTimeout), agents);
    claims_ = std::move(readings.claims);
    for (auto& [node, error] : readings.errors) errors_.push_back(std::move(error));
  } catch (const std::runtime_error& failure) {
    errors_.emplace_back(failure.what());
  }
}

Findings MemberVolumes::Of(const rules::Group& group, const rules::Member& member) const {
  Findings findings;
  for (const std::string& name : member.claims) {
    const auto claim = claims_.find(kube::Key(group.ns, name));
    auto trouble = claim == claims_.end() ? std::nullopt : VolumeTrouble(claim->second, group.ns, name);
    if (!trouble) continue;
    trouble->subject = kube::Key(group.ns, member.name);
    findings.push_back(*std::move(trouble));
  }
  return findings;
}

Result<Findings> ExplainClaim(ClusterView& cluster, const std::string& ns, const std::string& claim_name) {
  if (const auto json = cluster.Api().Get({kube::kClaims, ns, claim_name}); !json)
    return json.error().Within("namespace " + ns);
  const auto usage = VolumeUsage(cluster, ns, cluster.OwnNamespace());
  if (!usage) return usage.error();
  const auto claim = std::ranges::find(usage->claims, claim_name, &ClaimRow::name);
  if (claim == usage->claims.end()) return Error{"the claim was deleted meanwhile"};

  const std::string subject = kube::Key(ns, claim_name);
  Findings findings;
  if (auto trouble = VolumeTrouble(*claim, ns, claim_name)) {
    findings.push_back(*std::move(trouble));
  } else if (const auto percent = PercentUsed(*claim)) {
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
