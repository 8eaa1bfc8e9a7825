#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/cluster/installation.h"
#include "cli/cluster/scrape.h"
#include "cli/commands.h"

namespace ballast::cli {

Result<UsageReport> VolumeUsage(ClusterView& cluster, const std::string& ns, const std::string& own_ns) {
  std::vector<OwnPod> agents = OwnPods(cluster, own_ns, "agent");
  if (agents.empty()) return Error{"no ballast-agent pod was found; the chart's value is agent.enabled"};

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
    if (json["spec"]["volumeMode"].Text() == "Block") {
      row.note = "a block device";
    } else {
      row.note = nodes.empty() ? "not mounted" : silence[*nodes.begin()];
    }
  });
  return report;
}

}  // namespace ballast::cli
