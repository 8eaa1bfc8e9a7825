#include <fmt/core.h>

#include <future>
#include <iostream>
#include <random>

#include "tests/lab/relay.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {
namespace {

// Two replicas behind one address, as behind a Service.
class EvictionRaceTest : public BallastTest {
 protected:
  void SetUp() override {
    BallastTest::SetUp();
    scheduler.reset();
    second.emplace(TheCluster(), ExtenderOptions{.replica = 1}).AwaitReady();
    RegisterWebhooks(TheCluster(), service.Port());
    AddNodes({"a1"});
  }

  static std::string Member(const std::string& group, int index) { return fmt::format("{}-{}", group, index); }

  // Brings back the members that are gone, and waits until both replicas would release a healthy one.
  void Restore(const std::string& group, int size, int unready = 0) {
    for (int i = 0; i < size; ++i) {
      const std::string name = Member(group, i);
      Await(name + " to finish going", [&] { return !Get(kube::kPods, name)["metadata"]["deletionTimestamp"]; });
      if (!Get(kube::kPods, name).Root()) Apply(PodYaml(name, {.app = group, .spec = "nodeName: a1"}));
    }
    for (int i = 0; i < size; ++i) SetReady(Member(group, i), i < size - unready ? "true" : "false");
    for (const Extender* replica : {&*extender, &*second}) {
      Await("a replica to see the group restored", [&] { return replica->Allows(ns, Member(group, 0), true); });
    }
  }

  // Evicts the first `count` members at once, and returns how many of them are gone or going.
  int Volley(const std::string& group, int count, const std::function<void()>& meanwhile = [] {}) {
    std::vector<std::future<Status>> evictions(count);
    for (int i = 0; i < count; ++i)
      evictions[i] = std::async(std::launch::async, [&, i] { return Evict(Member(group, i)); });
    meanwhile();
    evictions.clear();
    int gone = 0;
    for (int i = 0; i < count; ++i) {
      const JsonDocument pod = Get(kube::kPods, Member(group, i));
      if (!pod.Root() || pod["metadata"]["deletionTimestamp"]) ++gone;
    }
    return gone;
  }

  std::optional<Extender> second;
  Relay service{{kWebhookPort, kWebhookPort + 1}};
};

// A StatefulSet whose pods stay Terminating until a round is over.
class EveryWayOutRaceTest : public EvictionRaceTest {
 protected:
  static constexpr int kSize = 5;

  Status Scale(int replicas) const {
    return Api().Patch(Named(kube::kStatefulSets, "db", "scale"),
                       fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
  }
  bool Going(int index) const {
    const JsonDocument pod = Get(kube::kPods, Member("db", index));
    return !pod.Root() || pod["metadata"]["deletionTimestamp"];
  }
  void AwaitWhole() const {
    AwaitHealthy("db", kSize);
    for (const Extender* replica : {&*extender, &*second})
      Await("a replica to see the group whole", [&] { return replica->Allows(ns, "db-0", true); });
  }
  // Lets the pods that are going go, and waits for their successors.
  void Replace(const std::vector<int>& going) const {
    Must(Scale(kSize));
    for (const int index : going) {
      const std::string uid = Get(kube::kPods, Member("db", index))["metadata"]["uid"].String();
      Annotate(kube::kPods, Member("db", index), kLingerAnnotation, "");
      Await("a successor", [&] {
        const JsonDocument pod = Get(kube::kPods, Member("db", index));
        return pod["metadata"]["uid"].Text() != uid && kube::ConditionIsTrue(pod.Root(), "Ready");
      });
    }
    AwaitWhole();
  }
};

// No replica is killed here, because deletes are by design not checked while Ballast is down.
TEST_F(EveryWayOutRaceTest, EvictionsDeletesAndAScaleDownAtOnceLeaveTheQuorum) {
  const std::int64_t rounds = Setting("BALLAST_ROUNDS", 40);
  std::mt19937 random(Setting("BALLAST_SEED", 1));
  Apply(ClassYaml("guarded", "quorum: {deletes: Refuse}"));
  Apply(StatefulSetYaml("db",
                        {.replicas = kSize,
                         .scheduling_class = "guarded",
                         .pod = {.annotations = std::string(kLingerAnnotation) + ": 'true'", .spec = "nodeName: a1"}}));
  AwaitWhole();
  std::map<std::string, std::map<bool, int>> answers;  // by kind, and by whether it was allowed
  for (int round = 0; round < rounds; ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    const int replicas = kSize - static_cast<int>(random() % 3);
    std::vector<std::pair<std::string, std::function<Status()>>> requests;
    if (replicas < kSize) requests.emplace_back("scale-down", [&] { return Scale(replicas); });
    for (int i = 0; i < kSize; ++i) {
      const std::string pod = Member("db", i);
      if (random() % 2 == 0) {
        requests.emplace_back("eviction", [this, pod] { return Evict(pod); });
      } else {
        requests.emplace_back("delete", [this, pod] { return Api().Delete(Named(kube::kPods, pod)); });
      }
    }
    std::ranges::shuffle(requests, random);
    std::vector<std::future<Status>> pending;
    pending.reserve(requests.size());
    for (const auto& [kind, request] : requests) pending.push_back(std::async(std::launch::async, request));
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const Status answer = pending[i].get();
      ASSERT_THAT(answer, testing::AnyOf(IsAllowed(), IsRefusedWith("ballast.dev")));
      ++answers[requests[i].first][static_cast<bool>(answer)];
    }

    const auto kept = Get(kube::kStatefulSets, "db")["spec"]["replicas"].Int();
    std::vector<int> going;
    for (int i = 0; i < kSize; ++i) {
      if (i >= kept) Await("the controller's delete", [&] { return Going(i); });
      if (Going(i)) going.push_back(i);
    }
    ASSERT_THAT(going, testing::SizeIs(testing::AllOf(testing::Ge(1), testing::Le(kSize / 2))));
    Replace(going);
  }
  for (const char* kind : {"eviction", "delete", "scale-down"}) {
    std::cout << fmt::format("{}: {} allowed, {} refused\n", kind, answers[kind][true], answers[kind][false]);
    EXPECT_GT(std::min(answers[kind][true], answers[kind][false]), 0) << kind;
  }
}

TEST_F(EvictionRaceTest, AnApprovalBindsTheOtherReplicaThroughAPodUpdateAndARestart) {
  Apply(GroupYaml("db", "replicas: 3"));
  Restore("db", 3);
  ASSERT_TRUE(extender->Allows(ns, "db-0"));
  EXPECT_FALSE(second->Allows(ns, "db-1"));

  Annotate(kube::kPods, "db-0", "example.com/unrelated", "1");
  for (Extender* replica : {&*extender, &*second}) {
    replica->Stop(SIGKILL);
    replica->Start();
    replica->AwaitReady();
  }
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("db-0 was just cleared for eviction"));
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("QuorumWouldBeLost"));
  Restore("db", 3);
  EXPECT_THAT(Evict("db-1"), IsAllowed());
}

