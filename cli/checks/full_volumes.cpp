#include "cli/checks/full_volumes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include "cli/cluster/installation.h"
#include "cli/cluster/scrape.h"
#include "cli/output/shell.h"

namespace ballast::cli {
namespace {

constexpr int kNearlyFull = 90;
// These commands have other things to say, and must not hang on one silent agent.
constexpr Duration kScrapeTimeout = 5s;

}  // namespace

std::optional<Finding> VolumeTrouble(const ClaimRow& claim, const std::string& ns, const std::string& name) {
  const std::optional<int> percent = claim.PercentUsed();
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

MemberVolumes::MemberVolumes(const ClusterView& cluster, const std::vector<GroupView>& views) {
  std::set<std::string> nodes;
  for (const GroupView& view : views) {
    for (const rules::Member& member : view.group.members) {
      if (!view.assumed && member.node && !member.claims.empty()) nodes.insert(member.node->name);
    }
  }
  if (nodes.empty() || !cluster.Live()) return;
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

}  // namespace ballast::cli
