#include <fmt/core.h>

#include "tests/cluster/etcd/drains.h"
#include "tests/support/ballast_test.h"

// A StatefulSet that only names a class, with a real etcd member behind each pod.
namespace ballast::lab {
namespace {

using testing::HasSubstr;
using Role = EtcdCluster::Role;

class EtcdProfileTest : public BallastTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();  // NOLINT(bugprone-parent-virtual-call): the control run has no Ballast
    RemoveWebhooks(TheCluster());
    Apply(ClassYaml("standard"));
  }

  // The first `founders` pods form the cluster. Until the test adds them to it, the others run nothing.
  void StartEtcd(int founders, int replicas, int nodes, EtcdCluster::Security security = {}) {
    for (int i = 0; i < nodes; ++i) TheCluster().AddNode({.name = fmt::format("n{}", i)});
    etcd = std::make_shared<EtcdCluster>(EtcdCluster::PodAddresses(Kubelet(), ns, "db", founders), security);
    Kubelet().SetWorkload(ns, etcd);
    AddSet("db", replicas);
    AwaitReadyPods(replicas);
    etcd->AwaitHealthy();
  }

  void AddSet(const std::string& name, int replicas) const {
    Apply(StatefulSetYaml(name, {replicas, "standard", "", {.image = "example.com/coreos/etcd:v3.4.23"}}));
  }

  void Join(const std::string& pod, Role role) {
    etcd->Add(pod, Kubelet().PodIp(ns, pod), role);
    etcd->StartMember(pod);
  }

  void AwaitReadyPods(int count) const {
    Await("the pods", [&] {
      const JsonDocument set = Get(kube::kStatefulSets, "db");
      return set["status"]["readyReplicas"].Int() == count && set["status"]["replicas"].Int() == count;
    });
  }

  void Scale(int replicas) const {
    Patch(kube::kStatefulSets, "db", fmt::format("spec: {{replicas: {}}}", replicas));
    AwaitReadyPods(replicas);
  }

  void AwaitVoters(int healthy, int voters) const {
    Await(fmt::format("{} healthy voters of {}", healthy, voters), [&] {
      const JsonDocument group = Get(kube::kReplicaGroups, "db");
      return group["status"]["healthyVoters"].Int() == healthy && group["status"]["voters"].Int() == voters;
    });
  }

  // Why the pod may not be evicted, by a dry run; empty if it may.
  std::string Objection(const std::string& pod) const {
    const Status evicted = Evict(pod, R"({"dryRun":["All"]})");
    if (evicted) return "";
    EXPECT_EQ(evicted.error().http_status, 429);
    return evicted.error().message;
  }

  void AwaitObjection(const std::string& pod, const std::string& words) const {
    Await(fmt::format("the eviction of {} to meet \"{}\"", pod, words), [&] {
      const std::string objection = Objection(pod);
      return words.empty() ? objection.empty() : objection.find(words) != std::string::npos;
    });
  }

  std::string AwaitGuess() const { return AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness"); }

  std::shared_ptr<EtcdCluster> etcd;
};

TEST_F(EtcdProfileTest, ThreeDrainsAtOnceFinishAndKeepQuorum) {
  StartBallast();
  StartEtcd(3, 3, 3);
  AwaitVoters(3, 3);
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["spec"]["profile"].Text(), "etcd");
  EtcdWriter writer(*etcd);
  EXPECT_EQ(DrainAllAtOnce(TheCluster(), {"n0", "n1", "n2"}, writer, {}), 0);
  EXPECT_FALSE(etcd->LostQuorum());
  AwaitVoters(3, 3);
  ExpectNoWriteLost(writer);
  Await("the leader to be the primary",
        [&] { return Get(kube::kReplicaGroups, "db")["status"]["primary"].Text("none") == etcd->Leader(); });
}

TEST_F(EtcdProfileTest, WithoutBallastTheSameDrainsLoseQuorum) {
  scheduler.emplace(StartScheduler(TheCluster(), {.name = "default-scheduler", .extender_port = 0}));
  StartEtcd(3, 3, 3);
  EtcdWriter writer(*etcd);
  EXPECT_EQ(DrainAllAtOnce(TheCluster(), {"n0", "n1", "n2"}, writer, {.write_patience = 1s}), 1);
  EXPECT_TRUE(etcd->LostQuorum());
}

