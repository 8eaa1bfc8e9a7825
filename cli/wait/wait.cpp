#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "cli/checks/drain_rules.h"
#include "cli/cluster/node_choice.h"
#include "cli/commands.h"
#include "common/base/clock.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

constexpr Duration kShortestPause = 500ms;
// Each look lists the whole cluster, so most of the time must go to pauses.
constexpr int kPausesPerRead = 3;

struct WaitOptions {
  NodeChoice nodes;
  Duration timeout = 10min;

  void Declare(Flags& flags) {
    nodes.Declare(flags);
    flags.Add("--timeout", timeout, "When to give up; 0s looks once");
  }
};

std::vector<std::string> ObstaclesToWave(const ClusterView& cluster, const rules::DrainLimits& limits,
                                         const std::vector<rules::NodeId>& nodes) {
  std::vector<std::string> obstacles;
  for (const rules::Blocker& blocker : limits.Blockers()) {
    if (std::ranges::binary_search(nodes, blocker.node))
      obstacles.push_back(fmt::format("{}: {}", cluster.Nodes()->At(blocker.node).name, blocker.refusal.message));
  }
  if (!obstacles.empty()) return obstacles;
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (const rules::Objection objection = limit.Against(nodes)) obstacles.push_back(objection->message);
  }
  return obstacles;
}

std::vector<std::string> Unsettled(const ClusterView& cluster, const Survey& survey, const std::string& ns) {
  std::vector<std::string> obstacles;
  const auto examine = [&](const rules::Group& group) {
    std::string state = group.unknown.value_or(rules::DescribeUnavailable(group));
    if (group.unusable) state = group.unusable->message;
    if (state.empty() && group.switchover.intent) state = "it is moving its primary";
    if (state.empty() || group.stopping) return;
    for (const rules::Member& member : group.members) {
      if (const auto root = rules::FindRootCause(*cluster.Nodes(), group, member, cluster.VolumesIn(group.ns)))
        state += fmt::format("; {} {} ({})", member.name, root->cause, root->remedy);
    }
    obstacles.push_back(fmt::format("group {}: {}", group.Key(), state));
  };
  for (const GroupView& view : survey.groups) examine(view.group);
  examine(StaticEtcd(cluster, ns));
  for (const BudgetView& view : survey.budgets) {
    if (!view.pods.empty() && view.spare > 0 && (!view.budget->observed || view.budget->disruptions_allowed <= 0))
      obstacles.push_back(fmt::format("PodDisruptionBudget {} allows no disruption now", view.budget->Key()));
  }
  return obstacles;
}

// What stands against draining these nodes together now. For an empty choice: the groups and budgets that are not
// whole.
Result<WaitReport> CheckNextWave(const ClusterView& cluster, const std::string& ns, const NodeChoice& choice) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  // A plan can come with a warning. This answer is a bare yes.
  for (const Finding& gap : survey->gaps) {
    if (gap.subject == kube::kBudgets.kind || gap.subject == kube::kReplicaGroups.kind) return Error{gap.message};
  }
  if (choice.Empty()) return WaitReport{{}, Unsettled(cluster, *survey, ns)};
  const auto nodes = ChooseNodes(*cluster.Nodes(), choice);
  if (!nodes) return nodes.error();
  return WaitReport{NamesOf(*cluster.Nodes(), *nodes),
                    ObstaclesToWave(cluster, DrainRules(cluster, *survey, ns).Limits(), *nodes)};
}

Result<Exit> RunWait(const WaitOptions& options, Session& session) {
  std::optional<MonoTime> deadline;
  std::optional<WaitReport> last;
  while (true) {
    const ClusterView cluster = session.View();
    const MonoTime start = MonoNow();
    // The time to sign in does not count.
    if (!deadline) deadline = start + options.timeout;
    Result<WaitReport> report = Error();
    try {
      report = CheckNextWave(cluster, session.NamespaceOrAll(), options.nodes);
    } catch (const std::runtime_error& failure) {
      // The API server may be among what is being upgraded. But a first look that fails is more likely a mistake.
      if (!last) throw;
      report = WaitReport{last->nodes, {std::string("the cluster cannot be read: ") + failure.what()}};
    }
    if (!report) return report.error();
    const std::vector<std::string>& obstacles = report->obstacles;
    const MonoTime now = MonoNow();
    if (obstacles.empty() || now >= *deadline)
      return session.Print(*report, obstacles.empty() ? Exit::kDone : Exit::kFoundFault);
    if (!last || last->obstacles != obstacles)
      session.Note(
          obstacles.front() + (obstacles.size() > 1 ? fmt::format(" (and {} more)", obstacles.size() - 1) : ""),
          "Waiting");
    last = *std::move(report);
    const auto pause = std::max<MonoTime::duration>(kShortestPause, (now - start) * kPausesPerRead);
    SleepFor(std::chrono::ceil<Duration>(std::min(pause, *deadline - now)), {});
  }
}

}  // namespace

Subcommand WaitCommand() {
  return MakeCommand("wait", "Until these nodes may be drained, or else every group is whole; exits with 3 on timeout",
                     RunWait);
}

}  // namespace ballast::cli
