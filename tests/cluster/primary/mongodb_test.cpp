#include <fmt/core.h>

#include "tests/cluster/primary/operators_test.h"

// The percona-mongodb profile, against a stand-in for Percona's operator.
namespace ballast::lab {
namespace {

constexpr kube::Resource kMongos{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};

class MongoDbTest : public PrimaryTest {
 protected:
  void SetUp() override {
    Define(kMongos);
    PrimaryTest::SetUp();
  }

  // The replica set rs0, whose primary is on a1. `rest` adds to its spec.
  void StartOneSet(int size, const std::string& rest = {}) const {
    RegisterWebhooks(TheCluster());
    Apply(Classed(kMongos, "db",
                  fmt::format("image: mongo, unsafeFlags: {{replsetSize: true}}, replsets: [{{name: rs0, size: {}, "
                              "volumeSpec: {{}}, {}}}]",
                              size, rest)));
    for (int i = 0; i < size; ++i) Add("rs0", std::to_string(i), Node(i), "mongod", i == 0 ? "PRIMARY" : "SECONDARY");
  }

  // The primary of rs0 is on a1 and that of rs1 on b1. In zone c, rs1 has only members that cannot be elected.
  void StartTwoSets() {
    Apply(Classed(kMongos, "db",
                  "image: mongo, replsets: [{name: rs1, size: 3, volumeSpec: {}, arbiter: {enabled: true, size: 1}, "
                  "hidden: {enabled: true, size: 1, volumeSpec: {}}, nonvoting: {enabled: true, size: 1, volumeSpec: "
                  "{}}}, {name: rs0, size: 3, volumeSpec: {}, replsetOverrides: {db-rs0-2: {host: far.example}}}]"));
    for (int i = 0; i < 3; ++i) {
      Add("rs0", std::to_string(i), Node(i), "mongod", i == 0 ? "PRIMARY" : "SECONDARY");
      Add("rs1", std::to_string(i), "b1", "mongod", i == 0 ? "PRIMARY" : "SECONDARY");
    }
    Add("rs1", "arbiter-0", "c1", "arbiter");
    Add("rs1", "hidden-0", "c1", "hidden", "SECONDARY");
    Add("rs1", "nv-0", "c1", "nonVoting", "SECONDARY");
    Operate(kMongos, [this](JsonView server) {
      if (server["spec"]["replsets"].At(1)["replsetOverrides"]["db-rs0-2"]["priority"].Int() <= 2) return;
      if (server["status"]["replsets"]["rs0"]["members"]["db-rs0-2"]["stateStr"].Text() == "PRIMARY") return;
      ++promotions;
      SetStates("rs0", "db-rs0-0: {stateStr: SECONDARY}, db-rs0-2: {stateStr: PRIMARY}");
    });
  }

  void Add(const std::string& set, const std::string& suffix, const std::string& node, const std::string& component,
           const std::string& state = {}) const {
    const std::string pod = fmt::format("db-{}-{}", set, suffix);
    AddPod(pod, node,
           fmt::format("app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: db, "
                       "app.kubernetes.io/replset: {}, app.kubernetes.io/component: {}",
                       set, component));
    // The operator lists the members that have a tag with their pod's name, and an arbiter has no tags.
    if (component != "arbiter") SetStates(set, fmt::format("{}: {{stateStr: {}}}", pod, state));
  }

  void SetStates(const std::string& set, const std::string& members) const {
    Patch(kMongos, "db",
          fmt::format("status: {{state: ready, ready: 9, size: 9, replsets: {{{}: {{status: ready, ready: 3, size: 3, "
                      "members: {{{}}}}}}}}}",
                      set, members),
          "status");
  }

  void AwaitAsItWas() const {
    Await("the override to go", [&] {
      const JsonDocument server = Get(kMongos, "db");
      return server["spec"]["replsets"].At(1)["replsetOverrides"].Dump() == R"({"db-rs0-2":{"host":"far.example"}})" &&
             !server["metadata"]["annotations"]["priority.ballast.dev/rs0"];
    });
  }
};

TEST_F(MongoDbTest, EachReplicaSetIsAGroupAndOurPriorityGoesOnceItHasServed) {
  StartTwoSets();
  WantPrimaryIn("c", kAtOnce);
  AwaitReason("Placed", "db-rs0-2 is on c1", "db-rs0");
  AwaitAsItWas();
  EXPECT_EQ(promotions, 1);
  AwaitReason("NoCandidate", "no member that could take over", "db-rs1");
  AwaitHealthy("db-rs1", 5);
  EXPECT_EQ(Group("db-rs1").status.min_healthy, 3);
  EXPECT_EQ(Group("db-rs1").status.members.size(), 6);
}

TEST_F(MongoDbTest, AnElectionThatNeverComesIsCalledOffAndAUsersPreferenceIsLeftAlone) {
  StartTwoSets();
  hung = true;
  WantPrimaryIn("c", "enabled: true, minObservationWindow: 0s, timeout: 1s");
  AwaitReason("BackingOff", "was taken back", "db-rs0");
  AwaitAsItWas();
  Must(Api().Patch(Named(kMongos, "db"),
                   R"([{"op":"add","path":"/spec/replsets/1/replsetOverrides/db-rs0-0","value":{"priority":3}}])",
                   kube::PatchType::kJson));
  AwaitReason("Unsupported", "its own preference", "db-rs0");
}

TEST_F(MongoDbTest, TwoMembersAndAnArbiterDrainOneAtATime) {
  WantPrimaryIn("a", "");
  StartOneSet(2, "arbiter: {enabled: true, size: 1}");
  Add("rs0", "arbiter-0", "c1", "arbiter");
  AwaitHealthy("db-rs0", 3);
  SetReady("db-rs0-arbiter-0", "false");
  EXPECT_THAT(Evict("db-rs0-1"), IsRefusedWith("db-rs0-arbiter-0 is not Ready"));
  SetReady("db-rs0-arbiter-0", "true");
  Await("the eviction", [&] { return static_cast<bool>(Evict("db-rs0-1")); });
  EXPECT_THAT(Evict("db-rs0-arbiter-0"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(MongoDbTest, WhileTheOperatorListsNoMembersOneOfFiveGoesAndThePrimaryStays) {
  WantPrimaryIn("b", "");
  StartOneSet(5);
  AwaitReason("ReportOnly", "", "db-rs0");
  // As while a mongos is not Ready, and in a restore.
  Patch(kMongos, "db", "status: {state: initializing, replsets: {rs0: {members: null}}}", "status");
  AwaitReason("NoPrimary", "lists no members", "db-rs0");
  WantPrimaryIn("b", std::string(kAtOnce) + ", beforeDrain: true");
  AwaitAnotherLook("db-rs0");
  EXPECT_THAT(Evict("db-rs0-0"), IsAllowed());
  EXPECT_THAT(Evict("db-rs0-1"), IsRefusedFor("MaxUnavailableReached"));
  EXPECT_FALSE(Get(kMongos, "db")["spec"]["replsets"].At(0)["replsetOverrides"]);
}

}  // namespace
}  // namespace ballast::lab
