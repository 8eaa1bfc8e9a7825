#include "tests/lab/rolling_upgrade.h"

#include <fmt/core.h>

#include <filesystem>

#include "common/base/clock.h"
#include "common/base/system/files.h"
#include "common/base/text.h"
#include "tests/lab/await.h"
#include "tests/lab/manifests.h"

namespace ballast::lab {
namespace {

class SlowStart final : public Workload {
 public:
  void Start(const SimulatedPod& pod) override {
    const std::scoped_lock lock(mutex_);
    ready_at_[pod.uid] = MonoNow() + 1s;
  }
  bool Ready(const SimulatedPod& pod) override {
    const std::scoped_lock lock(mutex_);
    return MonoNow() >= ready_at_[pod.uid];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, MonoTime> ready_at_;
};

bool Serves(const kube::PodPtr& pod) { return pod && pod->ready && !pod->deleting; }

}  // namespace

std::vector<std::string> ShellBlocksOf(const std::string& page) {
  constexpr std::string_view kOpening = "```sh\n";
  const std::string text = Must(ReadFile(SourcePath(page)));
  std::vector<std::string> blocks;
  for (std::size_t at = text.find(kOpening); at != std::string::npos; at = text.find(kOpening, at)) {
    at += kOpening.size();
    blocks.push_back(text.substr(at, text.find("```", at) - at));
  }
  return blocks;
}

CommandOutput RunScript(const Cluster& cluster, const std::string& script, Duration timeout) {
  const std::string folder = cluster.Files().Path();
  return Must(RunCommand({{"sh", "-ec", "cd \"$HOME\"\n" + script},
                          {"HOME=" + folder, "KUBECONFIG=" + cluster.Kubeconfig(),
                           fmt::format("PATH={}:{}:{}", BinaryPath(""), folder, Environment("PATH").value())}},
                         timeout));
}

QuorumWatch::QuorumWatch(const kube::Client& api, const std::string& ns, std::map<std::string, int> sizes)
    : sizes_(std::move(sizes)), pods_(api, {{kube::kPods, ns}}, kube::ParsePod) {
  pods_.OnChange([this](const kube::PodPtr& before, const kube::PodPtr& after) {
    const std::scoped_lock lock(mutex_);
    const std::string app((after ? after : before)->labels.Get("app"));
    const int change = static_cast<int>(Serves(after)) - static_cast<int>(Serves(before));
    ready_[app] += change;
    if (change >= 0) return;
    ++departures_;
    if (ready_[app] <= sizes_.at(app) / 2) lost_.insert(app);
  });
  pods_.Start();
  Await("the watch to see every member Ready", [this] {
    const std::scoped_lock lock(mutex_);
    return ready_ == sizes_;
  });
}

std::set<std::string> QuorumWatch::Lost() const {
  const std::scoped_lock lock(mutex_);
  return lost_;
}

int QuorumWatch::Departures() const {
  const std::scoped_lock lock(mutex_);
  return departures_;
}

RollingUpgrade::RollingUpgrade(const Cluster& cluster, SimulatedKubelet& kubelet, std::string ns)
    : cluster_(cluster), ns_(std::move(ns)), local_(cluster, "local", kHostLabel) {
  for (int i = 0; i < kNodes; ++i) {
    const std::string zone(1, static_cast<char>('a' + i % 3));
    cluster.AddNode({.name = fmt::format("{}{:02}", zone, i / 3), .zone = zone});
  }
  cluster.Apply(ClassYaml("zones", fmt::format("quorum: {{topologyKeys: [{}, {}]}}", kHostLabel, kZoneLabel)));
  cluster.Apply(ClassYaml("hosts"));
  kubelet.SetWorkload(ns_, std::make_shared<SlowStart>());
  const std::vector<SetSpec> shapes{{3, "zones"}, {3, "zones", "local"}, {5, "zones"}, {3, "hosts"}};
  int members = 0;
  for (int i = 0; i < kGroups; ++i) {
    const std::string name = fmt::format("db{:02}", i);
    const SetSpec& shape = shapes[i % shapes.size()];
    cluster.Apply(StatefulSetYaml(name, shape), ns_);
    members += sizes_[name] = shape.replicas;
  }
  Await(
      "every member to be Ready",
      [&] {
        int ready = 0;
        Must(cluster.Api().List({kube::kPods, ns_},
                                [&](JsonView pod) { ready += kube::ConditionIsTrue(pod, "Ready") ? 1 : 0; }));
        return ready == members;
      },
      5min);
  cluster.Kubectl({"delete", "validatingwebhookconfiguration", "ballast"});
}

RollingUpgrade::Outcome RollingUpgrade::Run(const std::string& script, Duration timeout) const {
  const std::string log = cluster_.Files().Write("upgraded", "");
  const std::string stand_in = cluster_.Files().Write("upgrade-nodes", fmt::format(R"sh(#!/bin/sh -e
occupied=$(kubectl -n {} get pods -o 'jsonpath={{.items[*].spec.nodeName}}')
for node; do
  case " $occupied " in *" $node "*) echo "$node was not drained" >&2; exit 1 ;; esac
done
echo "$@" >>upgraded
)sh",
                                                                                   ns_));
  std::filesystem::permissions(stand_in, std::filesystem::perms::owner_all);

  const QuorumWatch watch(cluster_.Api(), ns_, sizes_);
  const MonoTime start = MonoNow();
  Outcome outcome{RunScript(cluster_, script, timeout)};
  outcome.time = std::chrono::ceil<Duration>(MonoNow() - start);
  for (const std::string& round : Split(Must(ReadFile(log)), '\n')) {
    ++outcome.rounds;
    for (const std::string& node : Split(round, ' ')) outcome.upgraded.insert(node);
  }
  outcome.lost_quorum = watch.Lost();
  outcome.departures = watch.Departures();
  return outcome;
}

}  // namespace ballast::lab
