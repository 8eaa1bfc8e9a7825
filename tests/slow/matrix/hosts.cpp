#include "tests/slow/matrix/hosts.h"

#include <fmt/core.h>

#include <csignal>

#include "common/base/system/files.h"
#include "common/base/text.h"
#include "tests/lab/await.h"

namespace ballast::lab {
namespace {

// Each is also the mark of that group's connections. Ballast's have none.
constexpr int kClientGroup = 4999;
constexpr int kFirstGroup = 5000;
constexpr int kMostHosts = 6;

int MemberOf(const SimulatedPod& pod) { return pod.name.back() - '0'; }

std::vector<std::string> InGroup(int group, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"setpriv", fmt::format("--regid={}", group), "--clear-groups"});
  return arguments;
}

// The lab has a PID namespace of its own, so these are all the test's. Those that have ended do not count.
std::vector<pid_t> ProcessesOf(int member) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto id = ParseInt(entry.path().filename().string());
    const auto status = id ? ReadFile(entry.path() / "status") : Error{};
    const auto has = [&](const std::string& line) { return status->find(line) != std::string::npos; };
    if (status && has(fmt::format("\nGid:\t{}\t", kFirstGroup + member)) && !(has("State:\tZ") && has("Threads:\t1\n")))
      found.push_back(static_cast<pid_t>(*id));
  }
  return found;
}

void EndAll(int member) {
  Await("a member's processes to end", [&] {
    const std::vector<pid_t> left = ProcessesOf(member);
    for (const pid_t id : left) kill(id, SIGKILL);
    return left.empty();
  });
}

}  // namespace

Hosts::Hosts(Recipe recipe) : recipe_(std::move(recipe)) {
  Run({"iptables", "-t", "mangle", "-F"});
  for (int group = kClientGroup; group < kFirstGroup + kMostHosts; ++group) {
    Run(Split(fmt::format("iptables -t mangle -A OUTPUT -m owner --gid-owner {0} -m conntrack --ctdir ORIGINAL "
                          "-j CONNMARK --set-mark {0}",
                          group),
              ' '));
  }
  for (int member = 0; member < kMostHosts; ++member) Run({"ip", "address", "replace", PeerIp(member), "dev", "lo"});
  MendNetwork();
}

Hosts::~Hosts() {
  for (const auto& [member, host] : hosts_) Signal(member, SIGKILL);
}

void Hosts::Launch(int member, Host& host) {
  std::filesystem::permissions(host.volume.Path(), std::filesystem::perms::all);
  const bool founder = member == 0 && !std::exchange(founded_, true);
  for (const std::string& script : recipe_(member, host.volume)) {
    host.programs.emplace_back(
        Command{InGroup(kFirstGroup + member, {"sh", "-ec", "cd \"$HOME\"\n" + script}),
                {"HOME=" + host.volume.Path(), "IP=" + host.ip, founder ? "FOUNDER=yes" : "FOUNDER="}},
        host.volume.Path(fmt::format("{}.log", host.programs.size())));
  }
}

void Hosts::Start(const SimulatedPod& pod) {
  const std::scoped_lock lock(mutex_);
  Host& host = hosts_[MemberOf(pod)];
  host.ip = pod.ip;
  host.has_pod = true;
  Launch(MemberOf(pod), host);
}

void Hosts::Stop(const SimulatedPod& pod) {
  std::unique_lock lock(mutex_);
  hosts_[MemberOf(pod)].has_pod = false;
  std::vector<Service> programs = std::exchange(hosts_[MemberOf(pod)].programs, {});
  lock.unlock();
  for (Service& program : programs) program.Signal(SIGTERM);
  const MonoTime grace = MonoNow() + 15s;
  for (Service& program : programs) program.Wait(std::max(0ms, std::chrono::ceil<Duration>(grace - MonoNow())));
  EndAll(MemberOf(pod));
}

void Hosts::Signal(int member, int signal) const {
  for (const pid_t id : ProcessesOf(member)) kill(id, signal);
}

void Hosts::Kill(int member) {
  const std::scoped_lock lock(mutex_);
  EndAll(member);
  hosts_.at(member).programs.clear();
}

void Hosts::EraseDisk(int member) {
  const std::scoped_lock lock(mutex_);
  std::filesystem::remove_all(hosts_.at(member).volume.Path("data"));
}

void Hosts::Revive(int member) {
  const std::scoped_lock lock(mutex_);
  if (Host& host = hosts_.at(member); host.has_pod && host.programs.empty()) Launch(member, host);
}

void Hosts::Drop(int from_mark, int to, int from_size) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& ip : {hosts_.at(to).ip, PeerIp(to)})
    Run(Split(
        fmt::format(
            "iptables -A INPUT -m connmark --mark {} -m conntrack --ctorigdst {} -m length --length {}:65535 -j DROP",
            from_mark, ip, from_size),
        ' '));
}

void Hosts::Cut(int one, int other, int from_size) {
  Drop(kFirstGroup + one, other, from_size);
  Drop(kFirstGroup + other, one, from_size);
}

void Hosts::HideFromBallast(int member) { Drop(0, member, 0); }

void Hosts::MendNetwork() { Run({"iptables", "-F", "INPUT"}); }

std::vector<std::string> Hosts::AsClient(std::vector<std::string> arguments) {
  return InGroup(kClientGroup, std::move(arguments));
}

std::string Hosts::Logs() {
  const std::scoped_lock lock(mutex_);
  std::string logs;
  for (const auto& [member, host] : hosts_) {
    for (const Service& program : host.programs) logs += fmt::format("member {}:\n{}\n", member, program.LogTail(12));
  }
  return logs;
}

}  // namespace ballast::lab