TEST_F(EtcdProfileTest, VotersWaitForTheLearnersPromotionOverMutualTls) {
  StartBallast();
  StartEtcd(2, 3, 3, EtcdCluster::Security::kMutualTls);
  Join("db-2", Role::kLearner);
  EXPECT_THAT(AwaitGuess(), HasSubstr("ballast.dev/probe-secret"));
  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "etcd");
  EXPECT_THAT(Objection("db-0"), HasSubstr("ballast.dev/probe-secret"));

  Kubectl({"create", "secret", "generic", "client", "--from-file=ca.crt=" + etcd->Ca().File(),
           "--from-file=tls.crt=" + etcd->ClientCertificate().certificate,
           "--from-file=tls.key=" + etcd->ClientCertificate().key});
  Kubectl({"annotate", "statefulset", "db", "ballast.dev/probe-secret=client"});
  AwaitReadyPods(3);
  AwaitVoters(2, 2);
  EXPECT_THAT(Objection("db-0"), HasSubstr("it has 2 voters"));
  AwaitObjection("db-2", "");

  etcd->Promote("db-2");
  AwaitObjection("db-0", "");
}

TEST_F(EtcdProfileTest, APodThatOutlivesItsMemberBlocksNoDrain) {
  StartBallast();
  StartEtcd(4, 4, 4);
  etcd->Remove("db-3");
  AwaitVoters(3, 3);
  AwaitObjection("db-3", "");

  // Its pod stays Ready, so only etcd can tell that this member is gone.
  etcd->SignalMember("db-2", SIGKILL);
  AwaitVoters(2, 3);
  EXPECT_NE(Objection("db-0"), "");
  Kubectl({"drain", NodeOf("db-3")});
}

TEST_F(EtcdProfileTest, MembersThatAScaleDownLeavesOnTheListAreNamedWithTheirCure) {
  StartBallast();
  StartEtcd(5, 5, 5);
  AwaitVoters(5, 5);
  const CommandOutput scaled =
      Must(RunCommand(TheCluster().KubectlCommand({"scale", "statefulset", "db", "--replicas=3", "-n", ns}), 60s));
  ASSERT_EQ(scaled.exit_code, 0) << scaled.errors;
  EXPECT_THAT(scaled.errors, HasSubstr("etcdctl member remove"));
  AwaitVoters(3, 5);
  AwaitObjection("db-0", "etcdctl member remove");
  for (const char* pod : {"db-3", "db-4"}) etcd->Remove(pod);
  AwaitObjection("db-0", "");
}

// As Bitnami's chart does it: a member that stops removes itself from the cluster.
TEST_F(EtcdProfileTest, MembersThatLeaveTheListForGoodDoNotLowerTheBar) {
  StartBallast();
  StartEtcd(5, 5, 5);
  AwaitVoters(5, 5);
  int gone = 0;
  for (const char* pod : {"db-4", "db-3", "db-2", "db-1"}) {
    Annotate(kube::kPods, pod, kLingerAnnotation, "true");
    if (!Evict(pod)) break;
    etcd->Remove(pod);
    etcd->StopMember(pod);
    ++gone;
    AwaitVoters(5 - gone, 5 - gone);
  }
  EXPECT_EQ(gone, 2);
  EXPECT_THAT(Objection("db-0"), HasSubstr("It should have 5"));
}

TEST_F(EtcdProfileTest, AnEtcdWithoutItsGatewayIsDrainedByReadinessAndSaysHowToMendThat) {
  StartBallast();
  StartEtcd(5, 5, 5, EtcdCluster::Security::kNoGateway);
  EXPECT_THAT(AwaitGuess(), HasSubstr("enable-grpc-gateway"));
  Annotate(kube::kPods, "db-0", kLingerAnnotation, "true");
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  EXPECT_THAT(Evict("db-1"), IsRefusedFor("MaxUnavailableReached"));
}

