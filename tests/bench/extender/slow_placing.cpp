// Members with claims, placed through two replicas whose API calls are slow.

#include <fmt/core.h>

#include <map>
#include <mutex>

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
#include "tests/lab/relay.h"

namespace ballast::lab {
namespace {

constexpr Duration kPlacingPatience = 45s;

// When each pod of a namespace was first seen on a node.
class BindingTimes {
 public:
  BindingTimes(const kube::Client& api, const std::string& ns)
      : bound_(api, {{kube::kPods, ns, "", "spec.nodeName!="}}, kube::ParsePod) {
    bound_.OnChange([this](const auto& /*before*/, const auto& after) {
      const std::scoped_lock lock(mutex_);
      if (after) times_.try_emplace(after->name, MonoNow());
    });
    bound_.Start();
  }

  // Of the pods whose names begin so, in order.
  std::vector<MonoTime> Of(std::string_view prefix) const {
    const std::scoped_lock lock(mutex_);
    std::vector<MonoTime> times;
    for (const auto& [name, time] : times_) {
      if (name.starts_with(prefix)) times.push_back(time);
    }
    std::ranges::sort(times);
    return times;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, MonoTime> times_;
  kube::Cache<kube::Pod> bound_;
};

// Stores the groups and their claims, and returns their pods, which are still to be stored.
Seed PrepareMembers(const std::string& ns, int groups, int size) {
  Seed before;
  Seed pods;
  for (int group = 0; group < groups; ++group) {
    const std::string app = fmt::format("member-{}", group);
    before.Add(kube::kReplicaGroups, ns, GroupYaml(app, fmt::format("className: spread, replicas: {}", size)));
    for (int member = 0; member < size; ++member) {
      const std::string pod = fmt::format("{}-{}", app, member);
      const std::string spec =
          fmt::format("{}, volumes: [{}, {}]", kOurScheduler, AddBoundClaim(before, ns, "data", pod),
                      AddBoundClaim(before, ns, "log", pod));
      pods.Add(kube::kPods, ns, PodYaml(pod, {.app = app, .spec = spec}), {{"status", {{"phase", "Pending"}}}});
    }
  }
  before.Store();
  return pods;
}

void PrintWhyPending(const Cluster& cluster, const std::string& ns) {
  std::vector<std::string> reasons;
  Must(cluster.Api().List({kube::kPods, ns, "", "spec.nodeName="}, [&](JsonView pod) {
    const JsonView scheduled = pod["status"]["conditions"].Find("type", "PodScheduled");
    reasons.push_back(pod["metadata"]["name"].String() + ": " + scheduled["message"].String("not tried"));
  }));
  if (!reasons.empty()) fmt::print("{} pods are still pending, such as {}\n", reasons.size(), reasons.back());
}

struct PlacingSide {
  Duration delay;
  Samples placed;
  Samples seconds;
  Samples queued_wait;  // of a pod of no group, behind the members in the scheduler's queue
  Samples urgent_wait;  // of one ahead of them, which only the extender can hold up
};

void PlaceThroughReplicas(Stage& stage, const std::string& ns, int groups, int size, PlacingSide& side) {
  const Cluster& cluster = stage.cluster;
  AddNamespace(cluster, ns);
  Seed members = PrepareMembers(ns, groups, size);
  Relay network({kApiPort});
  const std::string kubeconfig = cluster.WriteKubeconfig("slow", network.Port());
  Extender first(cluster, {.replica = 0, .kubeconfig = kubeconfig});
  Extender second(cluster, {.replica = 1, .kubeconfig = kubeconfig});
  first.AwaitReady();
  second.AwaitReady();
  const Service scheduler = StartScheduler(cluster);
  stage.AwaitStatus(ns);

  const BindingTimes bindings(cluster.Api(), ns);
  const auto add_bystander = [&](const std::string& name, std::string_view spec) {
    const MonoTime created = MonoNow();
    cluster.Apply(PodYaml(name, {.app = "other", .spec = fmt::format("{}, {}", kOurScheduler, spec)}), ns);
    return created;
  };
  add_bystander("first", "");
  Await("the scheduler to work", [&] { return !bindings.Of("first").empty(); });

  network.Delay(side.delay);
  const MonoTime start = MonoNow();
  members.Store(1);
  const auto await_bound = [&](std::string_view prefix, int count, Duration patience) {
    const auto over = [&] { return std::ssize(bindings.Of(prefix)) >= count || MonoNow() > start + patience; };
    Await("bindings", over, 2 * kPlacingPatience);
  };
  await_bound("member", 1, 2s);
  const MonoTime queued = add_bystander("queued", "");
  const MonoTime urgent = add_bystander("urgent", "priorityClassName: urgent");
  await_bound("member", groups * size, kPlacingPatience);
  await_bound("queued", 1, kPlacingPatience);
  await_bound("urgent", 1, kPlacingPatience);
  PrintWhyPending(cluster, ns);

  const auto took = [&](std::string_view prefix, int count, MonoTime from) {
    const std::vector<MonoTime> times = bindings.Of(prefix);
    return std::ssize(times) < count ? INFINITY : Seconds(times.back() - from);
  };
  side.placed.Add(static_cast<double>(bindings.Of("member").size()));
  side.seconds.Add(took("member", groups * size, start));
  side.queued_wait.Add(took("queued", 1, queued));
  side.urgent_wait.Add(took("urgent", 1, urgent));
}

}  // namespace

void BenchSlowPlacing(const Plan& plan) {
  Stage stage(60);
  // The scheduler asks the first replica and the API server the second, which is the harder case. Through a Service,
  // a run's time would depend on where their few connections happen to land.
  RegisterWebhooks(stage.cluster, kWebhookPort + 1);
  stage.cluster.Apply(
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 2000000, "
      "preemptionPolicy: Never}");

  const int groups = std::max(1, plan.Scaled(500) / plan.group_size);
  std::array<PlacingSide, 2> sides{{{50ms}, {0ms}}};
  int run = 0;
  for (int round = 0; round < plan.rounds; ++round) {
    for (PlacingSide& side : sides) {
      const std::string ns = fmt::format("run-{}", ++run);
      PlaceThroughReplicas(stage, ns, groups, plan.group_size, side);
      EraseWorkloads(ns);
    }
  }
  fmt::print("slow-placing: {} members in groups of {}, two claims each, two replicas; inf is more than {}\n",
             groups * plan.group_size, plan.group_size, FormatDuration(kPlacingPatience));
  for (const PlacingSide& side : sides) {
    fmt::print("  at {} ms: at least {:.0f} placed, in {} s\n", side.delay.count(), side.placed.Quantile(0),
               side.seconds.Summary());
    fmt::print("    a pod of no group waited {} s behind them, and with a higher priority {} s\n",
               side.queued_wait.Summary(), side.urgent_wait.Summary());
  }
  if (std::isfinite(sides[1].seconds.Median()))
    fmt::print("  ratio {:.2f}\n", sides[0].seconds.Median() / sides[1].seconds.Median());
}

}  // namespace ballast::lab
