// What probed groups cost at rest, and whether one namespace's troubles slow another.
#include <fmt/core.h>

#include <csignal>
#include <list>
#include <thread>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/seed.h"
#include "tests/bench/extender/stage.h"
#include "tests/bench/samples.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/await.h"
#include "tests/lab/manifests.h"

namespace ballast::lab {
namespace {

constexpr const char* kRedis = "profile: valkey, probe: {secretName: login}";

// A real primary with two replicas, at the addresses of subnet 0. All the groups that are asked share them.
std::list<Service> StartRedis(const Folder& folder) {
  std::list<Service> servers;
  for (int member = 1; member <= 3; ++member) {
    const std::string address = fmt::format("127.1.0.{}", member);
    Command command{{"redis-server", "--bind", address, "--bind-source-addr", address, "--requirepass", "bench",
                     "--masterauth", "bench", "--dir", folder.Path(""), "--dbfilename", address + ".rdb",
                     "--repl-diskless-sync-delay", "0"}};
    if (member > 1) command.arguments.insert(command.arguments.end(), {"--replicaof", "127.1.0.1", "6379"});
    servers.emplace_back(std::move(command), folder.Path(address + ".log"));
  }
  return servers;
}

void AddProbedGroups(const Stage& stage, const std::string& ns, int count, const std::string& spec, int subnet = 0) {
  std::vector<HealthyGroup> groups(count);
  for (int i = 0; i < count; ++i)
    groups[i] = {.ns = ns, .name = fmt::format("db{}", i), .spec = spec, .subnet = subnet};
  stage.AddGroups(groups);
  stage.cluster.Apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: bench}}", ns);
}

bool IsSound(const Stage& stage, const std::string& ns, const std::string& name) {
  const auto group = stage.cluster.Api().Get({kube::kReplicaGroups, ns, name});
  return group && (*group)["status"]["disruptionsAllowed"].Int() == 1;
}

void MeasureRest(const Stage& stage, const Plan& plan) {
  const int groups = plan.Scaled(300);
  AddProbedGroups(stage, "resting", groups, kRedis);
  ApiProxy proxy(stage.cluster);
  Extender extender(stage.cluster, {.kubeconfig = proxy.Kubeconfig()});
  extender.AwaitReady();
  for (int i = 0; i < groups; ++i)
    Await("sound groups", [&] { return IsSound(stage, "resting", fmt::format("db{}", i)); }, 5min);
  Await("the extender to fall quiet", [&] { return proxy.QuietFor(3s); }, 5min);
  proxy.ForgetCalls();
  const Duration window = plan.rounds * 20s;
  const double before = extender.CpuSeconds();
  std::this_thread::sleep_for(window);
  std::vector<ApiCall> calls = proxy.Calls();
  std::erase_if(calls, [](const ApiCall& call) { return call.path.find("/leases") != std::string::npos; });
  fmt::print(
      "rest: {} Redis groups for {}: {:.1f}% of a core, {:.0f} MiB, and {} calls beside watches and the lease{}\n",
      groups, FormatDuration(window), 100 * (extender.CpuSeconds() - before) / Seconds(window),
      InMib(extender.Memory("VmRSS")), calls.size(), calls.empty() ? "" : ", such as " + calls[0].path);
}

// What the owners of sound namespaces wait for.
struct Waits {
  Samples approval;   // in ms, for a group that is asked
  Samples new_group;  // in ms, from a StatefulSet to its group's status
};

Waits MeasureWaits(const Stage& stage, const Plan& plan, const std::string& prefix) {
  Waits waits;
  for (int i = 0; i < 5 * plan.rounds; ++i) {
    const std::string name = fmt::format("{}-{}", prefix, i);
    const MonoTime made = MonoNow();
    stage.cluster.Apply(StatefulSetYaml(name, {3, "spread"}), "growing");
    Await(
        "a status",
        [&] {
          const auto group = stage.cluster.Api().Get({kube::kReplicaGroups, "growing", name});
          return group && (*group)["status"];
        },
        5min);
    waits.new_group.Add(Seconds(MonoNow() - made) * 1000);
    const MonoTime asked = MonoNow();
    Must(Evict(stage.cluster, "sound", "db0-1", true));
    waits.approval.Add(Seconds(MonoNow() - asked) * 1000);
  }
  return waits;
}

void CompareNeighbours(Stage& stage, const Plan& plan) {
  AddProbedGroups(stage, "sound", 1, kRedis);
  AddNamespace(stage.cluster, "growing");
  Extender extender(stage.cluster);
  extender.AwaitReady();
  Await("a sound group", [&] { return IsSound(stage, "sound", "db0"); });
  stage.AwaitRest(extender);
  const Waits alone = MeasureWaits(stage, plan, "alone");
  fmt::print("neighbours: alone, an approval takes {} ms, and a new group {} ms\n", alone.approval.Summary(),
             alone.new_group.Summary());
  const auto compare = [&](const std::string& prefix, const std::string& trouble) {
    const Waits waits = MeasureWaits(stage, plan, prefix);
    fmt::print("  beside {}: {} ms and {} ms; ratios {:.2f} and {:.2f}; {:.0f} MiB\n", trouble,
               waits.approval.Summary(), waits.new_group.Summary(), waits.approval.Median() / alone.approval.Median(),
               waits.new_group.Median() / alone.new_group.Median(), InMib(extender.Memory("VmRSS")));
  };

  // A frozen server's port takes connections, and never answers.
  const Service frozen({{"redis-server", "--bind", "127.1.1.1", "127.1.1.2", "127.1.1.3", "--tcp-backlog", "4096"}},
                       stage.folder.Path("frozen.log"));
  Await("the server", [&] { return frozen.Log().find("Ready to accept") != std::string::npos; });
  frozen.Signal(SIGSTOP);
  const int many = plan.Scaled(300);
  AddProbedGroups(stage, "hung", many, kRedis, 1);
  stage.AwaitStatus("hung");
  stage.AwaitRest(extender);
  compare("hung", fmt::format("{} groups that hang", many));
  EraseWorkloads("hung");

  AddNamespace(stage.cluster, "huge");
  Seed seed;
  for (int i = 0; i < many; ++i) {
    seed.Add(kube::kStatefulSets, "huge",
             StatefulSetYaml(fmt::format("part-{}", i), {256, "spread", "", {}, "ballast.dev/group: whole"}));
  }
  seed.Store(1);
  compare("new", fmt::format("a join of {} sets of 256, as it is made", many));
  stage.AwaitRest(extender);
  compare("old", "that join, afterwards");
}

}  // namespace

void BenchTenants(const Plan& plan) {
  Stage stage(30);
  const std::list<Service> redis = StartRedis(stage.folder);
  if (plan.Wants("rest")) MeasureRest(stage, plan);
  EraseWorkloads("resting");
  if (plan.Wants("neighbours")) CompareNeighbours(stage, plan);
}

}  // namespace ballast::lab
