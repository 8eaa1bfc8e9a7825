#include "tests/bench/extender/stage.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <future>
#include <map>
#include <thread>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "tests/bench/extender/seed.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"
#include "tests/lab/manifests.h"

namespace ballast::lab {
namespace {

std::string StageNode(int index) { return fmt::format("{:c}-node-{}", 'a' + index % 3, index); }

std::string ReadyStatus(const std::string& ip) {
  return fmt::format(R"({{"status":{{"phase":"Running","podIP":"{1}",)"
                     R"("conditions":[{{"type":"Ready","status":"True","lastTransitionTime":"{0}"}}],)"
                     R"("containerStatuses":[{{"name":"main","ready":true,"image":"none","imageID":"",)"
                     R"("restartCount":0,"state":{{"running":{{"startedAt":"{0}"}}}}}}]}}}})",
                     FormatTime(WallNow() - 1h), ip);
}

void AddGuard(const Cluster& cluster, const HealthyGroup& group) {
  if (group.shape == HealthyGroup::Shape::kWritten)
    cluster.Apply(GroupYaml(group.name, "className: spread, " + group.spec), group.ns);
  if (group.shape != HealthyGroup::Shape::kBudget) return;
  cluster.Apply(fmt::format("{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {0}}}, spec: "
                            "{{maxUnavailable: 1, selector: {{matchLabels: {{app: {0}}}}}}}}}",
                            group.name),
                group.ns);
  const Json status{{"observedGeneration", 1},
                    {"disruptionsAllowed", 1},
                    {"currentHealthy", group.members},
                    {"desiredHealthy", group.members - 1},
                    {"expectedPods", group.members}};
  Must(cluster.Api().Patch({kube::kBudgets, group.ns, group.name, "status"}, Dump({{"status", status}})));
}

}  // namespace

std::string HealthyGroup::Set(int member) const {
  return shape == Shape::kJoined ? fmt::format("{}-zone-{}", name, member) : name;
}

std::string HealthyGroup::Pod(int member) const {
  return fmt::format("{}-{}", Set(member), shape == Shape::kJoined ? 0 : member);
}

void InParallel(int count, const std::function<void(int)>& work, int threads) {
  std::atomic<int> next = 0;
  std::vector<std::future<void>> workers(std::min(count, threads));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (int i = next++; i < count; i = next++) work(i);
    });
  }
  for (auto& worker : workers) worker.get();
}

void AddNamespace(const Cluster& cluster, const std::string& name, bool enabled) {
  Must(cluster.Api().Post(
      {kube::kNamespaces},
      fmt::format(R"({{"metadata":{{"name":"{}","labels":{{"ballast.dev/enabled":"{}"}}}}}})", name, enabled)));
}

Status Evict(const Cluster& cluster, const std::string& ns, const std::string& pod, bool dry_run) {
  return cluster.Api().Send(
      {.method = "POST",
       .target = kube::PathOf({kube::kPods, ns, pod, "eviction"}) + (dry_run ? "?dryRun=All" : ""),
       .body = fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}})", pod)});
}

double TimeCommand(const Command& command) {
  constexpr int kFindings = 3;
  const MonoTime start = MonoNow();
  const CommandOutput ran = Must(RunCommand(command, 10min));
  if (ran.exit_code != 0 && ran.exit_code != kFindings)
    throw std::runtime_error(Join(command.arguments, " ") + " failed: " + ran.errors);
  return Seconds(MonoNow() - start);
}

Stage::Stage(int nodes) : nodes_(nodes) {
  cluster.Controllers().Stop(SIGKILL);
  InParallel(nodes, [this](int i) { cluster.AddNode({StageNode(i), StageNode(i).substr(0, 1)}); });
  cluster.Apply(ClassYaml("spread", fmt::format("quorum: {{topologyKeys: [{}, {}]}}", kHostLabel, kZoneLabel)));
  RegisterWebhooks(cluster);
}