TEST_F(EvictionRaceTest, AReviewThatEvictsNothingLeavesOnlyAHoldThatExpires) {
  Apply(GroupYaml("db", "replicas: 3"));
  Restore("db", 3);
  ASSERT_TRUE(extender->Allows(ns, "db-0"));
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("db-0 was just cleared"));
  AwaitHealthy("db", 3);
  Await("db-1 to be evicted", [&] { return static_cast<bool>(Evict("db-1")); });
  EXPECT_FALSE(Get(kube::kPods, "db-0")["metadata"]["deletionTimestamp"]);
}

// BALLAST_ROUNDS and BALLAST_SEED make it longer, or different.
TEST_F(EvictionRaceTest, SimultaneousEvictionsTakeExactlyWhatTheGroupCanSpare) {
  const std::int64_t rounds = Setting("BALLAST_ROUNDS", 40);
  std::mt19937 random(Setting("BALLAST_SEED", 1));
  Apply(GroupYaml("of3", "replicas: 3"));
  Apply(GroupYaml("of5", "replicas: 5"));
  int kills = 0;
  for (int round = 0; round < rounds; ++round) {
    const int size = random() % 2 == 0 ? 3 : 5;
    const int unready = size == 5 ? static_cast<int>(random() % 2) : 0;
    const int spare = size / 2 - unready;
    const std::string group = fmt::format("of{}", size);
    SCOPED_TRACE(fmt::format("round {}: {} with {} not Ready", round, group, unready));
    Restore(group, size, unready);

    Extender* victim = random() % 5 == 0 ? &*(random() % 2 == 0 ? extender : second) : nullptr;
    const std::chrono::microseconds midway(random() % 40'000);
    const int signal = random() % 4 == 0 ? SIGTERM : SIGKILL;
    int gone = Volley(group, size - unready, [&] {
      if (victim == nullptr) return;
      std::this_thread::sleep_for(midway);
      victim->Stop(signal);
    });
    ASSERT_LE(gone, spare);
    if (victim == nullptr) {
      ASSERT_GE(gone, 1);
    } else {
      ++kills;
    }
    // As drains do, ask again: once more if all is well, and until the lost replies have been made up for if not.
    Await("every spare member to go", [&] { return (gone = Volley(group, size - unready)) >= spare; }, 20s);
    ASSERT_EQ(gone, spare);
    if (victim != nullptr) {
      victim->Start();
      victim->AwaitReady();
      // The API server would otherwise keep to the connections that survived.
      service.Cut();
    }
  }
  std::cout << rounds << " rounds, " << kills << " with a replica killed\n";
  EXPECT_GT(kills, 0);
}

}  // namespace
}  // namespace ballast::lab
