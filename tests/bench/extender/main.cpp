#include <cstdio>

#include "common/base/flags.h"
#include "common/base/program.h"
#include "tests/bench/extender/benchmarks.h"

namespace ballast::lab {
namespace {

Result<int> Bench(int argc, char** argv) {
  std::string only;
  int rounds = 3;
  int groups = 500;
  int nodes = 1000;
  Flags flags("bench-extender", "Measures ballast-extender and its baselines in turn.");
  flags.Add("--only", only, "scheduling, evictions or scale");
  flags.Add("--rounds", rounds, "How often each side is measured");
  flags.Add("--groups", groups, "Groups of three to schedule");
  flags.Add("--nodes", nodes, "Nodes to schedule them onto");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  if (!only.empty() && only != "scheduling" && only != "evictions" && only != "scale")
    return Error{"--only takes scheduling, evictions or scale"};
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  if (only.empty() || only == "scale") BenchScale(rounds);
  if (only.empty() || only == "evictions") BenchEvictions(rounds);
  if (only.empty() || only == "scheduling") BenchScheduling(rounds, groups, nodes);
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("bench-extender", argc, argv, ballast::lab::Bench); }
