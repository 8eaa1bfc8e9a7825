#include "tests/cluster/applications/application_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <mutex>

#include "common/base/json.h"
#include "common/base/system/files.h"
#include "common/base/text.h"

namespace ballast::lab {
namespace {

// Three JVMs start slowly on two cores.
constexpr Duration kSlowStart = 5min;

}  // namespace

void ApplicationTest::SetUp() {
  PrimaryTest::SetUp();
  scheduler = StartScheduler(TheCluster());
  RegisterWebhooks(TheCluster());
  Apply(ClassYaml("db"));
}

void ApplicationTest::TearDown() {
  if (HasFailure() && servers) std::cout << servers->Logs();
  PrimaryTest::TearDown();
  servers.reset();
}

std::string ApplicationTest::ForEach(const std::string& pattern, const std::string& separator) const {
  std::vector<std::string> all(size);
  for (int member = 0; member < size; ++member) all[member] = fmt::format(fmt::runtime(pattern), Ip(member), member);
  return Join(all, separator);
}

std::string Installed(const std::string& package, const std::string& program) {
  const auto folder = Environment("BALLAST_SERVERS");
  if (!folder) throw std::runtime_error("BALLAST_SERVERS is not set; run these tests with: tests/run slow");
  return fmt::format("{}/{}/bin/{}", *folder, package, program);
}

std::optional<std::string> ApplicationTest::Try(std::vector<std::string> arguments, Duration timeout) {
  const auto ran = RunCommand({std::move(arguments)}, timeout);
  return ran && ran->exit_code == 0 ? std::optional(std::string(Trim(ran->output))) : std::nullopt;
}

std::optional<std::string> ApplicationTest::Curl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"curl", "-fsSL", "--max-time", "20", "--cacert", TheCluster().Ca().File(), "-H",
                                       "Content-Type: application/json"});
  return Try(std::move(arguments));
}

CertificateFiles ApplicationTest::Certificate() const {
  return TheCluster().Ca().Issue(ns, "/O=lab", ForEach("IP:{0}"));
}

void ApplicationTest::Start(const std::string& image, Servers::Recipe recipe, int members) {
  size = members;
  if (members > 3) AddNodes({"a2", "b2", "c2"});
  servers = std::make_shared<Servers>(std::move(recipe));
  Kubelet().SetWorkload(ns, servers);
  StartSet("db", {.replicas = members, .scheduling_class = "db", .pod = {.labels = labels, .image = image}});
}

void ApplicationTest::GiveSecret(const std::string& data, bool with_ca) const {
  Apply(fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{{}{}}}}}", data,
                    with_ca ? ", ca.crt: " + Dump(TheCluster().Ca().Pem()) : ""));
  Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "login");
}

void ApplicationTest::AwaitWhole(const std::string& profile) const {
  const auto whole = [&] {
    const api::ReplicaGroup group = Group();
    const api::Condition* confirmed = group.FindCondition("ProfileConfirmed");
    return group.spec.profile == profile && group.status.observed_generation == group.generation &&
           confirmed != nullptr && confirmed->status == true && group.status.healthy_voters == size &&
           group.status.disruptions_allowed > 0 && extender->Allows(ns, Pod(0), true);
  };
  Await("the group to be whole as " + profile, whole, kSlowStart);
}

int ApplicationTest::Primary() const {
  std::string name;
  Await("a primary", [&] { return !(name = Group().status.primary).empty(); });
  return name.back() - '0';
}

void ApplicationTest::AwaitRefused(int member, const std::string& words) const {
  Await(fmt::format("{} to be refused with \"{}\"", Pod(member), words),
        [&] { return IsRefusedWith(words).Matches(Evict(Pod(member), R"({"dryRun":["All"]})")); });
}

ApplicationTest::Fault ApplicationTest::Killed(std::size_t program) {
  return {[=, this](int member) { servers->Signal(member, SIGKILL, program); },
          [=, this](int member) { servers->Restart(member, program); }};
}

