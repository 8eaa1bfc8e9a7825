// The rate of placing through a real scheduler, against the scheduler's own rules.

#include <fmt/core.h>

#include <map>
#include <set>

#include "common/base/clock.h"
#include "common/kube/objects.h"
#include "common/kube/watch/cache.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/seed.h"
#include "tests/bench/extender/stage.h"
#include "tests/bench/samples.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"
#include "tests/lab/manifests.h"

namespace ballast::lab {
namespace {

// Each group's resourceVersion, once none has a hold and every one counts `members` on nodes.
std::optional<std::map<std::string, std::string>> SettledGroups(const Cluster& cluster, const std::string& ns,
                                                                int members) {
  std::map<std::string, std::string> versions;
  bool settled = true;
  Must(cluster.Api().List({kube::kReplicaGroups, ns}, [&](JsonView group) {
    const auto placed = std::ranges::count_if(group["status"]["members"].Items(),
                                              [](JsonView member) { return static_cast<bool>(member["node"]); });
    settled = settled && group["status"] && placed == members && !group["status"]["holds"];
    versions[group["metadata"]["name"].String()] = group["metadata"]["resourceVersion"].Text();
  }));
  return settled ? std::optional(versions) : std::nullopt;
}

struct Contender {
  const char* name;
  bool extender;
  bool grouped;
  bool native;
  bool lingers = false;  // to see whether the settled groups are left alone
  Samples rate;
  std::map<std::string, Samples> cpu_ms;  // for each pod, by program
};

std::string NativeRules(const std::string& app) {
  return fmt::format(
      "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {1}, whenUnsatisfiable: DoNotSchedule, labelSelector: "
      "{{matchLabels: {{app: {0}}}}}}}], "
      "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{{topologyKey: {2}, labelSelector: {{matchLabels: {{app: {0}}}}}}}]}}}}",
      app, kZoneLabel, kHostLabel);
}

// All pods wait when the scheduler starts. The rate is from the first binding to the last.
void Schedule(Stage& stage, Contender& contender, int groups, int percentage) {
  static int run = 0;
  const std::string ns = fmt::format("run-{}", ++run);
  Cluster& cluster = stage.cluster;
  AddNamespace(cluster, ns, contender.grouped);
  Seed seed;
  for (int i = 0; i < groups; ++i) {
    const std::string app = fmt::format("g{}", i);
    if (contender.grouped) seed.Add(kube::kReplicaGroups, ns, GroupYaml(app, "className: spread, replicas: 3"));
    const PodSpec pod{.app = app,
                      .spec = std::string(kOurScheduler) + ", " + (contender.native ? NativeRules(app) : "")};
    for (int member = 0; member < 3; ++member)
      seed.Add(kube::kPods, ns, PodYaml(fmt::format("{}-{}", app, member), pod), {{"status", {{"phase", "Pending"}}}});
  }
  seed.Store();
  // The scheduler lists from the API server's cache. If that stood in the middle of a batch, it would miss the rest.
  Await("the API server's cache", [&] {
    int pods = 0;
    Must(cluster.Api().List({.resource = kube::kPods, .ns = ns, .metadata_only = true, .may_lag = true},
                            [&](JsonView) { ++pods; }));
    return pods == groups * 3;
  });
  std::optional<Extender> extender;
  if (contender.extender) extender.emplace(cluster).AwaitReady();
  stage.AwaitStatus(ns);
  if (extender) stage.AwaitRest(*extender);

  std::atomic<MonoTime> first{};
  std::atomic<MonoTime> last{};
  kube::Cache<kube::Pod> bound(cluster.Api(), {{kube::kPods, ns, "", "spec.nodeName!="}}, kube::ParsePod);
  bound.OnChange([&](const auto& before, const auto&) {
    if (before) return;
    last = MonoNow();
    if (first.load() == MonoTime()) first = last.load();
  });
  bound.Start();
  {
    const double api_before = cluster.ApiServer().CpuSeconds();
    const double extender_before = extender ? extender->CpuSeconds() : 0;
    const Service scheduler = StartScheduler(
        cluster, {.extender_port = contender.extender ? kExtenderPort : 0, .percentage_of_nodes_to_score = percentage});
    Await("every pod to be bound", [&] { return std::cmp_equal(bound.Size(), groups * 3); }, 10min);
    const auto note = [&](const char* program, double seconds) {
      contender.cpu_ms[program].Add(seconds * 1000 / (groups * 3));
    };
    note("kube-scheduler", scheduler.CpuSeconds());
    note("kube-apiserver", cluster.ApiServer().CpuSeconds() - api_before);
    if (extender) note("ballast-extender", extender->CpuSeconds() - extender_before);
  }
  bound.Stop();

  std::set<std::string> places;
  for (const kube::PodPtr& pod : bound.All()) places.insert(fmt::format("{} {}", pod->labels.Get("app"), pod->node[0]));
  if ((contender.grouped || contender.native) && places.size() != bound.Size())
    throw std::runtime_error("two members share a zone");
  if (contender.lingers) {
    std::optional<std::map<std::string, std::string>> versions;
    Await("the groups' status", [&] { return (versions = SettledGroups(cluster, ns, 3)).has_value(); }, 5min);
    std::this_thread::sleep_for(15s);
    fmt::print("settled: writes to {} settled groups in 15 s: {}\n", groups,
               versions == SettledGroups(cluster, ns, 3) ? "none" : "SOME");
  }
  extender.reset();
  EraseWorkloads(ns);
  contender.rate.Add((groups * 3 - 1) / Seconds(last.load() - first.load()));
}

void CompareRates(Stage& stage, const Plan& plan, std::string_view row, int percentage, std::vector<Contender> sides) {
  if (!plan.Wants(row)) return;
  const int groups = plan.Scaled(plan.groups);
  for (int round = 0; round < plan.rounds; ++round) {
    for (Contender& side : sides) Schedule(stage, side, groups, percentage);
  }
  fmt::print("{}: {} pods onto {} nodes, percentageOfNodesToScore {}: ratio {:.2f}\n", row, groups * 3,
             plan.Scaled(plan.nodes), percentage == 0 ? "at its default" : std::to_string(percentage),
             sides[0].rate.Median() / sides[1].rate.Median());
  for (const Contender& side : sides) {
    fmt::print("  {}: {} pods/s\n", side.name, side.rate.Summary());
    for (const auto& [program, ms] : side.cpu_ms)
      fmt::print("    {}: {} ms of CPU for each pod\n", program, ms.Summary());
  }
}

}  // namespace

void BenchScheduling(const Plan& plan) {
  Stage stage(plan.Scaled(plan.nodes));
  Contender grouped{"groups through Ballast", true, true, false};
  const Contender native{"native spread and anti-affinity", false, false, true};
  const Contender stock{"no rules and no extender", false, false, false};
  CompareRates(stage, plan, "placing", 0, {grouped, native, stock});
  CompareRates(stage, plan, "placing-all-scored", 100, {grouped, native});
  CompareRates(stage, plan, "no-group", 100, {{"pods of no group through Ballast", true, false, false}, stock});
  grouped.lingers = true;
  if (plan.Wants("settled")) Schedule(stage, grouped, plan.Scaled(plan.groups), 0);
}

}  // namespace ballast::lab
