#include "cli/df/df.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/cluster/installation.h"
#include "cli/cluster/scrape.h"
#include "cli/commands.h"

namespace ballast::cli {
namespace {

Result<Exit> RunDf(const DfOptions& options, Session& session) {
  if (options.limit_within_days < 0) return Error{"--limit-within-days cannot be negative"};
  auto report = VolumeUsage(session.View(), session.NamespaceOrContexts());
  if (!report) return report.error();
  Arrange(options, report->claims);
  Result<Exit> exit = session.Print(*report, report->errors.empty() ? Exit::kDone : Exit::kFailed);
  for (const std::string& error : report->errors) session.Note(error);
  return exit;
}

}  // namespace

Subcommand DfCommand() {
  return MakeCommand("df", "PVCs with their use, inodes, and the time until they are full or at their limit", RunDf);
}

void DfOptions::Declare(Flags& flags) {
  flags.AddChoice("--sort-by", sort_by, {"name", "use", "full", "limit"}, "The column to sort by, most pressing first");
  flags.Add("--limit-within-days", limit_within_days, "Only the PVCs that are full at their limit within so many days");
}

void Arrange(const DfOptions& options, std::vector<ClaimRow>& claims) {
  std::erase_if(claims, [&](const ClaimRow& claim) {
    const bool unknown = !claim.capacity && claim.measurable;
    const bool due = claim.until_limit && *claim.until_limit / 1s <= std::int64_t{options.limit_within_days} * 86400;
    return options.limit_within_days > 0 && !unknown && !due;
  });
  using enum DfOptions::Order;
  std::ranges::stable_sort(claims, {}, [&](const ClaimRow& claim) -> std::int64_t {
    if (options.sort_by == kName) return 0;
    if (options.sort_by == kUse) return -claim.PercentUsed().value_or(-1);
    return (options.sort_by == kFull ? claim.until_full : claim.until_limit).value_or(Duration::max()).count();
  });
}

Result<UsageReport> VolumeUsage(const ClusterView& cluster, const std::string& ns) {
  std::vector<OwnPod> agents = OwnPods(cluster, cluster.OwnNamespace(), "agent");
  if (agents.empty()) return Error{"no ballast-agent pod was found; install the chart with agent.enabled=true"};

  std::map<std::string, std::set<std::string>> nodes_of_claim;
  std::map<std::string, std::string> silence;  // by node that mounts a claim: why a claim there may lack figures
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    if (pod->node.empty() || pod->phase == kube::Pod::Phase::kFinished) continue;
    for (const std::string& claim : pod->claims) {
      nodes_of_claim[kube::Key(pod->ns, claim)].insert(pod->node);
      silence[pod->node] = "no agent runs on " + pod->node;
    }
  }
  std::erase_if(agents, [&](const OwnPod& agent) { return !silence.contains(agent.node); });

  UsageReport report;
  Readings readings = ReadAgents(cluster.Api(), agents);
  for (const OwnPod& agent : agents) {
    silence[agent.node] = fmt::format("the agent on {} {}", agent.node,
                                      readings.errors.contains(agent.node) ? "does not answer" : "has no figures yet");
  }
  for (auto& [node, error] : readings.errors) report.errors.push_back(std::move(error));

  cluster.Visit({kube::kClaims, ns}, [&](JsonView json) {
    const kube::Object claim = kube::ParseObject(json);
    ClaimRow& row = report.claims.emplace_back(readings.claims[claim.Key()]);
    row.ns = claim.ns;
    row.name = claim.name;
    if (row.capacity || !row.note.empty()) return;
    const std::set<std::string>& nodes = nodes_of_claim[claim.Key()];
    const bool block = json["spec"]["volumeMode"].Text() == "Block";
    row.measurable = !block && !nodes.empty();
    row.note = block ? "a block device" : nodes.empty() ? "not mounted" : silence[*nodes.begin()];
  });
  return report;
}

}  // namespace ballast::cli
