// The CLI and a mass eviction, on thousands of groups in hundreds of namespaces.

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <random>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/stage.h"
#include "tests/bench/samples.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"

namespace ballast::lab {
namespace {

struct CliRow {
  std::vector<std::string> arguments;
  Samples seconds;

  Command With(const std::string& kubeconfig) const {
    Command command{{BinaryPath("kubectl-ballast"), "--kubeconfig=" + kubeconfig}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return command;
  }
};

void TimeCli(const Cluster& cluster, const Plan& plan) {
  std::vector<CliRow> rows{{{"status", "-A"}}, {{"doctor"}}, {{"drain-check", "--zone=a"}}};
  std::erase_if(rows, [&](const CliRow& row) { return !plan.Wants(row.arguments[0]); });
  if (rows.empty()) return;
  cluster.Kubectl({"api-resources"});  // fills its discovery cache
  Samples baseline;
  for (int round = 0; round < plan.rounds; ++round) {
    baseline.Add(TimeCommand(cluster.KubectlCommand({"get", "pods", "-A", "-o", "json"})));
    for (CliRow& row : rows) row.seconds.Add(TimeCommand(row.With(cluster.Kubeconfig())));
  }
  for (const CliRow& row : rows) {
    // Apart, since the proxy takes time of its own.
    const ApiProxy proxy(cluster);
    TimeCommand(row.With(proxy.Kubeconfig()));
    fmt::print("{}: {} calls, {} s; kubectl get pods -A -o json: {} s; ratio {:.2f}\n", Join(row.arguments, " "),
               proxy.Calls().size(), row.seconds.Summary(), baseline.Summary(),
               row.seconds.Median() / baseline.Median());
  }
}

std::map<std::string, int> RefusalsByReason(const Extender& extender) {
  constexpr std::string_view kLabel = "reason=\"";
  std::map<std::string, int> counts;
  for (const std::string& line : Split(Must(Fetch(extender.MetricsUrl())).body, '\n')) {
    const std::size_t label = line.find(kLabel);
    if (!line.starts_with("ballast_refusals_total{") || label == std::string::npos) continue;
    const std::size_t first = label + kLabel.size();
    counts[line.substr(first, line.find('"', first) - first)] += std::stoi(line.substr(line.rfind(' ')));
  }
  return counts;
}

// A third at random, so that many groups are asked for more than they can spare, and in order, so that those race.
std::vector<int> ChooseThird(int pods) {
  std::vector<int> all(pods);
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> chosen(pods / 3);
  std::ranges::sample(all, chosen.begin(), pods / 3, std::mt19937(1));
  return chosen;
}

void EvictThird(const Cluster& cluster, const Extender& extender, const std::vector<HealthyGroup>& groups,
                int at_a_time) {
  const std::vector<int> chosen = ChooseThird(static_cast<int>(groups.size()) * 3);
  std::vector<Status> answers(chosen.size());
  std::vector<double> seconds(chosen.size());
  const MonoTime start = MonoNow();
  InParallel(
      static_cast<int>(chosen.size()),
      [&](int i) {
        const HealthyGroup& group = groups[chosen[i] / 3];
        const MonoTime asked = MonoNow();
        answers[i] = Evict(cluster, group.ns, fmt::format("{}-{}", group.name, chosen[i] % 3));
        seconds[i] = Seconds(MonoNow() - asked);
      },
      at_a_time);
  const double took = Seconds(MonoNow() - start);

  std::map<std::string, int> lost;  // by each group that was asked
  std::map<std::string, std::vector<std::string>> failures;
  Samples waits;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    lost.try_emplace(groups[chosen[i] / 3].name);
    waits.Add(seconds[i]);
    if (answers[i]) continue;
    const std::string& message = answers[i].error().message;
    const auto says = [&](std::string_view words) { return message.find(words) != std::string::npos; };
    failures[says("failed calling webhook") ? "timeout"
             : says("denied the request")   ? "refusal"
                                            : "other"]
        .push_back(message);
  }
  int gone = 0;
  Must(cluster.Api().List({.resource = kube::kPods, .metadata_only = true}, [&](JsonView pod) {
    if (!pod["metadata"]["deletionTimestamp"]) return;
    ++lost[pod["metadata"]["labels"]["app"].String()];
    ++gone;
  }));
  const auto broken = std::ranges::count_if(lost, [](const auto& group) { return group.second > 1; });

  fmt::print("mass-eviction: {} evictions, {} at a time, in {:.1f} s; each took {} s\n", chosen.size(), at_a_time, took,
             waits.Summary());
  fmt::print("  {} members went; spare: {}; groups that lost quorum: {}\n", gone, lost.size(), broken);
  fmt::print("  webhook timeouts and failures: {}; refusals: {}; other errors: {}\n", failures["timeout"].size(),
             failures["refusal"].size(), failures["other"].size());
  for (const auto& [reason, count] : RefusalsByReason(extender)) fmt::print("  refused as {}: {}\n", reason, count);
  for (const auto& [kind, messages] : failures) {
    if (!messages.empty()) fmt::print("  the last {}: {}\n", kind, messages.back());
  }
  if (broken != 0) throw std::runtime_error("more members went than their groups could spare");
}

}  // namespace

void BenchFleet(const Plan& plan) {
  const MonoTime start = MonoNow();
  Stage stage(plan.Scaled(150));
  const int namespaces = plan.Scaled(500);
  std::vector<HealthyGroup> groups(plan.Scaled(2000));
  for (int i = 0; i < std::ssize(groups); ++i)
    groups[i] = {fmt::format("tenant-{}", i % namespaces), fmt::format("db{}", i)};
  stage.AddGroups(groups);
  Extender extender(stage.cluster);
  extender.AwaitReady();
  stage.AwaitStatus();
  fmt::print("{} groups of 3 in {} namespaces, set up in {:.0f} s\n", groups.size(), namespaces,
             Seconds(MonoNow() - start));

  TimeCli(stage.cluster, plan);
  if (plan.Wants("mass-eviction")) EvictThird(stage.cluster, extender, groups, plan.Scaled(300));
}

}  // namespace ballast::lab