ApplicationTest::Fault ApplicationTest::Frozen() {
  return {[this](int member) { servers->Signal(member, SIGSTOP); },
          [this](int member) { servers->Signal(member, SIGCONT); }};
}

void ApplicationTest::ExpectPeersToStay(const std::string& profile, int victim, const Fault& fault) {
  fault.cause(victim);
  for (int peer = 0; peer < size; ++peer) {
    if (peer == victim) continue;
    const Status evicted = Evict(Pod(peer));
    ASSERT_THAT(evicted, IsRefusedWith(Pod(peer) + " cannot go now: "));
    std::cout << evicted.error().message.substr(0, 420) << '\n';
  }
  EXPECT_TRUE(kube::ConditionIsTrue(Get(kube::kPods, Pod(victim)).Root(), "Ready"));

  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "generic");
  Await("the generic profile to release a peer", [&] { return extender->Allows(ns, Pod((victim + 1) % size), true); });
  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", profile);
  Await("the profile to be back", [&] { return Group().spec.profile == profile; });
}

void ApplicationTest::Drain(int member, int witness) {
  const std::string node = NodeOf(Pod(member));
  Service drain = StartDrain(node, "db");
  ASSERT_EQ(drain.Wait(kSlowStart), 0) << drain.Log();
  Await("a write while " + Pod(member) + " is away", [&] { return TakesAWrite(witness); }, 2min);
  EXPECT_EQ(NodeOf(Pod(member)), "");
  Kubectl({"uncordon", node});
}

void ApplicationTest::SurvivesFaultsAndADrain(const std::string& profile) {
  AwaitWhole(profile);
  const int first = Group().status.primary.empty() ? 0 : Primary();
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay(profile, (first + 1) % 3, Frozen()));
  Frozen().mend((first + 1) % 3);
  AwaitWhole(profile);

  const int victim = (first + 2) % 3;
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay(profile, victim, Killed()));
  Killed().mend(victim);
  Drain(first, victim);
}

void ApplicationTest::FailsBackWithoutLoss(int to, const std::function<bool(int)>& write,
                                           const std::function<std::set<int>()>& read) {
  std::mutex mutex;
  std::map<int, MonoTime> acknowledged;
  std::jthread writer([&](const std::stop_token& stop) {
    for (int row = 0; SleepFor(10ms, stop); ++row) {
      if (!write(row)) continue;
      const std::scoped_lock lock(mutex);
      acknowledged[row] = MonoNow();
    }
  });
  const auto await_writes = [&] {
    const auto count = [&] {
      const std::scoped_lock lock(mutex);
      return acknowledged.size();
    };
    Await("more writes", [&, before = count()] { return count() > before + 20; });
  };
  await_writes();
  Apply(ClassYaml(
      "db", fmt::format("primary: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, "
                        "preference: {{matchExpressions: [{{key: {}, operator: In, values: [{}]}}]}}}}]}}, "
                        "switchoverPolicy: {{{}}}}}",
                        kHostLabel, NodeOf(Pod(to)), kAtOnce)));
  Await("the switchover", [&] {
    const auto attempt = Group().switchover.last_attempt;
    return attempt && attempt->to == Pod(to);
  });
  ASSERT_EQ(Group().switchover.last_attempt->result, api::SwitchoverResult::kSucceeded);
  await_writes();
  writer = {};

  const std::set<int> stored = read();
  Duration pause{};
  MonoTime last = acknowledged.begin()->second;
  for (const auto& [row, time] : acknowledged) {
    EXPECT_TRUE(stored.contains(row)) << "row " << row << " was acknowledged and is lost";
    pause = std::max(pause, std::chrono::ceil<Duration>(time - std::exchange(last, time)));
  }
  std::cout << acknowledged.size() << " acknowledged writes; the longest pause was " << FormatDuration(pause) << '\n';
}

}  // namespace ballast::lab
