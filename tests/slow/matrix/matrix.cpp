#include "tests/slow/matrix/matrix.h"

#include <unistd.h>

#include <iostream>

#include "common/base/system/files.h"

namespace ballast::lab {
namespace {

// A fault that the application may well ride out is watched for this much less.
constexpr Duration kMargin = 7s;

}  // namespace

void MatrixTest::SetUp() {
  ApplicationTest::SetUp();
  if (!Try(Hosts::AsClient({"true"}))) GTEST_SKIP() << "each member needs a group id of its own, so run this as root";
}

void MatrixTest::TearDown() {
  if (HasFailure() && hosts) std::cout << hosts->Logs();
  if (hosts) Hosts::MendNetwork();
  for (int member = 0; hosts && member < size; ++member) hosts->Signal(member, SIGKILL);
  ApplicationTest::TearDown();
}

std::optional<std::string> MatrixTest::Client(std::vector<std::string> arguments, Duration timeout) {
  return Try(Hosts::AsClient(std::move(arguments)), timeout);
}

Service MatrixTest::Background(std::vector<std::string> arguments) {
  return {{Hosts::AsClient(std::move(arguments))}, TheCluster().Files().Write("background.log", "")};
}

void MatrixTest::Launch(const std::string& profile, const std::string& image, Hosts::Recipe recipe, int members) {
  profile_ = profile;
  size = members;
  // With a node to spare, a member that was stopped would be back at once.
  if (members == 4) AddNodes({"d1"});
  if (members == 6) AddNodes({"a2", "b2", "c2"});
  if (members == 2) Patch(kube::kNodes, "c1", "spec: {unschedulable: true}");
  hosts = std::make_shared<Hosts>(std::move(recipe));
  Kubelet().SetWorkload(ns, hosts);
  Apply(StatefulSetYaml("db",
                        {.replicas = members, .scheduling_class = "db", .pod = {.labels = labels, .image = image}}));
  AwaitGroup("db");
}

void MatrixTest::AwaitWrite() {
  int turn = 0;
  Await("the application to take a write", [&] { return TakesAWrite(turn++ % size); }, 90s);
}

// The stored status may be older than the last change, so each member must also be released now.
void MatrixTest::AwaitRecovery() {
  AwaitWhole(profile_);
  Await(
      "every member to be free to go",
      [&] {
        for (int member = 0; member < size; ++member) {
          if (NodeOf(Pod(member)).empty() || !WouldEvict(member)) return false;
        }
        return true;
      },
      3min);
}

std::optional<MatrixTest::Fault> MatrixTest::FarBehind() {
  return Fault{[this](int member) {
                 for (int peer = 0; peer < size; ++peer) {
                   if (peer != member) hosts->Cut(member, peer, 1500);
                 }
                 for (int write = 0; write < 3; ++write) TakesAWrite(leader);
               },
               [](int) { Hosts::MendNetwork(); }};
}

std::vector<MatrixTest::Row> MatrixTest::Rows() {
  const auto revive = [this](int member) { hosts->Revive(member); };
  const auto reconnect = [](int) { Hosts::MendNetwork(); };
  const auto isolate = [this](int member) {
    for (int peer = 0; peer < size; ++peer) {
      if (peer != member) hosts->Cut(member, peer);
    }
  };
  const bool led = !Group().status.primary.empty();
  const auto cut_from_leader = [this](int member) { hosts->Cut(member, leader); };
  const auto cut_from_next = [this](int member) { hosts->Cut(member, (member + 1) % size); };
  const auto come_back_empty = [this](int member) {
    hosts->Kill(member);
    hosts->EraseDisk(member);
    PrepareForEmpty(member);
    hosts->Revive(member);
  };
  return {{"killed", Fault{[this](int member) { hosts->Kill(member); }, revive}},
          {"frozen", Fault{[this](int member) { hosts->Signal(member, SIGSTOP); },
                           [this](int member) { hosts->Signal(member, SIGCONT); }}},
          {"far behind", FarBehind()},
          {"cut off from all its peers", size > 2 ? std::optional(Fault{isolate, reconnect}) : std::nullopt},
          {"cut off from the leader",
           led || shows_peer_links ? std::optional(Fault{cut_from_leader, reconnect}) : std::nullopt, false},
          {"cut off from one peer",
           size > 2 && shows_peer_links ? std::optional(Fault{cut_from_next, reconnect}) : std::nullopt, false},
          {"unreachable for Ballast", Fault{[this](int member) { hosts->HideFromBallast(member); }, reconnect}},
          {"barred from promotion", Barred(), false, true},
          {"back with an empty disk", Fault{come_back_empty, [](int) {}}, false}};
}

// Until Ballast first keeps a sound member: when the request began that it refused. None if it never does.
std::optional<Duration> MatrixTest::Watch(int victim, Duration patience) const {
  const MonoTime began = MonoNow();
  for (MonoTime asked = began; asked < began + patience; SleepFor(200ms, {}), asked = MonoNow()) {
    const Status verdict = WouldEvict(leader);
    if (verdict) continue;
    // A peer that has lost the victim may be the first to complain. The fault is then still unseen.
    const auto says = [&](const std::string& words) {
      return verdict.error().message.find(words) != std::string::npos;
    };
    if (says(" is not healthy") && !says(Pod(victim))) continue;
    EXPECT_THAT(verdict, IsRefusedWith("Reason: ")) << "with a fault on " << Pod(victim);
    std::cout << "  " << verdict.error().message.substr(0, 330) << '\n';
    return std::chrono::floor<Duration>(asked - began);
  }
  return std::nullopt;
}

// The leader if it may go, and the victim only if nobody else may. Its node stays cordoned, and is returned.
std::optional<std::string> MatrixTest::StopWhoeverMayGo(int victim) {
  std::vector<int> order{leader};
  for (int step = 1; step <= size; ++step) {
    if (const int member = (victim + step) % size; member != leader) order.push_back(member);
  }
  for (const int member : order) {
    if (!WouldEvict(member)) continue;
    std::string node = NodeOf(Pod(member));
    const std::string uid = Get(kube::kPods, Pod(member))["metadata"]["uid"].String();
    Patch(kube::kNodes, node, "spec: {unschedulable: true}");
    if (Evict(Pod(member))) {
      Await(Pod(member) + " to stop", [&] { return Get(kube::kPods, Pod(member))["metadata"]["uid"].Text() != uid; });
      std::cout << "  stopped "
                << (member == victim   ? "the victim"
                    : member == leader ? "the leader"
                                       : "a peer")
                << '\n';
      return node;
    }
    Patch(kube::kNodes, node, "spec: {unschedulable: false}");
  }
  return std::nullopt;
}

void MatrixTest::RunRow(const Row& row) {
  SCOPED_TRACE(row.name);
  leader = Group().status.primary.empty() ? 0 : Primary();
  const int victim = Victim();
  std::cout << fmt::format("{}: {} is {}\n", profile_, Pod(victim), row.name) << std::flush;
  row.fault->cause(victim);
  const std::optional<Duration> unseen = Watch(victim, row.must_be_seen ? seen_within : seen_within - kMargin);
  std::cout << (unseen ? fmt::format("  unseen for {:.1f} s\n", Seconds(*unseen)) : "  the leader may still go\n");
  EXPECT_TRUE(unseen || !row.must_be_seen);

  const std::optional<std::string> node = StopWhoeverMayGo(victim);
  const auto uncordon = [&] {
    if (node) Patch(kube::kNodes, *node, "spec: {unschedulable: false}");
  };
  if (node) {
    EXPECT_NO_THROW(AwaitWrite());
  }
  if (row.mends_member) uncordon();
  row.fault->mend(victim);
  uncordon();

  // Nothing waits for the recovery but the drain itself.
  const std::string drained = AwaitNode(Pod(leader));
  Service drain = StartDrain(drained, "db");
  ASSERT_EQ(drain.Wait(4min), 0) << drain.LogTail(3);
  AwaitWrite();
  Patch(kube::kNodes, drained, "spec: {unschedulable: false}");
  AwaitRecovery();
  std::cout << "  the drain finished\n" << std::flush;
}

void MatrixTest::RunMatrix() {
  AwaitWrite();
  AwaitRecovery();
  for (const Row& row : Rows()) {
    if (row.fault && row.name.find(Environment("BALLAST_FAULT").value_or("")) != std::string::npos) {
      ASSERT_NO_FATAL_FAILURE(RunRow(row));
    }
  }
}

}  // namespace ballast::lab
