#include <fmt/core.h>

#include "cli/checks/drain_rules.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/upgrade/upgrade.h"
#include "cli/wait/obstacles.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

struct UpgradeOptions {
  NodeChoice nodes;
  bool all = false;
  bool abandon = false;
  std::string command;
  std::optional<int> max_nodes;
  Duration timeout = 30min;
  Consent consent;

  void Declare(Flags& flags) {
    nodes.Declare(flags);
    flags.Add("--all", all, "Every node");
    flags.Add("--run", command, "Upgrades the drained nodes, whose names it gets as arguments");
    flags.AddParsed("--max-nodes", "a third of all", "The most nodes in one wave; 0 for no limit",
                    [this](const std::string& text) -> Status {
                      const auto number = ParseInt(text);
                      if (!number || *number < 0 || *number > INT32_MAX)
                        return Error{fmt::format("\"{}\" is not a whole number of 0 or more", text)};
                      max_nodes = static_cast<int>(*number);
                      return {};
                    });
    flags.Add("--timeout", timeout, "For each wait: a drain, a node's return, a group's recovery");
    flags.Add("--abandon", abandon, "End an unfinished upgrade: remove its taints, cordons and notes");
    consent.Declare(flags);
  }
};

Result<Exit> Abandon(const UpgradeOptions& options, Session& session) {
  const ClusterView cluster = session.View();
  const rules::Topology& topology = *cluster.Nodes();
  auto nodes = ChooseNodes(topology, options.nodes);
  if (!nodes) return nodes.error();
  std::erase_if(*nodes, [&](rules::NodeId id) { return MarkOn(topology.At(id)).step == NodeStep::kUnmarked; });
  session.Note(nodes->empty() ? "no upgrade is under way on these nodes"
                              : "an unfinished upgrade has marked " + JoinSome(NamesOf(topology, *nodes)));
  if (nodes->empty() || options.consent.dry_run) return Exit::kDone;
  if (!options.consent.Given(session, "Remove its taints and cordons, and forget its progress?")) return Exit::kFailed;
  for (const rules::NodeId id : *nodes) {
    if (const Status cleared = SetMark(cluster.Api(), topology.At(id).name, topology.At(id).uid, {}); !cleared)
      return cleared.error();
  }
  return Exit::kDone;
}

// Shows the plan, and fills in what is left to do. Returns whether some node is blocked.
Result<Exit> ShowUpgrade(const UpgradeOptions& options, Session& session, UpgradeSettings& settings, Remainder& left) {
  const ClusterView cluster = session.View();
  const auto survey = SurveyFully(cluster, "");
  if (!survey) return survey.error();
  const rules::Topology& topology = *cluster.Nodes();
  const auto chosen = ChooseNodes(topology, options.nodes);
  if (!chosen) return chosen.error();
  // Spare capacity is not judged, and a cluster is commonly sized to lose one zone of three.
  settings.max_nodes = options.max_nodes.value_or(static_cast<int>(topology.Nodes().size() + 2) / 3);
  left = RemainderOf(topology, *chosen, cluster.Now());
  if (left.resumed) {
    session.Note(fmt::format("going on with the upgrade of {}: {} node(s) are done or new, and {} are left",
                             FormatTime(left.began), left.finished, left.nodes.size()));
  }
  const DrainRules drain_rules(cluster, *survey, "");
  DrainPlan plan = Describe(cluster, "", drain_rules.Limits(),
                            ScheduleUpgrade(topology, drain_rules.Limits(), cluster.All<kube::Pod>(""),
                                            Surviving(topology, left.nodes), settings.max_nodes));
  plan.max_nodes = settings.max_nodes;
  return session.Print(plan, plan.blocked.empty() ? Exit::kDone : Exit::kFoundFault);
}

Result<Exit> RunUpgrade(const UpgradeOptions& options, Session& session) {
  if (options.all != options.nodes.Empty())
    return session.Misused("upgrade needs either --all, or nodes, --zone or --selector");
  if (!session.NamespaceOrAll().empty())
    return session.Misused("a drain concerns every namespace, so upgrade takes no -n");
  if (options.abandon) return Abandon(options, session);
  if (const Problem mistake =
          options.consent.dry_run && options.command.empty() ? std::nullopt : CheckCommand(options.command))
    return session.Misused(*mistake);

  UpgradeSettings settings{.command = options.command, .timeout = options.timeout};
  Remainder left;
  if (auto shown = ShowUpgrade(options, session, settings, left); !shown || options.consent.dry_run) return shown;
  if (!options.consent.Given(session, fmt::format("Drain and upgrade {} node(s)?", left.nodes.size())))
    return Exit::kFailed;
  return Upgrade(session, std::move(settings), std::move(left)).Run();
}

}  // namespace

Subcommand UpgradeCommand() {
  return MakeCommand(
      "upgrade", "Drains nodes in waves, and runs a command on each; exits with 3 if some node is blocked", RunUpgrade);
}

}  // namespace ballast::cli
