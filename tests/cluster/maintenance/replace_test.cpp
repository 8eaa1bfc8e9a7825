#include <fmt/core.h>

#include <iostream>
#include <set>
#include <thread>

#include "common/api/replacement.h"
#include "common/base/clock.h"
#include "tests/cluster/maintenance/maintenance_test.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/provisioner.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

// Real etcd whose data goes with each pod's claim. A member keeps its peer URL wherever it runs, as with a headless
// Service, and serves clients on its node's address, since the API server does not proxy to 127.0.0.0/8.
class EtcdOnClaims final : public Workload {
 public:
  EtcdOnClaims(kube::Client api, std::map<std::string, std::string> peers)
      : api_(std::move(api)), peers_(std::move(peers)) {}

  void Start(const SimulatedPod& pod) override {
    std::vector<std::string> cluster;
    cluster.reserve(peers_.size());
    for (const auto& [name, url] : peers_) cluster.push_back(fmt::format("{}={}", name, url));
    const std::string clients = fmt::format("http://{}:2379", pod.ip);
    const std::string data = folder_.Path(ClaimUidOf(api_, pod));
    const std::scoped_lock lock(mutex_);
    const bool founds = founders_.insert(pod.name).second;
    running_.try_emplace(
        pod.name,
        Command{{"etcd", "--name=" + pod.name, "--data-dir=" + data, "--listen-client-urls=" + clients,
                 "--advertise-client-urls=" + clients, "--listen-peer-urls=" + peers_.at(pod.name),
                 "--initial-advertise-peer-urls=" + peers_.at(pod.name), "--initial-cluster=" + Join(cluster, ","),
                 fmt::format("--initial-cluster-state={}", founds ? "new" : "existing"), "--unsafe-no-fsync"}},
        folder_.Path(pod.name + ".log"));
  }

  bool Ready(const SimulatedPod& pod) override {
    const std::scoped_lock lock(mutex_);
    return running_.at(pod.name).Running();
  }

  void Stop(const SimulatedPod& pod) override {
    const std::scoped_lock lock(mutex_);
    running_.erase(pod.name);
  }

 private:
  const kube::Client api_;
  const std::map<std::string, std::string> peers_;
  const Folder folder_;
  std::mutex mutex_;
  std::set<std::string> founders_;
  std::map<std::string, Service> running_;
};

class ReplacingMembers : public BallastTest {
 protected:
  void AddAddressedNode(const std::string& name) {
    // These addresses exist only in the lab's network namespace.
    const std::string address = fmt::format("192.0.2.{}", ++addresses_);
    lab::Run({"ip", "address", "replace", address + "/32", "dev", "lo"});
    TheCluster().AddNode({.name = name, .zone = name.substr(0, 1), .address = address});
  }

  // Returns a member that does not lead.
  std::string StartEtcd() {
    for (const char* node : {"a1", "b1", "c1"}) AddAddressedNode(node);
    std::map<std::string, std::string> peers;
    for (const char* pod : {"db-0", "db-1", "db-2"})
      peers[pod] = fmt::format("http://{}:2380", Kubelet().PodIp(ns, pod));
    Kubelet().SetWorkload(ns, std::make_shared<EtcdOnClaims>(Api(), peers));
    Apply(ClassYaml("standard",
                    fmt::format("{}, primary: {{switchoverPolicy: {{enabled: true, beforeDrain: true}}}}", kByZone)));
    StartSet("db", {3, "standard", "local", {.spec = "hostNetwork: true", .image = "example.com/coreos/etcd:v3.4.23"}});
    Await("a leader", [&] { return !Leader().empty(); });
    return Leader() == "db-0" ? "db-1" : "db-0";
  }

  std::string Leader() const { return Get(kube::kReplicaGroups, "db")["status"]["primary"].String(); }
  std::string ClaimUid(const std::string& pod) const { return ClaimUidOf(Api(), {ns, pod}); }
  std::string UrlOf(const std::string& pod) const {
    return fmt::format("http://{}:2379/v3/", Get(kube::kPods, pod)["status"]["podIP"].Text());
  }
  std::optional<api::Replacement> Record() const {
    return api::ReplacementOn(kube::ParseAnnotated(Get(kube::kStatefulSets, "db").Root()));
  }

  const Provisioner local{TheCluster(), "local", kHostLabel};

 private:
  int addresses_ = 0;
};

