#include <stdexcept>

#include "cli/checks/drain_rules.h"
#include "cli/cluster/node_choice.h"
#include "cli/commands.h"
#include "cli/wait/obstacles.h"

namespace ballast::cli {
namespace {

struct WaitOptions {
  NodeChoice nodes;
  Duration timeout = 10min;

  void Declare(Flags& flags) {
    nodes.Declare(flags);
    flags.Add("--timeout", timeout, "When to give up; 0s looks once");
  }
};

// What stands against draining these nodes together now. For an empty choice: whatever is not at rest.
Result<WaitReport> CheckNextWave(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice,
                                 Findings& gaps) {
  const auto survey = SurveyFully(cluster, ns);
  if (!survey) return survey.error();
  gaps = survey->gaps;
  const DrainRules drain_rules(cluster, *survey, ns);
  if (choice.Empty()) {
    WaitReport report;
    for (const auto& [subject, why] : Unsettled(cluster, *survey, drain_rules.Limits()))
      report.obstacles.push_back(why);
    return report;
  }
  const rules::Topology& topology = *cluster.Nodes();
  const auto nodes = ChooseNodes(topology, choice);
  if (!nodes) return nodes.error();
  return WaitReport{NamesOf(topology, *nodes), ObstaclesToWave(topology, drain_rules.Limits(), *nodes)};
}

Result<Exit> RunWait(const WaitOptions& options, Session& session) {
  std::optional<WaitReport> last;
  Findings gaps;
  const auto obstacles = Poll(session, options.timeout, [&](const ClusterView& cluster) -> Result<Obstacles> {
    try {
      auto report = CheckNextWave(cluster, session.NamespaceOrAll(), options.nodes, gaps);
      if (!report) return Error::Declined(report.error().message);
      return last.emplace(*std::move(report)).obstacles;
    } catch (const std::runtime_error& failure) {
      // A first look that fails is more likely a mistake than an outage.
      if (!last) return Error::Declined(failure.what());
      throw;
    }
  });
  if (!obstacles) return obstacles.error();
  for (const Finding& gap : gaps) {
    if (gap.reason == "StaleAnswers") session.Note(gap.message, gap.subject);
  }
  return session.Print(WaitReport{last->nodes, *obstacles}, obstacles->empty() ? Exit::kDone : Exit::kFoundFault);
}

}  // namespace

Subcommand WaitCommand() {
  return MakeCommand("wait", "Until these nodes may be drained, or else every group is whole; exits with 3 on timeout",
                     RunWait);
}

}  // namespace ballast::cli
