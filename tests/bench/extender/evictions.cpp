// The time of an eviction, against a PodDisruptionBudget's.

#include <fmt/core.h>

#include <thread>

#include "common/base/clock.h"
#include "common/kube/object.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/stage.h"
#include "tests/bench/samples.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"

namespace ballast::lab {
namespace {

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

using Shape = HealthyGroup::Shape;
constexpr std::array kShapes{std::pair(Shape::kBudget, "budget"), std::pair(Shape::kWritten, "written"),
                             std::pair(Shape::kAutomatic, "automatic"), std::pair(Shape::kJoined, "joined")};

// Groups of three in each shape, `together` of them in a namespace.
void CompareEvictions(Stage& stage, int timed, int together) {
  const int count = (timed + together - 1) / together * together;
  std::vector<HealthyGroup> groups;
  for (int i = 0; i < count; ++i) {
    for (const auto& [shape, name] : kShapes)
      groups.push_back({fmt::format("{}-{}-{}", name, together, i / together), fmt::format("g{}", i), 3, shape});
  }
  stage.AddGroups(groups);
  Extender extender(stage.cluster);
  extender.AwaitReady();
  stage.AwaitRest(extender);

  std::array<Samples, kShapes.size()> approvals;
  std::array<Samples, kShapes.size()> refusals;
  for (std::size_t i = 0; i < timed * kShapes.size(); ++i) {
    // Lets the controllers' reaction to the last eviction pass. It varies, because a list may wait for the API
    // server's watch cache, which checks every 100 ms, and a fixed pause would favour one side.
    std::this_thread::sleep_for(Between(50ms, 150ms));
    approvals.at(i % kShapes.size()).Add(TimeEviction(stage.cluster, groups[i].ns, groups[i].Pod(0), true));
  }
  stage.AwaitRest(extender);
  for (std::size_t i = 0; i < timed * kShapes.size(); ++i)
    refusals.at(i % kShapes.size()).Add(TimeEviction(stage.cluster, groups[i].ns, groups[i].Pod(1), false));
  for (const auto& [answer, times] : {std::pair("approval", approvals), {"refusal", refusals}}) {
    fmt::print("evictions, {} in a namespace: {} by a budget: {} ms\n", together, answer, times[0].Summary());
    for (std::size_t i = 1; i < kShapes.size(); ++i) {
      fmt::print("  {}: {} ms; ratio {:.2f}\n", kShapes.at(i).second, times.at(i).Summary(),
                 times.at(i).Median() / times[0].Median());
    }
  }
}

}  // namespace

void BenchEvictions(const Plan& plan) {
  Stage stage(plan.Scaled(30));
  for (const int together : {1, 25, plan.Scaled(plan.groups)})
    CompareEvictions(stage, plan.Scaled(10 * plan.rounds), together);
}

}  // namespace ballast::lab
