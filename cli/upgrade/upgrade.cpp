#include "cli/upgrade/upgrade.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/checks/drain_rules.h"
#include "cli/upgrade/wave_drain.h"
#include "cli/wait/obstacles.h"
#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "common/base/system/process.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

// For a group that was unwell before the upgrade touched anything, and so may well stay that way.
constexpr Duration kPatienceWithOldTrouble = 1min;

// The names are the shell's arguments, and never part of its text.
Result<int> RunInShell(const char* options, const std::string& command, const std::vector<std::string>& nodes) {
  Command shell{{"/bin/sh", options, std::string(Trim(command)) + " \"$@\"", "sh"}, {}, STDIN_FILENO};
  shell.arguments.insert(shell.arguments.end(), nodes.begin(), nodes.end());
  auto process = Process::Start(shell, STDOUT_FILENO, STDERR_FILENO);
  if (!process) return process.error();
  while (true) {
    if (const auto exit_code = process->Wait(1h)) return *exit_code;
  }
}

std::vector<std::string> NodeNames(const std::map<std::string, std::string>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const auto& [name, uid] : nodes) names.push_back(name);
  return names;
}

bool Passed(const Result<Obstacles>& outcome) { return outcome && outcome->empty(); }

// Polls with all that has a say in a drain.
Result<Obstacles> PollLimits(
    Session& session, Duration timeout,
    const std::function<Result<Obstacles>(const ClusterView&, const Survey&, const rules::DrainLimits&)>& look) {
  return Poll(session, timeout, [&](const ClusterView& cluster) -> Result<Obstacles> {
    const auto survey = SurveyFully(cluster, "");
    if (!survey) return survey.error();
    return look(cluster, *survey, DrainRules(cluster, *survey, "").Limits());
  });
}

}  // namespace

Problem CheckCommand(const std::string& command) {
  const std::string_view text = Trim(command);
  if (text.empty()) return "upgrade needs --run COMMAND";
  const auto checked = RunInShell("-nc", command, {});
  // After a separator, the first node's name would be run as a program.
  if (std::string_view(";&|").find(text.back()) == std::string_view::npos && checked && *checked == 0)
    return std::nullopt;
  return "the nodes' names are put after the text of --run, so it must end in a command that takes arguments";
}

Upgrade::Upgrade(Session& session, UpgradeSettings settings, Remainder left)
    : session_(session), settings_(std::move(settings)), left_(std::move(left)) {}

void Upgrade::Say(const std::string& text) { session_.Note(text, fmt::format("Wave {}", waves_)); }

Result<Exit> Upgrade::Run() {
  Result<Obstacles> outcome = Obstacles();
  while (Passed(outcome) && !left_.nodes.empty()) {
    Wave wave;
    outcome = Choose(wave);
    if (wave.nodes.empty()) continue;
    // An upgrade that can do nothing leaves no mark.
    if (Passed(outcome) && waves_ == 0) outcome = Begin();
    if (Passed(outcome)) outcome = Take(wave);
  }
  if (Passed(outcome)) outcome = End();
  if (Passed(outcome)) {
    session_.Note(fmt::format("{} node(s) in {} wave(s)", done_, waves_), "Done");
    return Exit::kDone;
  }
  for (const std::string& line : outcome ? *outcome : Obstacles{outcome.error().message})
    session_.Note(line, "Stopped");
  if (waves_ > 0 || left_.resumed) {
    session_.Note(fmt::format("{} node(s) are left. Run the same command to go on, or end the upgrade with --abandon",
                              left_.nodes.size()));
  }
  return outcome ? Exit::kFoundFault : Exit::kFailed;
}

