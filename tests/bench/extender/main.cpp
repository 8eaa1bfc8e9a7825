#include <cstdio>

#include "common/base/flags.h"
#include "common/base/system/program.h"
#include "common/base/text.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/lab/service.h"

namespace ballast::lab {
namespace {

// The rows of one benchmark share its cluster.
struct Benchmark {
  void (*run)(const Plan&);
  std::vector<std::string> rows;
};

Result<int> Bench(int argc, char** argv) {
  const std::vector<Benchmark> benchmarks{{BenchApprovals, {"calls", "burst", "slow-eviction"}},
                                          {BenchEvictions, {"evictions"}},
                                          {BenchDeletes, {"deletes", "rollout"}},
                                          {BenchInterfaces, {"interfaces"}},
                                          {BenchTenants, {"rest", "neighbours"}},
                                          {BenchSlowPlacing, {"slow-placing"}},
                                          {BenchFleet, {"status", "doctor", "drain-check", "mass-eviction"}},
                                          {BenchScheduling, {"placing", "placing-all-scored", "no-group", "settled"}},
                                          {BenchMemory, {"memory"}},
                                          {BenchScale, {"scale"}}};
  std::vector<std::string> rows;
  for (const Benchmark& benchmark : benchmarks) rows.insert(rows.end(), benchmark.rows.begin(), benchmark.rows.end());

  Plan plan{.percent = static_cast<int>(Setting("BALLAST_BENCH_PERCENT", 100))};
  Flags flags("bench-extender", "Measures ballast-extender and its baselines in turn.");
  flags.Add("--only", plan.only, "Any of " + Join(rows));
  flags.Add("--rounds", plan.rounds, "How often each side is measured");
  flags.Add("--percent", plan.percent, "Of the full sizes, for trying. Default: $BALLAST_BENCH_PERCENT");
  flags.Add("--groups", plan.groups, "Groups of three to schedule");
  flags.Add("--nodes", plan.nodes, "Nodes to schedule them onto");
  flags.Add("--group-size", plan.group_size, "Members in each group of slow-placing");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  for (const std::string& row : plan.only) {
    if (std::ranges::count(rows, row) == 0) return Error{"--only takes any of " + Join(rows)};
  }
  if (std::min({plan.rounds, plan.percent, plan.groups, plan.nodes, plan.group_size}) < 1)
    return Error{"rounds and sizes must be 1 or more"};

  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  for (const Benchmark& benchmark : benchmarks) {
    if (std::ranges::any_of(benchmark.rows, [&](const std::string& row) { return plan.Wants(row); }))
      benchmark.run(plan);
  }
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("bench-extender", argc, argv, ballast::lab::Bench); }
