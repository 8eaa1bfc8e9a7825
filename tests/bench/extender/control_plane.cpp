// The benchmarks that go through a real API server and scheduler.

#include <fmt/core.h>

#include <csignal>
#include <future>
#include <map>
#include <set>

#include "common/base/clock.h"
#include "common/kube/cache.h"
#include "common/kube/objects.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/samples.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"
#include "tests/lab/manifests.h"
#include "tests/lab/simulated_kubelet.h"

namespace ballast::lab {
namespace {

void InParallel(int count, const std::function<void(int)>& work) {
  constexpr int kThreads = 4;
  std::array<std::future<void>, kThreads> workers;
  for (int first = 0; first < kThreads; ++first) {
    workers.at(first) = std::async(std::launch::async, [&, first] {
      for (int i = first; i < count; i += kThreads) work(i);
    });
  }
  for (auto& worker : workers) worker.get();
}

void AddNamespace(const Cluster& cluster, const std::string& name, bool enabled) {
  cluster.Apply(
      fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}, labels: {{ballast.dev/enabled: '{}'}}}}}}",
                  name, enabled));
}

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
void Schedule(Cluster& cluster, Contender& contender, const std::string& ns, int groups) {
  AddNamespace(cluster, ns, contender.grouped);
  InParallel(groups, [&](int i) {
    const std::string app = fmt::format("g{}", i);
    if (contender.grouped) cluster.Apply(GroupYaml(app, "className: spread, replicas: 3"), ns);
    const PodSpec pod{.app = app,
                      .spec = std::string(kOurScheduler) + ", " + (contender.native ? NativeRules(app) : "")};
    for (int member = 0; member < 3; ++member) cluster.Apply(PodYaml(fmt::format("{}-{}", app, member), pod), ns);
  });
  std::optional<Extender> extender;
  if (contender.extender) extender.emplace(cluster).AwaitReady();
  Await("the groups' status", [&] { return SettledGroups(cluster, ns, 0).has_value(); }, 5min);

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
    const Service scheduler = StartScheduler(cluster, {.extender_port = contender.extender ? kExtenderPort : 0});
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
  if (contender.grouped && contender.rate.Empty()) {
    std::optional<std::map<std::string, std::string>> versions;
    Await("the groups' status", [&] { return (versions = SettledGroups(cluster, ns, 3)).has_value(); }, 5min);
    std::this_thread::sleep_for(15s);
    fmt::print("writes to {} settled groups in 15 s: {}\n", groups,
               versions == SettledGroups(cluster, ns, 3) ? "none" : "SOME");
  }
  extender.reset();
  for (const kube::Resource& kind : {kube::kPods, kube::kReplicaGroups})
    Must(cluster.Api().Delete({kind, ns}, R"({"gracePeriodSeconds":0})"));
  contender.rate.Add((groups * 3 - 1) / Seconds(last.load() - first.load()));
}

double TimeEviction(const Cluster& cluster, const std::string& ns, const std::string& pod, bool allowed) {
  // A budget's refusal asks for a retry in 10 s, which this deadline leaves no time for.
  const kube::Client api = cluster.Api().WithTimeout(5s);
  const MonoTime start = MonoNow();
  const auto evicted =
      api.Post({kube::kPods, ns, pod, "eviction"},
               fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}})", pod));
  const double took = Seconds(MonoNow() - start) * 1000;
  if (allowed ? !evicted : evicted || evicted.error().http_status != 429)
    throw std::runtime_error("the wrong answer for " + kube::Key(ns, pod));
  return took;
}

}  // namespace

