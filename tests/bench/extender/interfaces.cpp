// Every webhook, the preempt verb and the plugin's commands, at a usual size and at ten times that.
#include <fmt/core.h>

#include <thread>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/yaml.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/seed.h"
#include "tests/bench/extender/stage.h"
#include "tests/bench/samples.h"
#include "tests/lab/await.h"
#include "tests/lab/manifests.h"
#include "tests/lab/paths.h"

namespace ballast::lab {
namespace {

struct Write {
  const char* name;
  const char* method;
  kube::ObjectRef target;  // without its namespace
  std::string yaml;
};

// Each that takes a member away has a group to itself. `first` is the number of the first such group.
std::vector<Write> Writes(int first) {
  const auto group = [first](int offset) { return fmt::format("g{}", first + offset); };
  return {{"create a member", "POST", {kube::kPods}, PodYaml("g0-3", {.app = "g0"})},
          {"bind a member",
           "POST",
           {kube::kPods, "", "new-0", "binding"},
           "{apiVersion: v1, kind: Binding, metadata: {name: new-0}, target: {name: a-node-0}}"},
          {"delete a member", "DELETE", {kube::kPods, "", group(0) + "-0"}},
          {"change a member's image",
           "PATCH",
           {kube::kPods, "", group(1) + "-0"},
           "{spec: {containers: [{name: main, image: new}]}}"},
          {"scale down", "PATCH", {kube::kStatefulSets, "", group(2), "scale"}, "{spec: {replicas: 2}}"},
          {"create a member's PVC",
           "POST",
           {kube::kClaims},
           "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-g0-3, labels: {app: g0}}, spec: "
           "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"},
          {"delete a member's PVC", "DELETE", {kube::kClaims, "", "data-" + group(3) + "-0"}}};
}

// What would create something is a dry run, so that it can be repeated.
double TimeWrite(const Cluster& cluster, Write write, const std::string& ns) {
  write.target.ns = ns;
  http::Call call{
      .method = write.method,
      .target = kube::PathOf(write.target) + (write.method == std::string_view("POST") ? "?dryRun=All" : ""),
      .body = write.yaml.empty() ? "" : Must(ParseYaml(write.yaml)).at(0).Root().Dump()};
  if (call.method == "PATCH") call.content_type = "application/strategic-merge-patch+json";
  const MonoTime start = MonoNow();
  Must(cluster.Api().Send(std::move(call)));
  return Seconds(MonoNow() - start) * 1000;
}

// The scheduler names the victims on a hundred nodes at most.
double TimePreemption(const Cluster& cluster, const Extender& extender) {
  Json victims = Json::object();
  Must(cluster.Api().List({kube::kPods, "shop", "app!=new"}, [&](JsonView pod) {
    if (victims.size() < 100)
      victims[pod["spec"]["nodeName"].String()]["Pods"] = {{{"UID", pod["metadata"]["uid"].Text()}}};
  }));
  const std::string body =
      Dump({{"Pod", {{"metadata", {{"namespace", "shop"}, {"name", "urgent"}}}}}, {"NodeNameToMetaVictims", victims}});
  const MonoTime start = MonoNow();
  Must(Fetch(extender.SchedulerUrl("/preempt"), body));
  return Seconds(MonoNow() - start) * 1000;
}

void TimeInterfaces(const Plan& plan, int count) {
  using enum HealthyGroup::Shape;
  Stage stage(count / 10 * 3 + 6);
  const Cluster& cluster = stage.cluster;
  std::vector<HealthyGroup> groups;
  for (int i = 0; i < count; ++i) {
    for (const auto& [ns, shape] : {std::pair("shop", kAutomatic), {"plain", kBudget}})
      groups.push_back({.ns = ns, .name = fmt::format("g{}", i), .shape = shape, .claims = true});
  }
  stage.AddGroups(groups);
  cluster.Apply(GroupYaml("new", "className: spread, replicas: 3"), "shop");
  for (const char* ns : {"shop", "plain"}) {
    Seed seed;
    seed.Add(kube::kPods, ns, PodYaml("new-0", {.app = "new"}));
    seed.Store();
    Must(cluster.Api().Patch({kube::kStatefulSets, ns, "g0"},
                             R"({"metadata":{"annotations":{"resize.topolvm.io/storage_limit":"10Gi"}}})"));
  }
  Extender extender(cluster);
  extender.AwaitReady();
  Await("the groups", [&] { return static_cast<bool>(cluster.Api().Get({kube::kReplicaGroups, "shop", "g0"})); });
  stage.AwaitRest(extender);

  fmt::print("interfaces, with {} groups in a namespace:\n", count);
  const auto time = [&](const std::string& name, const Command& command) {
    Samples seconds;
    for (int round = 0; round < plan.rounds; ++round) seconds.Add(TimeCommand(command));
    fmt::print("  {}: {:.2f} s\n", name, seconds.Median());
  };
  for (const char* line :
       {"status -A", "explain g0-0 -n shop", "doctor", "audit", "plan", "drain-check a-node-0",
        "wait a-node-0 --timeout=1s", "upgrade --all --run=true --dry-run", "replace g0-0 -n shop --dry-run"}) {
    Command command{Split(line, ' ')};
    command.arguments.insert(command.arguments.begin(), BinaryPath("kubectl-ballast"));
    command.arguments.push_back("--kubeconfig=" + cluster.Kubeconfig());
    time(line, command);
  }
  time("beside kubectl get pods -A -o json", cluster.KubectlCommand({"get", "pods", "-A", "-o", "json"}));
  const std::vector<Write> writes = Writes(1);
  for (std::size_t kind = 0; kind < writes.size(); ++kind) {
    std::array<Samples, 2> times;
    for (int first = 1; first + 4 <= std::min(count, 50); first += 4) {
      for (const int side : {0, 1}) {
        std::this_thread::sleep_for(Between(20ms, 80ms));
        times.at(side).Add(TimeWrite(cluster, Writes(first).at(kind), side == 0 ? "shop" : "plain"));
      }
    }
    fmt::print("  {}: {:.1f} ms; without Ballast: {:.1f} ms\n", writes[kind].name, times[0].Median(),
               times[1].Median());
  }
  fmt::print("  preempt: {:.1f} ms\n", TimePreemption(cluster, extender));
}

}  // namespace

void BenchInterfaces(const Plan& plan) {
  for (const int count : {std::max(5, plan.Scaled(50)), plan.Scaled(500)}) TimeInterfaces(plan, count);
}

}  // namespace ballast::lab
