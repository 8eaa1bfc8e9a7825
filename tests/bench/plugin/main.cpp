#include <fcntl.h>
#include <sys/resource.h>

#include <cstdio>

#include "common/base/clock.h"
#include "common/base/flags.h"
#include "common/base/system/files.h"
#include "common/base/system/program.h"
#include "tests/bench/plugin/large_dump.h"
#include "tests/bench/samples.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"
#include "tests/lab/rolling_upgrade.h"

namespace ballast::lab {
namespace {

double CpuSecondsOf(const rusage& usage) {
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

void Measure(const Folder& folder, const std::string& verb, const std::string& dump, int rounds) {
  Samples wall;
  Samples cpu;
  Samples memory;
  const std::string output = folder.Path("output");
  for (int round = 0; round < rounds; ++round) {
    const Descriptor file(open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    const MonoTime start = MonoNow();
    Process plugin = Must(Process::Start({{BinaryPath("kubectl-ballast"), verb, "-f", dump, "-o", "json"}}, *file, 2));
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_CHILDREN, &before);
    double peak = 0;
    // The kernel's own peak for a child starts at its parent's size, so ask the child while it runs.
    while (!plugin.Wait(20ms)) {
      const auto status = ReadFile(fmt::format("/proc/{}/status", plugin.Id()));
      if (const std::size_t at = status ? status->find("VmHWM:") : std::string::npos; at != std::string::npos)
        peak = std::stod(status->substr(at + 6)) / 1024;
    }
    getrusage(RUSAGE_CHILDREN, &after);
    wall.Add(Seconds(MonoNow() - start));
    cpu.Add(CpuSecondsOf(after) - CpuSecondsOf(before));
    memory.Add(peak);
  }
  const JsonDocument report = Must(JsonDocument::Parse(Must(ReadFile(output))));
  fmt::print("  {}: {} s, {} s of CPU, {:.0f} MiB; {} findings, {} waves (at least {}), {} blocked\n", verb,
             wall.Summary(), cpu.Summary(), memory.Quantile(1), report["findings"].Items().size(),
             report["waves"].Items().size(), report["lowerBound"].Int().value_or(0), report["blocked"].Items().size());
}

void BenchDumps(int nodes, int rounds) {
  const Folder folder;
  for (const DumpShape shape : {DumpShape{nodes / 10, std::max(1, nodes / 50)}, {nodes, nodes / 5}, {nodes, 1}}) {
    const std::string dump = folder.Path("cluster.json");
    WriteLargeDump(dump, shape);
    fmt::print("{} nodes, {} pods and {} groups in {} namespaces: {} MiB of JSON\n", shape.nodes, shape.nodes * 30,
               shape.nodes * 2, shape.namespaces, std::filesystem::file_size(dump) >> 20);
    for (const char* verb : {"audit", "plan"}) Measure(folder, verb, dump, rounds);
  }
}

void BenchUpgrade(int rounds) {
  const Folder folder;
  const Cluster cluster(folder);
  SimulatedKubelet kubelet(cluster.Api());
  const Service scheduler = StartScheduler(cluster);
  Extender extender(cluster);
  extender.AwaitReady();
  RegisterWebhooks(cluster);
  cluster.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {ballast.dev/enabled: 'true'}}}");
  const RollingUpgrade upgrade(cluster, kubelet, "shop");
  const auto run = [&](const char* name, const std::string& loop) {
    const RollingUpgrade::Outcome outcome = upgrade.Run(loop, 1h);
    if (outcome.script.exit_code != 0) throw std::runtime_error(outcome.script.errors);
    fmt::print("{}: {} nodes in {} rounds and {:.0f} s, {} evictions, {} quorums lost\n", name, outcome.upgraded.size(),
               outcome.rounds, Seconds(outcome.time), outcome.departures, outcome.lost_quorum.size());
  };
  for (int round = 0; round < rounds; ++round) run("waves", ShellBlocksOf("docs/upgrade.md").at(0));
  run("one at a time", R"(
for node in $(kubectl get nodes -o 'jsonpath={.items[*].metadata.name}'); do
  kubectl drain $node --ignore-daemonsets --delete-emptydir-data
  upgrade-nodes $node
  kubectl uncordon $node
  kubectl ballast wait
done)");
}

Result<int> Bench(int argc, char** argv) {
  std::string only;
  std::string write_to;
  int nodes = 5000;
  int rounds = 3;
  Flags flags("bench-plugin",
              "Measures audit and plan on large dumps, and an upgrade in waves against one node at a time.");
  flags.Add("--only", only, "dumps or upgrade");
  flags.Add("--nodes", nodes, "In the largest dump");
  flags.Add("--rounds", rounds, "How often each is measured; one node at a time runs once");
  flags.Add("--write", write_to, "Only write a dump to this file");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  if (!only.empty() && only != "dumps" && only != "upgrade") return Error{"--only takes dumps or upgrade"};
  if (rounds < 1 || nodes < 150) return Error{"it needs a round, and 150 nodes"};
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  if (!write_to.empty()) {
    WriteLargeDump(write_to, {nodes, nodes / 5});
    return 0;
  }
  if (only != "upgrade") BenchDumps(nodes, rounds);
  if (only != "dumps") BenchUpgrade(rounds);
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("bench-plugin", argc, argv, ballast::lab::Bench); }