void BenchScheduling(int rounds, int groups, int nodes) {
  const Folder folder;
  Cluster cluster(folder);
  // They would still be busy with one run's pods during the next.
  cluster.Controllers().Stop(SIGKILL);
  InParallel(nodes, [&](int i) {
    const std::string zone(1, static_cast<char>('a' + i % 3));
    cluster.AddNode({fmt::format("{}-node-{}", zone, i), zone});
  });
  cluster.Apply(ClassYaml("spread", fmt::format("quorum: {{topologyKeys: [{}, {}]}}", kHostLabel, kZoneLabel)));
  RegisterWebhooks(cluster);

  std::array<Contender, 4> contenders{{{"groups through Ballast", true, true, false},
                                       {"native spread and anti-affinity", false, false, true},
                                       {"pods of no group through Ballast", true, false, false},
                                       {"no rules and no extender", false, false, false}}};
  int run = 0;
  for (int round = 0; round < rounds; ++round) {
    for (Contender& contender : contenders) Schedule(cluster, contender, fmt::format("run-{}", ++run), groups);
  }
  for (const Contender& contender : contenders) {
    fmt::print("{} pods onto {} nodes, {}: {} pods/s\n", groups * 3, nodes, contender.name, contender.rate.Summary());
    for (const auto& [program, ms] : contender.cpu_ms)
      fmt::print("  {}: {} ms of CPU for each pod\n", program, ms.Summary());
  }
  fmt::print("ratio for groups: {:.2f}; for pods of no group: {:.2f}\n",
             contenders[0].rate.Median() / contenders[1].rate.Median(),
             contenders[2].rate.Median() / contenders[3].rate.Median());
}

void BenchEvictions(int rounds) {
  const Folder folder;
  const Cluster cluster(folder);
  const SimulatedKubelet kubelet(cluster.Api());
  Extender extender(cluster);
  extender.AwaitReady();
  RegisterWebhooks(cluster);
  for (const char* node : {"n0", "n1", "n2"}) cluster.AddNode({node});

  const int groups = 20 * rounds;
  const std::array<std::string, 2> sides{"ballast", "budget"};
  for (const std::string& ns : sides) AddNamespace(cluster, ns, ns == "ballast");
  InParallel(groups, [&](int i) {
    const std::string app = fmt::format("g{}", i);
    cluster.Apply(GroupYaml(app, "replicas: 3"), "ballast");
    cluster.Apply(fmt::format("{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {0}}}, spec: "
                              "{{minAvailable: 2, selector: {{matchLabels: {{app: {0}}}}}}}}}",
                              app),
                  "budget");
    for (int member = 0; member < 6; ++member) {
      const PodSpec pod{.app = app,
                        .annotations = std::string(kLingerAnnotation) + ": 'true'",
                        .spec = fmt::format("nodeName: n{}", member / 2)};
      cluster.Apply(PodYaml(fmt::format("{}-{}", app, member / 2), pod), sides.at(member % 2));
    }
  });
  const auto await_allowed = [&](const std::string& app, int allowed) {
    Await("the status of " + app, [&] {
      const JsonDocument group = Must(cluster.Api().Get({kube::kReplicaGroups, "ballast", app}));
      return group["status"]["disruptionsAllowed"].Int() == allowed && !group["status"]["holds"] &&
             Must(cluster.Api().Get({kube::kBudgets, "budget", app}))["status"]["disruptionsAllowed"].Int() == allowed;
    });
  };
  for (int i = 0; i < groups; ++i) await_allowed(fmt::format("g{}", i), 1);

  std::array<Samples, 2> approvals;
  std::array<Samples, 2> refusals;
  for (int i = 0; i < groups; ++i) {
    for (std::size_t side = 0; side < sides.size(); ++side) {
      // Lets the controllers' reaction to the last eviction pass.
      std::this_thread::sleep_for(50ms);
      approvals.at(side).Add(TimeEviction(cluster, sides.at(side), fmt::format("g{}-0", i), true));
    }
    await_allowed(fmt::format("g{}", i), 0);
    for (std::size_t call = 0; call < 10; ++call)
      refusals.at(call % 2).Add(TimeEviction(cluster, sides.at(call % 2), fmt::format("g{}-1", i), false));
  }
  for (const auto& [name, times] : {std::pair("refusal", refusals), {"approval", approvals}}) {
    fmt::print("eviction, {}: {} ms; by a budget: {} ms; ratio {:.2f}\n", name, times[0].Summary(), times[1].Summary(),
               times[0].Median() / times[1].Median());
  }
}

}  // namespace ballast::lab