TEST_F(EtcdProfileTest, OnceItHasAnsweredItsSilenceIsRefusedAlsoByTheNextExtender) {
  StartBallast();
  StartEtcd(3, 3, 3);
  AwaitCondition("db", "ProfileConfirmed", "True");
  extender->Stop();
  for (const char* pod : {"db-0", "db-1", "db-2"}) etcd->SignalMember(pod, SIGKILL);
  StartExtender();
  EXPECT_THAT(Objection("db-0"), HasSubstr("cannot be checked"));
}

TEST_F(EtcdProfileTest, MembersThatOnlyBallastCannotReachMayNotBeDeleted) {
  StartBallast();
  StartEtcd(3, 3, 3);
  AwaitVoters(3, 3);
  // Only the client port is barred, so the members go on talking to each other. The local table must come second.
  const auto rule = [](const std::string& words) { lab::Run({"sh", "-c", "ip rule " + words}); };
  rule("add pref 100 lookup local && ip rule del pref 0");
  for (const char* pod : {"db-1", "db-2"})
    rule(fmt::format("add pref 10 to {} ipproto tcp dport 2379 prohibit", Kubelet().PodIp(ns, pod)));
  AwaitCondition("db", "Quorate", "Unknown");
  for (const char* pod : {"db-1", "db-2"})
    EXPECT_THAT(Api().Delete(Named(kube::kPods, pod)), IsRefusedFor("NeededForRecovery"));

  rule("del pref 10 && ip rule del pref 10 && ip rule add pref 0 lookup local && ip rule del pref 100");
  AwaitVoters(3, 3);
  EXPECT_THAT(Api().Delete(Named(kube::kPods, "db-1")), IsAllowed());
}

TEST_F(EtcdProfileTest, StatefulSetsThatTheMemberListNamesBecomeOneGroup) {
  StartBallast();
  AddNodes({"a1", "b1", "c1"});
  EtcdCluster::Addresses founders;
  for (const char* set : {"db-a", "db-b", "db-c"}) founders.merge(EtcdCluster::PodAddresses(Kubelet(), ns, set, 1));
  etcd = std::make_shared<EtcdCluster>(founders);
  Kubelet().SetWorkload(ns, etcd);
  for (const char* set : {"db-a", "db-b", "db-c", "other"}) AddSet(set, 1);
  AwaitVoters(3, 3);
  Await("the single groups to go",
        [&] { return Kubectl({"get", "replicagroups", "-o", "jsonpath={.items[*].metadata.name}"}) == "db other"; });
  Annotate(kube::kPods, "db-a-0", kLingerAnnotation, "true");
  EXPECT_THAT(Evict("db-a-0"), IsAllowed());
  EXPECT_THAT(Evict("db-b-0"), IsRefusedFor("QuorumWouldBeLost"));
}

TEST_F(EtcdProfileTest, QuorumIsCountedOverTheVotersThatExist) {
  StartBallast();
  StartEtcd(3, 3, 6);

  // Five Ready pods, but still three voters.
  Scale(5);
  AwaitVoters(3, 3);
  etcd->StopMember("db-1");
  AwaitVoters(2, 3);
  AwaitObjection("db-0", "it has 3 voters");
  etcd->StartMember("db-1");
  etcd->AwaitHealthy();
  for (const char* pod : {"db-3", "db-4"}) {
    Join(pod, Role::kVoter);
    etcd->AwaitHealthy();
  }
  AwaitVoters(5, 5);

  // Three Ready pods, but still five voters. The drain waits until etcd has let go of the others.
  Scale(3);
  Drain drain(TheCluster(), NodeOf("db-0"));
  Await("a refusal", [&] { return drain.Finished() || drain.Refusals() > 0; });
  EXPECT_THAT(drain.Log(), HasSubstr("of its 5 voters"));
  etcd->Remove("db-4");
  etcd->Remove("db-3");
  Await("the drain to finish", [&] { return drain.Finished(); });
  EXPECT_FALSE(etcd->LostQuorum());
}

}  // namespace
}  // namespace ballast::lab