Result<Obstacles> Upgrade::Mark(const std::map<std::string, std::string>& nodes, NodeStep step) {
  constexpr std::size_t kWritesAtOnce = 8;
  const std::vector<std::pair<std::string, std::string>> list(nodes.begin(), nodes.end());
  return Poll(session_, settings_.timeout, [&](const ClusterView& cluster) -> Result<Obstacles> {
    std::vector<Status> written(list.size());
    InParallel(list.size(), kWritesAtOnce, [&](std::size_t i) {
      written[i] = SetMark(cluster.Api(), list[i].first, list[i].second, {step, left_.began});
    });
    const auto failed = std::ranges::find_if(written, [](const Status& each) { return !each; });
    if (failed != written.end()) return failed->error();
    return Obstacles();
  });
}

Result<Obstacles> Upgrade::Begin() {
  std::map<std::string, std::string> waiting = left_.nodes;
  for (const kube::NodePtr& node : session_.View().All<kube::Node>("")) {
    if (MarkOn(*node).InWave()) waiting.erase(node->name);
  }
  return Mark(waiting, NodeStep::kPending);
}

Result<Obstacles> Upgrade::Choose(Wave& wave) {
  const MonoTime since = MonoNow();
  Obstacles blocked;
  const auto look = [&](const ClusterView& cluster, const Survey& survey, const rules::DrainLimits& limits) {
    const rules::Topology& topology = *cluster.Nodes();
    const std::vector<kube::PodPtr> pods = cluster.All<kube::Pod>("");
    const std::vector<rules::NodeId> nodes = Surviving(topology, left_.nodes);
    left_.nodes.clear();
    for (const rules::NodeId id : nodes) left_.nodes[topology.At(id).name] = topology.At(id).uid;
    const auto unsettled = Unsettled(cluster, survey, limits);
    if (!unsettled_at_first_) {
      unsettled_at_first_.emplace();
      for (const auto& [subject, why] : unsettled) {
        if (!left_.resumed) unsettled_at_first_->insert(subject);
      }
    }
    const rules::WavePlan plan = ScheduleUpgrade(topology, limits, pods, nodes, settings_.max_nodes);
    blocked.clear();
    if (plan.waves.empty()) {
      bool may_pass = false;
      for (const rules::Blocker& blocker : plan.blocked) {
        blocked.push_back(fmt::format("{} is blocked: {}", topology.At(blocker.node).name, blocker.refusal.message));
        const bool old = unsettled_at_first_->contains(blocker.subject) && MonoNow() > since + kPatienceWithOldTrouble;
        may_pass = may_pass || (unsettled.contains(blocker.subject) && !old);
      }
      return may_pass ? blocked : Obstacles();
    }
    const std::vector<rules::NodeId>& first = plan.waves.front();
    wave = {.step = NodeStep::kReturning, .down = FindOutages(topology, limits, pods, {first}).front()};
    for (const rules::NodeId id : first) {
      wave.nodes[topology.At(id).name] = topology.At(id).uid;
      wave.step = std::min(wave.step, MarkOn(topology.At(id)).step);
    }
    for (const rules::DrainLimit& limit : limits.Limits()) {
      const bool there = std::ranges::any_of(first, [&](rules::NodeId id) { return limit.weights.contains(id); });
      // A wave that was cut off has evicted some pods already.
      const bool waits = limit.group != nullptr && std::ranges::any_of(limit.group->members, [](const auto& member) {
                           return member.pod && member.pod->AwaitsNode();
                         });
      if (wave.step >= NodeStep::kDraining ? there || waits : there && !unsettled.contains(limit.subject))
        wave.disturbed.insert(limit.subject);
    }
    return Obstacles();
  };
  const Result<Obstacles> outcome = PollLimits(session_, settings_.timeout, look);
  return Passed(outcome) ? blocked : outcome;
}

