#include "cli/plan/plan.h"

#include <fmt/core.h>

#include "cli/checks/drain_rules.h"
#include "cli/commands.h"
#include "common/base/json.h"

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

PlanReport::Demand Describe(const rules::WavePlan::Demand& demand) {
  using enum rules::DrainLimit::Kind;
  const rules::DrainLimit& limit = *demand.limit;
  std::string message = fmt::format("has {} {} on these nodes, and can spare {} at a time", demand.taken,
                                    limit.kind == kBudget ? "pods" : "voters", limit.capacity);
  if (limit.kind == kControlPlane) message = "goes before the other nodes, one node at a time";
  if (limit.kind == kStorage) message = "may keep a volume's replicas on any of its nodes, so they go one at a time";
  return {limit.subject, limit.kind == kBudget || limit.kind == kStorage, demand.waves, std::move(message)};
}

}  // namespace

DrainPlan Describe(const ClusterView& cluster, const std::string& ns, const rules::DrainLimits& limits,
                   const rules::WavePlan& waves) {
  const rules::Topology& topology = *cluster.Nodes();
  DrainPlan plan{{.ns = ns, .lower_bound = waves.lower_bound},
                 FindOutages(topology, limits, cluster.All<kube::Pod>(ns), waves.waves)};
  for (const std::vector<rules::NodeId>& wave : waves.waves) plan.waves.push_back(NamesOf(topology, wave));
  for (const rules::Blocker& blocker : waves.blocked) {
    const std::string& node = topology.At(blocker.node).name;
    if (plan.blocked.empty() || plan.blocked.back().node != node) {
      plan.blocked.push_back(
          {node, blocker.subject, std::string(Name(blocker.refusal.reason)), blocker.refusal.message});
    } else if (blocker.subject != plan.blocked.back().subject) {
      plan.blocked.back().others.push_back(blocker.subject);
    }
  }
  for (const rules::WavePlan::Demand& demand : waves.demands) plan.limited_by.push_back(Describe(demand));
  return plan;
}

Result<DrainPlan> Plan(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice, int max_nodes) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  const auto nodes = ChooseNodes(*cluster.Nodes(), choice);
  if (!nodes) return nodes.error();
  const DrainRules drain_rules(cluster, *survey, ns);
  const rules::DrainLimits& limits = drain_rules.Limits();
  DrainPlan plan = Describe(cluster, ns, limits, rules::PlanWaves(*cluster.Nodes(), limits, *nodes, {max_nodes}));
  plan.max_nodes = max_nodes;
  plan.findings = survey->gaps;
  std::erase_if(plan.findings, [](const Finding& gap) { return gap.subject == kube::kStorageClasses.kind; });
  return plan;
}

void Show(const DrainPlan& plan, Page& page) {
  Show(static_cast<const PlanReport&>(plan), page);
  std::vector<Row> rows;
  for (std::size_t wave = 0; wave < plan.down.size(); ++wave) {
    for (const Outage& outage : plan.down[wave])
      rows.push_back({std::to_string(wave + 1), {outage.subject, Tone::kDoubtful}, "It " + outage.message});
  }
  if (rows.empty()) return;
  page.Line();
  page.Table({"WAVE", "GOES DOWN", "WHY"}, rows);
}

std::string AsJson(const DrainPlan& plan) {
  Json json = Json::parse(AsJson(static_cast<const PlanReport&>(plan)));
  for (std::size_t wave = 0; wave < plan.down.size(); ++wave) {
    Json& down = json["waves"][wave]["goesDown"] = Json::array();
    for (const Outage& outage : plan.down[wave])
      down.push_back({{"subject", outage.subject}, {"message", outage.message}});
  }
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Subcommand PlanCommand() {
  return MakeCommand("plan", "The fewest safe waves in which to drain nodes; exits with 3 if some node is blocked",
                     RunPlan);
}

}  // namespace ballast::cli
