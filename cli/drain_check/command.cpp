#include <algorithm>
#include <set>
#include <tuple>

#include "cli/checks/drain_limits.h"
#include "cli/cluster/node_choice.h"
#include "cli/commands.h"
#include "cli/drain_check/drain.h"

namespace ballast::cli {
namespace {

// In the order of the nodes' names.
std::vector<kube::PodPtr> PodsOn(const ClusterView& cluster, const std::string& ns,
                                 const std::set<std::string>& nodes) {
  std::vector<kube::PodPtr> pods;
  if (nodes.size() == 1) {
    cluster.Visit({kube::kPods, ns, "", "spec.nodeName=" + *nodes.begin()}, [&](JsonView json) {
      pods.push_back(std::make_shared<const kube::Pod>(cluster.Profiles().ParsePod(json)));
    });
    return pods;
  }
  cluster.Prefetch({kube::kReplicaGroups, kube::kPods, kube::kStatefulSets, kube::kBudgets}, ns);
  pods = cluster.All<kube::Pod>(ns);
  std::erase_if(pods, [&](const kube::PodPtr& pod) { return !nodes.contains(pod->node); });
  std::ranges::sort(pods, {}, [](const kube::PodPtr& pod) { return std::tie(pod->node, pod->ns, pod->name); });
  return pods;
}

Result<Exit> RunDrainCheck(const NodeChoice& choice, Session& session) {
  if (choice.Empty()) return session.Misused("drain-check needs nodes, --zone or --selector");
  const ClusterView cluster = session.View();
  const std::string ns = session.NamespaceOrAll();
  if (const Status known = cluster.CheckNamespace(ns); !known) return known.error();
  const auto nodes = ChooseNodes(*cluster.Nodes(), choice);
  if (!nodes) return nodes.error();
  DrainReport report{NamesOf(*cluster.Nodes(), *nodes), ns};
  DrainSimulation drain(cluster, *nodes);
  for (const kube::PodPtr& pod : PodsOn(cluster, ns, {report.nodes.begin(), report.nodes.end()})) {
    if (!rules::DrainEvicts(*pod)) continue;
    if (auto row = drain.Evict(pod)) report.evictions.push_back(*std::move(row));
  }
  return session.Print(report, report.Clear() ? Exit::kDone : Exit::kFoundFault);
}

}  // namespace

Subcommand DrainCheckCommand() {
  return MakeCommand("drain-check", "What draining these nodes together would meet; exits with 3 unless it is clear",
                     RunDrainCheck);
}

}  // namespace ballast::cli