Result<Obstacles> Upgrade::Take(const Wave& wave) {
  ++waves_;
  const std::string names = Join(NodeNames(wave.nodes), " ");
  Result<Obstacles> outcome = Obstacles();
  if (wave.step < NodeStep::kReturning) {
    Say("draining " + names);
    for (const Outage& outage : wave.down) Say(fmt::format("{} goes down: it {}", outage.subject, outage.message));
    outcome = Drain(wave);
    if (Passed(outcome)) outcome = Mark(wave.nodes, NodeStep::kRunning);
    if (Passed(outcome)) outcome = RunCommand(wave);
    if (Passed(outcome)) outcome = Mark(wave.nodes, NodeStep::kReturning);
  }
  if (Passed(outcome)) outcome = AwaitReady(wave);
  if (Passed(outcome)) outcome = Mark(wave.nodes, NodeStep::kDone);
  if (!Passed(outcome)) return outcome;
  for (const auto& [name, uid] : wave.nodes) done_ += left_.nodes.erase(name);
  Say(fmt::format("done with {}; {} node(s) are left", names, left_.nodes.size()));
  return AwaitRest(wave);
}

Result<Obstacles> Upgrade::Drain(const Wave& wave) {
  Result<Obstacles> outcome = Mark(wave.nodes, std::max(wave.step, NodeStep::kDraining));
  WaveDrain drain;
  if (Passed(outcome)) {
    outcome = PollLimits(session_, settings_.timeout,
                         [&](const ClusterView& cluster, const Survey&, const rules::DrainLimits& limits) {
                           return drain.Advance(cluster, limits, Surviving(*cluster.Nodes(), wave.nodes));
                         });
  }
  // Nothing has been done to these nodes, and members may be waiting for them.
  if (!Passed(outcome) && wave.step < NodeStep::kRunning && Passed(Mark(wave.nodes, NodeStep::kPending)))
    Say("the drain did not finish, so its nodes are uncordoned");
  return outcome;
}

Result<Obstacles> Upgrade::RunCommand(const Wave& wave) {
  const std::vector<std::string> names = NodeNames(wave.nodes);
  Say(fmt::format("running {} {}", Trim(settings_.command), Join(names, " ")));
  const auto exit_code = RunInShell("-c", settings_.command, names);
  if (!exit_code) return exit_code.error();
  if (*exit_code == 0) return Obstacles();
  return Error{fmt::format("the command ended with exit code {}, so these nodes stay cordoned: {}", *exit_code,
                           JoinSome(names))};
}

// A node that the command has removed is done.
Result<Obstacles> Upgrade::AwaitReady(const Wave& wave) {
  return Poll(session_, settings_.timeout, [&](const ClusterView& cluster) {
    Obstacles away;
    for (const auto& [name, uid] : wave.nodes) {
      if (const kube::NodePtr node = cluster.Node(name); node && !node->ready && !node->deleting)
        away.push_back(fmt::format("node {} is not Ready", name));
    }
    return away;
  });
}

// If what was evicted does not come back, the new nodes may be at fault, so no more of them are made.
Result<Obstacles> Upgrade::AwaitRest(const Wave& wave) {
  return PollLimits(session_, settings_.timeout,
                    [&](const ClusterView& cluster, const Survey& survey, const rules::DrainLimits& limits) {
                      Obstacles obstacles;
                      for (const auto& [subject, why] : Unsettled(cluster, survey, limits)) {
                        if (wave.disturbed.contains(subject)) obstacles.push_back(why);
                      }
                      return obstacles;
                    });
}

// Also for the nodes of earlier runs, which a selector may no longer match.
Result<Obstacles> Upgrade::End() {
  std::map<std::string, std::string> finished;
  for (const kube::NodePtr& node : session_.View().All<kube::Node>("")) {
    const NodeMark mark = MarkOn(*node);
    if (mark.InWave())
      session_.Note(fmt::format("{} is still cordoned by an upgrade. Name it to finish that", node->name));
    if (mark.step == NodeStep::kDone && mark.began && FormatTime(*mark.began) == FormatTime(left_.began))
      finished[node->name] = node->uid;
  }
  return Mark(finished, NodeStep::kUnmarked);
}

}  // namespace ballast::cli
