#include "tests/cluster/etcd/guard_pods.h"

#include <fmt/core.h>

#include "tests/lab/await.h"

namespace ballast::lab {
namespace {

void ReplaceAll(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

Command GuardPods::CommandOf(const SimulatedPod& pod, JsonView spec) {
  if (kubeconfig_.empty()) {
    const JsonDocument token = Must(cluster_.Api().Post(
        {{"v1", "serviceaccounts", "ServiceAccount"}, pod.ns, spec["serviceAccountName"].String(), "token"}, "{}"));
    kubeconfig_ = cluster_.WriteKubeconfig("guard-kubeconfig", kApiPort, token["status"]["token"].String());
  }
  const std::map<std::string_view, std::string> fields{
      {"metadata.name", pod.name}, {"spec.nodeName", pod.node}, {"status.hostIP", pod.ip}};
  const JsonView container = spec["containers"].At(0);
  Command command{{BinaryPath(container["command"].At(0).Text()), "--kubeconfig=" + kubeconfig_, "--interval=200ms"}};
  for (std::string argument : container["args"].Strings()) {
    for (const JsonView variable : container["env"].Items()) {
      ReplaceAll(argument, fmt::format("$({})", variable["name"].Text()),
                 fields.at(variable["valueFrom"]["fieldRef"]["fieldPath"].Text()));
    }
    for (const JsonView mount : container["volumeMounts"].Items()) {
      const JsonView volume = spec["volumes"].Find("name", mount["name"].Text());
      const std::string source = volume["hostPath"]["path"].String("/" + volume["secret"]["secretName"].String());
      ReplaceAll(argument, "=" + mount["mountPath"].String(), "=" + host_.Path() + source);
    }
    ReplaceAll(argument, "//localhost:", "//" + pod.ip + ":");
    ReplaceAll(argument, "listen=:", "listen=" + pod.ip + ":");
    command.arguments.push_back(argument);
  }
  return command;
}

void GuardPods::Start(const SimulatedPod& pod) {
  const auto json = cluster_.Api().Get({kube::kPods, pod.ns, pod.name});
  if (!json) return;
  const JsonView container = (*json)["spec"]["containers"].At(0);
  const JsonView probe = container["readinessProbe"]["httpGet"];
  if (!probe) return;
  const auto port = container["ports"].Find("name", probe["port"].Text())["containerPort"].Int();
  const std::scoped_lock lock(mutex_);
  running_.emplace(pod.name, Running{pod.node,
                                     fmt::format("http://{}:{}{}", pod.ip, port.value(), probe["path"].Text()),
                                     {CommandOf(pod, (*json)["spec"]), cluster_.Files().Path(pod.name + ".log")}});
}

bool GuardPods::Ready(const SimulatedPod& pod) {
  std::unique_lock lock(mutex_);
  const auto found = running_.find(pod.name);
  if (found == running_.end()) return pod.container != "guard";
  if (found->second.frozen) return true;
  const std::string url = found->second.url;
  lock.unlock();
  const auto response = Fetch(url);
  lock.lock();
  const auto still = running_.find(pod.name);
  return (response && response->status == 200) || (still != running_.end() && still->second.frozen);
}

void GuardPods::Stop(const SimulatedPod& pod) {
  std::unique_lock lock(mutex_);
  auto entry = running_.extract(pod.name);
  lock.unlock();
  if (entry) entry.mapped().process.Stop();
}

void GuardPods::Freeze(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, guard] : running_) {
    if (guard.node != node) continue;
    guard.frozen = true;
    guard.process.Stop(SIGKILL);
  }
}

void GuardPods::Restart(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, guard] : running_) {
    if (guard.node != node) continue;
    guard.frozen = false;
    guard.process.Start();
  }
}

std::string GuardPods::Logs() {
  const std::scoped_lock lock(mutex_);
  std::string logs;
  for (const auto& [name, guard] : running_) logs += fmt::format("--- {}\n{}\n", guard.node, guard.process.LogTail(10));
  return logs;
}

}  // namespace ballast::lab
