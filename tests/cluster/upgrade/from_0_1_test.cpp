#include "tests/cluster/upgrade/upgrade_test.h"

// What release 0.1.0 left:
//
//   written                    a group of three that a user wrote
//   strict                     an automatic group of five, edited to minHealthy: 4
//   frozen                     an automatic group of three, edited to quorum.maxUnavailable: 0
//   held                       an automatic group of three, with a hold for the eviction of held-0
//   edited-mongodb, -arbiter   one replica set that the release took for two groups; the arbiter's is edited as frozen
//   held-mongodb, -arbiter     another such, unedited, with a hold for the arbiter
//   pg                         CloudNativePG, switched over to pg-1 and failed over to pg-2, within a cooldown of 6h
namespace ballast::lab {
namespace {

class From01Test : public UpgradeTest {
 protected:
  From01Test() : UpgradeTest("b906c93") {}
};

TEST_F(From01Test, AWrittenGroupIsStillGuardedAndPlacedByItsClassAndGetsItsStatus) {
  const char zone = NodeOf("written-0").at(0);
  TakeDown("written-0");
  EXPECT_THAT(Evict("written-1"), IsRefusedWith("would lose quorum"));
  AwaitHealthy("written", 2);
  EXPECT_EQ(Group("written")["status"]["disruptionsAllowed"].Int(), 0);
  Await("the replacement's node", [&] {
    return Get(kube::kPods, "written-0")["metadata"]["deletionTimestamp"].Text().empty() &&
           !NodeOf("written-0").empty();
  });
  EXPECT_EQ(NodeOf("written-0").at(0), zone);

  SetReady("written-0", "true");
  AwaitHealthy("written", 3);
  Await("the next eviction", [&] { return static_cast<bool>(Evict("written-1")); });
  ExpectKept("written");
}

TEST_F(From01Test, EditsOfAutomaticGroupsAreKeptAndObeyed) {
  for (const char* name : {"strict", "frozen"}) {
    AwaitReview(name);
    ExpectKept(name);
  }
  EXPECT_THAT(Evict("frozen-0"), IsRefusedWith("maxUnavailable"));
  TakeDown("strict-0");
  EXPECT_THAT(Evict("strict-1"), IsRefusedWith("needs 4"));
}

TEST_F(From01Test, AnEditedGroupIsNotMergedAway) {
  AwaitReview("edited-mongodb-arbiter");
  ExpectKept("edited-mongodb-arbiter");
  EXPECT_THAT(Evict("edited-mongodb-arbiter-0"), IsRefusedWith("maxUnavailable"));
}

TEST_F(From01Test, AHoldStillRefusesAPeerAndLetsItsOwnPodGo) {
  AwaitReview("held");
  EXPECT_EQ(Group("held")["status"]["holds"].Dump(), before.at("held")["status"]["holds"].Dump());
  EXPECT_THAT(Evict("held-1"), IsRefusedWith("held-0"));
  EXPECT_THAT(Evict("held-0"), IsAllowed());
  AwaitHealthy("held", 3);
}

TEST_F(From01Test, AHoldOutlivesTheMergingOfItsGroup) {
  const auto merged = [this] {
    bool found = false;
    Must(Api().List({kube::kReplicaGroups, ns}, [&](JsonView group) {
      const JsonView members = group["status"]["members"];
      found = found || (members.Find("name", "held-mongodb-0") && members.Find("name", "held-mongodb-arbiter-0"));
    }));
    return found;
  };
  Await("one group for the replica set", merged, 20s);  // well within the hold's life
  EXPECT_THAT(Evict("held-mongodb-0"), IsRefusedWith("held-mongodb-arbiter-0"));
  EXPECT_THAT(Evict("held-mongodb-arbiter-0"), IsAllowed());
}

TEST_F(From01Test, ACooldownStillCountsAndASwitchoverFollowsIt) {
  // The stored condition says Cooldown too, so only one for a later generation is this extender's word.
  Patch(kube::kReplicaGroups, "pg", "spec: {quorum: {maxUnavailable: 1}}");
  Await("a new look at the primary", [&] {
    const JsonDocument group = Group("pg");
    const JsonView placed = group["status"]["conditions"].Find("type", "PrimaryPlaced");
    return placed["observedGeneration"].Int() == group["metadata"]["generation"].Int() &&
           placed["reason"].Text() == "Cooldown";
  });
  for (const auto& [field, value] : before.at("pg")["status"]["switchover"].Fields())
    EXPECT_EQ(Group("pg")["status"]["switchover"][field].Dump(), value.Dump()) << field;
  const auto target = [this] { return Get(kCnpgClusters, "pg")["status"]["targetPrimary"].String(); };
  EXPECT_EQ(target(), "pg-2");

  Patch(kube::kSchedulingClasses, "primary-in-a", "spec: {primary: {switchoverPolicy: {cooldown: 0s}}}");
  Await("the request to the operator", [&] { return target() == "pg-1"; });
  EXPECT_THAT(Evict("pg-3"), IsRefusedWith("is moving its primary"));
}

TEST_F(From01Test, ANewWorkloadGetsAGroupAndIsGuarded) {
  StartSet("fresh", {.pod = {.image = "zookeeper"}});
  EXPECT_EQ(Group("fresh")["spec"]["profile"].Text(), "zookeeper");
  EXPECT_THAT(Zones("fresh"), testing::SizeIs(3));
  TakeDown("fresh-0");
  EXPECT_THAT(Evict("fresh-1"), IsRefusedWith("would lose quorum"));
}

}  // namespace
}  // namespace ballast::lab
