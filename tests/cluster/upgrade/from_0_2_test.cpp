#include "common/api/replica_group.h"
#include "tests/cluster/upgrade/upgrade_test.h"

// What release 0.2.0 left:
//
//   ring           the StatefulSets ring-a and ring-b, joined by an annotation, with a hold for the eviction of
//   ring-b-0 docs-mongodb   a replica set and its arbiter, joined by their labels rolling        a rollout that has
//   replaced rolling-2, and waits for the new rolling-1 crowded        two of three in one zone, within a repair's
//   observation window of 6h pg             CloudNativePG, asked to switch over from pg-2 to pg-1 zk             its
//   members have answered as zookeeper ledger         its members have answered as the ApplicationProfile of that name
namespace ballast::lab {
namespace {

class From02Test : public UpgradeTest {
 protected:
  From02Test() : UpgradeTest("5e06ceb") {}

  // The stored conditions may say the same, so only one for a later generation is this extender's word.
  std::string NewReason(const std::string& name, const std::string& type) const {
    Patch(kube::kReplicaGroups, name, "spec: {quorum: {maxUnavailable: 1}}");
    std::string reason;
    Await("a new look at " + name, [&] {
      const JsonDocument group = Group(name);
      const JsonView condition = group["status"]["conditions"].Find("type", type);
      reason = condition["reason"].Text();
      return condition["observedGeneration"].Int() == group["metadata"]["generation"].Int();
    });
    return reason;
  }

  void ExpectStatusKept(const std::string& name, const std::string& part) const {
    const JsonDocument now = Group(name);
    ASSERT_TRUE(before.at(name)["status"][part].IsObject());
    for (const auto& [field, value] : before.at(name)["status"][part].Fields())
      EXPECT_EQ(now["status"][part][field].Dump(), value.Dump()) << name << ": " << part << "." << field;
  }

  void ExpectRefused(const std::string& pod, const std::string& reason) const {
    EXPECT_THAT(Evict(pod), IsRefusedWith(""));
    EXPECT_THAT(Split(Must(Fetch(extender->MetricsUrl())).body, '\n'),
                testing::Contains(testing::AllOf(testing::StartsWith("ballast_refusals_total"),
                                                 testing::HasSubstr("reason=\"" + reason + "\""))));
  }

  // As the operator would.
  void FinishSwitchover() const {
    Patch(kCnpgClusters, "pg", "status: {currentPrimary: pg-1, phase: Cluster in healthy state}", "status");
  }

  std::string Uid(const std::string& pod) const { return Get(kube::kPods, pod)["metadata"]["uid"].String(); }
};

TEST_F(From02Test, EveryGroupKeepsItsNameItsSpecAndItsStatefulSets) {
  for (const auto& [name, stored] : before) {
    if (name != "pg") AwaitReview(name, api::ParseReplicaGroup(stored.Root()).StatefulSets());
    ExpectKept(name);
    EXPECT_EQ(api::ParseReplicaGroup(Group(name).Root()).StatefulSets(),
              api::ParseReplicaGroup(stored.Root()).StatefulSets());
  }
  EXPECT_THAT(Split(Kubectl({"get", "replicagroups", "-o", "name"}), '\n'), testing::SizeIs(before.size()));
}

TEST_F(From02Test, AHoldInAJoinedGroupStillRefusesAPeerOfAnotherSetAndLetsItsOwnPodGo) {
  AwaitReview("ring", {"ring-a", "ring-b"});
  EXPECT_EQ(Group("ring")["status"]["holds"].Dump(), before.at("ring")["status"]["holds"].Dump());
  EXPECT_THAT(Evict("ring-a-0"), IsRefusedWith("ring-b-0"));
  EXPECT_THAT(Evict("ring-b-0"), IsAllowed());
  AwaitHealthy("ring", 3);
}

TEST_F(From02Test, ARolloutGoesOnFromTheStepThatItWasAt) {
  const std::string updated = Uid("rolling-2");
  const std::string outdated = Uid("rolling-0");
  EXPECT_EQ(NewReason("rolling", "RolledOut"), "Replacing");
  ExpectStatusKept("rolling", "operations");
  EXPECT_EQ(Uid("rolling-0"), outdated);

  SetReady("rolling-1", "true");
  Await("the next step", [&] { return Uid("rolling-0") != outdated; });
  const JsonDocument group = Group("rolling");
  EXPECT_THAT(group["status"]["operations"]["last"]["members"].Strings(), testing::ElementsAre("rolling-1"));
  EXPECT_EQ(group["status"]["operations"]["last"]["result"].Text(), "Succeeded");
  EXPECT_EQ(Uid("rolling-2"), updated);
}

TEST_F(From02Test, ARepairsWindowStillCountsAndTheRepairFollowsIt) {
  EXPECT_EQ(NewReason("crowded", "MembersPlaced"), "ObservationWindow");
  ExpectStatusKept("crowded", "operations");
  // The switchover and the rollout have a turn each, and a namespace never gets the cluster's last.
  FinishSwitchover();
  StartExtender({.flags = {"--max-concurrent-switchovers=4"}});
  Patch(kube::kSchedulingClasses, "mended", "spec: {repair: {minObservationWindow: 0s}}");
  Await("a member in each zone", [&] { return Zones("crowded").size() == 3; });
}

TEST_F(From02Test, ASwitchoverUnderWayIsSeenToItsEnd) {
  EXPECT_EQ(NewReason("pg", "PrimaryPlaced"), "SwitchingOver");
  ExpectStatusKept("pg", "switchover");
  EXPECT_THAT(Evict("pg-3"), IsRefusedWith(""));

  FinishSwitchover();
  Await("its end", [&] { return Group("pg")["status"]["switchover"]["lastAttempt"]["result"].Text() == "Succeeded"; });
  EXPECT_FALSE(Group("pg")["status"]["switchover"]["intent"]);
}

// All their pods are Ready, so readiness would let one go.
TEST_F(From02Test, MembersThatHaveAnsweredMayNotGoWhileTheyAreSilent) {
  for (const std::string name : {"zk", "ledger"}) {
    EXPECT_EQ(before.at(name)["status"]["conditions"].Find("type", "ProfileConfirmed")["message"].Text(),
              "its members have answered as " + before.at(name)["spec"]["profile"].String());
    ExpectRefused(name + "-1", "StateUnknown");
    EXPECT_EQ(NewReason(name, "ProfileConfirmed"), "Answered");
  }
  // This one has only what its predecessor stored anew.
  StartExtender();
  for (const std::string name : {"zk", "ledger"}) ExpectRefused(name + "-1", "StateUnknown");
}

TEST_F(From02Test, AnApplicationProfileStillReadsItsMembers) {
  const auto follower = [](const http::Request&) { return http::JsonResponse(R"({"role":"follower"})"); };
  const auto joining = [](const http::Request&) { return http::JsonResponse(R"({"role":"joining"})"); };
  const auto serve = [this](const std::string& pod, const auto& reply) {
    return Must(http::Server::Start({{Kubelet().PodIp(ns, pod), 7000}, {{"/status", {"GET", reply}}}}));
  };
  const std::array members{serve("ledger-0", follower), serve("ledger-1", follower), serve("ledger-2", joining)};
  AwaitHealthy("ledger", 2);
  EXPECT_THAT(Evict("ledger-0"), IsRefusedWith("ledger-2"));
  EXPECT_THAT(Evict("ledger-2"), IsAllowed());
}

}  // namespace
}  // namespace ballast::lab