void Stage::AddGroups(const std::vector<HealthyGroup>& groups) const {
  using enum HealthyGroup::Shape;
  std::map<std::string, bool> distinct;
  for (const HealthyGroup& group : groups) distinct[group.ns] = group.shape != kBudget;
  const std::vector<std::pair<std::string, bool>> namespaces(distinct.begin(), distinct.end());
  InParallel(static_cast<int>(namespaces.size()),
             [&](int i) { AddNamespace(cluster, namespaces[i].first, namespaces[i].second); });

  // Status goes through the API server, which then keeps the objects as it would in any cluster.
  InParallel(static_cast<int>(groups.size()), [&](int i) {
    const HealthyGroup& group = groups[i];
    const int replicas = group.shape == kJoined ? 1 : group.members;
    const std::string labels = group.shape == kJoined ? "rollout-group: " + group.name + ", " : "";
    const SetSpec spec{replicas,
                       group.shape == kJoined || group.shape == kAutomatic ? "spread" : "",
                       group.claims ? "standard" : "",
                       {.labels = labels}};
    Seed seed;
    std::string uid;
    for (int member = 0; member < group.members; ++member) {
      const std::string set = group.Set(member);
      if (member % replicas == 0) uid = seed.Add(kube::kStatefulSets, group.ns, StatefulSetYaml(set, spec));
      const Json owner{
          {"apiVersion", "apps/v1"}, {"kind", "StatefulSet"}, {"name", set}, {"uid", uid}, {"controller", true}};
      const std::string volume = group.claims ? AddBoundClaim(seed, group.ns, "data", group.Pod(member)) : "";
      // Whole rounds of the zones, so that no group is uneven where the numbers wrap.
      const std::string node = StageNode((i * 3 + member) % (nodes_ / 3 * 3));
      seed.Add(kube::kPods, group.ns,
               PodYaml(group.Pod(member),
                       {.app = set,
                        .labels = labels + "statefulset.kubernetes.io/pod-name: " + group.Pod(member),
                        .spec = fmt::format("{}, nodeName: {}, volumes: [{}]", kOurScheduler, node, volume)}),
               {{"metadata", {{"ownerReferences", Json::array({owner})}}}});
    }
    seed.Store();
    const Json status{{"observedGeneration", 1}, {"replicas", replicas}, {"readyReplicas", replicas}};
    for (int member = 0; member < group.members; ++member) {
      if (member % replicas == 0)
        Must(cluster.Api().Patch({kube::kStatefulSets, group.ns, group.Set(member), "status"},
                                 Dump({{"status", status}})));
      Must(cluster.Api().Patch({kube::kPods, group.ns, group.Pod(member), "status"},
                               ReadyStatus(fmt::format("127.1.{}.{}", group.subnet, member % 250 + 1))));
    }
    AddGuard(cluster, group);
  });
}

void Stage::AwaitRest(const Extender& extender) {
  Await(
      "the extender and the API server to come to rest",
      [&] {
        const auto used = [&] { return extender.CpuSeconds() + cluster.ApiServer().CpuSeconds(); };
        const double before = used();
        std::this_thread::sleep_for(1s);
        return used() - before < 0.2;
      },
      10min);
}

void Stage::AwaitStatus(const std::string& ns) const {
  // Lists of thousands, again and again, would slow what this waits for.
  std::vector<std::pair<std::string, std::string>> waiting;
  Must(cluster.Api().List({kube::kReplicaGroups, ns}, [&](JsonView group) {
    if (!group["status"])
      waiting.emplace_back(group["metadata"]["namespace"].String(), group["metadata"]["name"].String());
  }));
  for (const auto& group : waiting) {
    const auto written = [&] {
      return static_cast<bool>(Must(cluster.Api().Get({kube::kReplicaGroups, group.first, group.second}))["status"]);
    };
    Await("the status of " + group.second, written, 5min);
  }
}

}  // namespace ballast::lab
