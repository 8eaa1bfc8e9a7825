#include "cli/plan/plan.h"

#include <fmt/core.h>

#include "cli/checks/drain_rules.h"
#include "cli/commands.h"
#include "cli/plan/waves.h"

namespace ballast::cli {
namespace {

struct PlanOptions {
  NodeChoice nodes;
  std::vector<std::string> files;
  int max_nodes = 0;

  void Declare(Flags& flags) {
    nodes.Declare(flags, "Default: every node");
    flags.Add("-f,--filename", files, kDumpHelp);
    flags.Add("--max-nodes", max_nodes, "The most nodes in one wave; 0 for no limit");
  }
};

Result<Exit> RunPlan(const PlanOptions& options, Session& session) {
  const auto report = Plan(session.View(options.files), session.NamespaceOrAll(), options.nodes, options.max_nodes);
  if (!report) return report.error();
  // A script that takes the waves from the JSON would never see these.
  if (session.Options().format == Format::kJson) {
    for (const Finding& gap : report->findings) session.Note(gap.message);
  }
  return session.Print(*report, report->blocked.empty() ? Exit::kDone : Exit::kFoundFault);
}

}  // namespace

Result<PlanReport> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  const rules::Topology& topology = *cluster.Nodes();
  const auto nodes = ChooseNodes(topology, choice);
  if (!nodes) return nodes.error();
  const DrainRules drain_rules(cluster, *survey, ns);
  const rules::WavePlan plan = rules::PlanWaves(topology, drain_rules.Limits(), *nodes, max_nodes);

  PlanReport report{.ns = ns, .lower_bound = plan.lower_bound, .max_nodes = max_nodes, .findings = survey->gaps};
  std::erase_if(report.findings, [](const Finding& gap) { return gap.subject == kube::kStorageClasses.kind; });
  for (const std::vector<rules::NodeId>& wave : plan.waves) report.waves.push_back(NamesOf(topology, wave));
  for (const rules::Blocker& blocker : plan.blocked) {
    const std::string& node = topology.At(blocker.node).name;
    if (report.blocked.empty() || report.blocked.back().node != node) {
      report.blocked.push_back(
          {node, blocker.subject, std::string(Name(blocker.refusal.reason)), blocker.refusal.message});
    } else if (blocker.subject != report.blocked.back().subject) {
      report.blocked.back().others.push_back(blocker.subject);
    }
  }
  for (const rules::WavePlan::Demand& demand : plan.demands) {
    const bool budget = demand.limit->kind == rules::DrainLimit::Kind::kBudget;
    report.limited_by.push_back({demand.limit->subject, budget, demand.waves,
                                 fmt::format("has {} {} on these nodes, and can spare {} at a time", demand.taken,
                                             budget ? "pods" : "voters", demand.limit->capacity)});
  }
  return report;
}

Subcommand PlanCommand() {
  return MakeCommand("plan", "The fewest safe waves in which to drain nodes; exits with 3 if some node is blocked",
                     RunPlan);
}

}  // namespace ballast::cli