TEST_F(ReplacingMembers, AnEtcdMemberMovesToAnotherZoneThoughEachStepIsInterrupted) {
  const std::string member = StartEtcd();
  const std::string old_claim = ClaimUid(member);
  const std::vector<std::string> replace{"replace", "--node", NodeOf(member), "--yes"};
  EXPECT_EQ(RunPlugin(TheCluster(), replace).exit_code, 3) << "no other node keeps the spread";
  AddAddressedNode("d1");

  const std::string leader = UrlOf(Leader());
  std::vector<std::string> acknowledged;
  int failed = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (int i = 0; SleepFor(50ms, stop); ++i) {
      const std::string key = EncodeBase64(fmt::format("key/{}", i));
      const auto reply = Fetch(leader + "kv/put", fmt::format(R"({{"key":"{}"}})", key));
      reply && reply->status == 200 ? acknowledged.push_back(key) : static_cast<void>(++failed);
    }
  });

  InterruptAt(TheCluster(), replace, "checked once more");
  EXPECT_EQ(RunPlugin(TheCluster(), {"replace", "-n", ns, "db-2", "--yes"}).exit_code, 3);
  // As if it had been cut off between its two calls to etcd.
  const std::string old_id = fmt::format(R"({{"ID":"{}"}})", Record().value().etcd_id);
  Await("etcd to forget it", [&] { return Must(Fetch(leader + "cluster/member/remove", old_id)).status == 200; });
  Annotate(kube::kPods, member, kLingerAnnotation, "true");
  InterruptAt(TheCluster(), replace, "deleted the claim");
  InterruptAt(TheCluster(), replace, "are being removed");
  Kubectl({"annotate", "pod", member, "lab.ballast.dev/linger-"});
  const CommandOutput ran = RunPlugin(TheCluster(), replace);
  ASSERT_EQ(ran.exit_code, 0) << ran.output << ran.errors;
  writer = {};

  EXPECT_EQ(NodeOf(member), "d1");
  EXPECT_NE(ClaimUid(member), old_claim);
  EXPECT_FALSE(Record());
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["status"]["healthyVoters"].Int(), 3);
  const std::string stored =
      Must(Fetch(UrlOf(member) + "kv/range",
                 fmt::format(R"({{"key":"{}","range_end":"{}"}})", EncodeBase64("key/"), EncodeBase64("key0"))))
          .body;
  std::cout << fmt::format("{} writes acknowledged, {} failed\n", acknowledged.size(), failed);
  ASSERT_FALSE(acknowledged.empty());
  for (const std::string& key : acknowledged) ASSERT_THAT(stored, HasSubstr('"' + key + '"'));
}

TEST_F(ReplacingMembers, ARunThatIsTakenUpAgainDeletesNothingOnAnswersFromBeforeIt) {
  ApiProxy proxy(TheCluster());
  extender->Stop();
  StartExtender({.kubeconfig = proxy.Kubeconfig()});
  const std::string member = StartEtcd();
  const std::string old_claim = ClaimUid(member);
  Annotate(kube::kStatefulSets, "db", std::string(api::kReplacingAnnotation),
           api::ReplacementJson({.member = member, .claims = {{"data-" + member, old_claim}}, .asked = "earlier"}));
  Await("the answers that the earlier run asked for",
        [&] { return Get(kube::kReplicaGroups, "db")["status"]["answeredAfter"].Text() == "earlier"; });

  // The extender answers its webhooks, and does not hear that it is asked again.
  proxy.StallWatches("statefulsets");
  const CommandOutput unheard = RunPlugin(TheCluster(), {"replace", "-n", ns, member, "--yes", "--timeout=3s"});
  EXPECT_EQ(unheard.exit_code, 3);
  EXPECT_THAT(unheard.errors, HasSubstr("checked once more"));
  EXPECT_EQ(ClaimUid(member), old_claim);
  EXPECT_FALSE(Get(kube::kClaims, "data-" + member)["metadata"]["deletionTimestamp"]);

  proxy.ReleaseWatches("statefulsets");
  InterruptAt(TheCluster(), {"replace", "-n", ns, member, "--yes"}, "deleted the claim");
  extender->Stop();
}

TEST_F(ReplacingMembers, AnEtcdLeaderHandsOverFirstAndNothingGoesWithoutASpareVolumeOrBallast) {
  StartEtcd();
  const std::string leader = Leader();
  const std::string old_claim = ClaimUid(leader);
  const CommandOutput ran = RunPlugin(TheCluster(), {"replace", "-n", ns, leader, "--yes"});
  ASSERT_EQ(ran.exit_code, 0) << ran.output << ran.errors;
  EXPECT_NE(ClaimUid(leader), old_claim);
  EXPECT_EQ(Get(kube::kReplicaGroups, "db")["status"]["switchover"]["lastAttempt"]["result"].Text(), "Succeeded");

  AddAddressedNode("d1");
  Kubectl({"delete", "storageclass", "local"});
  Apply(
      "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: "
      "kubernetes.io/no-provisioner}");
  EXPECT_THAT(RunPlugin(TheCluster(), {"replace", "--node", NodeOf(leader), "--dry-run"}).output,
              HasSubstr("no free PersistentVolume"));
  Kubectl({"delete", "storageclass", "local"});

  extender->Stop(SIGKILL);
  EXPECT_EQ(RunPlugin(TheCluster(), {"replace", "-n", ns, leader, "--yes"}).exit_code, 3);
  EXPECT_FALSE(Record());
}

TEST_F(ReplacingMembers, ANodeWithAnOnlyCopyOrAnUnaskedGroupIsRefused) {
  AddNodes({"a1"});
  Apply(ClassYaml("standard", kByZone));
  StartSet("single", {1, "standard", "local"});
  AddNodes({"b1", "c1"});
  StartSet("db", {3, "standard", "local"});
  AddNodes({"a2"});
  const CommandOutput ran = RunPlugin(TheCluster(), {"replace", "--node", "a1", "--yes"});
  EXPECT_EQ(ran.exit_code, 3);
  EXPECT_THAT(ran.output, testing::AllOf(HasSubstr("the only copy"), HasSubstr("have not answered")));
  Must(Api().List({kube::kClaims, ns}, [](JsonView claim) { EXPECT_FALSE(claim["metadata"]["deletionTimestamp"]); }));
  EXPECT_EQ(RunPlugin(TheCluster(), {"replace", "-n", ns, "nobody", "--yes"}).exit_code, 1);
  EXPECT_EQ(RunPlugin(TheCluster(), {"replace", "--yes"}).exit_code, 2);
}

}  // namespace
}  // namespace ballast::lab
