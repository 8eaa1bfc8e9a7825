#pragma once

#include <fmt/core.h>

#include "common/api/application_profile.h"
#include "common/base/text.h"
#include "common/http/server.h"
#include "tests/cluster/upgrade/release.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {

// A stand-in for the status port of every CloudNativePG instance, with no standby behind.
inline http::Response InstanceStatus(const http::Request& /*request*/) {
  std::vector<std::string> streams;
  for (const char* pod : {"pg-1", "pg-2", "pg-3"})
    streams.push_back(fmt::format(R"({{"applicationName":"{}","state":"streaming","replayLsn":"5/1000"}})", pod));
  return http::JsonResponse(fmt::format(R"({{"currentLsn":"5/1000","replicationInfo":[{}]}})", Join(streams)));
}

// Today's extender and CRDs take over what a release left, in a namespace whose label names the class "zones".
class UpgradeTest : public BallastTest {
 protected:
  explicit UpgradeTest(std::string release) : release_(std::move(release)) {}

  static void SetUpTestSuite() { TheCluster().InstallDefinitions(SourcePath("tests/cluster/upgrade/cnpg_crd.yaml")); }

  void SetUp() override {
    ClusterTest::SetUp();  // NOLINT(bugprone-parent-virtual-call): Ballast starts on what is there already
    RemoveWebhooks(TheCluster());
    AddNodes({"a1", "a2", "b1", "b2", "c1", "c2"});
    Patch(kube::kNamespaces, ns, "metadata: {labels: {ballast.dev/scheduling-class: zones}}");
    instances_ = Must(http::Server::Start({{"0.0.0.0", 8000}, {{"/pg/status", {"GET", InstanceStatus}}}, nullptr}));
    Restore(TheCluster(), release_, ns);
    Must(Api().List({kube::kReplicaGroups, ns}, [this](JsonView group) {
      before[group["metadata"]["name"].String()] = Must(JsonDocument::Parse(group.Dump()));
    }));
    StartBallast();
  }

  void TearDown() override {
    // Its next extender would give it a group again.
    Delete(kCnpgClusters, "");
    BallastTest::TearDown();
    Must(Api().Delete({api::kApplicationProfiles}));
  }

  JsonDocument Group(const std::string& name) const { return Get(kube::kReplicaGroups, name); }

  // Waits until the extender has acted on a change to the workload, so that it has had its chance to rewrite the group.
  void AwaitReview(const std::string& name) const { AwaitReview(name, {name}); }
  void AwaitReview(const std::string& name, const std::vector<std::string>& sets) const {
    for (const std::string& set : sets) Annotate(kube::kStatefulSets, set, "ballast.dev/probe-secret", "client");
    Await("a review of " + name, [&] { return Group(name)["spec"]["probe"]["secretName"].Text() == "client"; });
    AwaitGroup(name);
  }

  void ExpectKept(const std::string& name) const {
    const JsonDocument now = Group(name);
    EXPECT_EQ(now["metadata"]["uid"].Text(), before.at(name)["metadata"]["uid"].Text()) << name;
    for (const auto& [field, value] : before.at(name)["spec"].Fields())
      EXPECT_EQ(now["spec"][field].Dump(), value.Dump()) << name << ": spec." << field;
  }

  // Evicts the pod and keeps its replacement from becoming Ready.
  void TakeDown(const std::string& pod) const {
    struct NeverReady : Workload {
      std::string name;
      std::string uid;
      bool Ready(const SimulatedPod& other) override { return other.name != name || other.uid == uid; }
    };
    const auto replacement = std::make_shared<NeverReady>();
    replacement->name = pod;
    replacement->uid = Get(kube::kPods, pod)["metadata"]["uid"].String();
    Kubelet().SetWorkload(ns, replacement);
    ASSERT_THAT(Evict(pod), IsAllowed());
  }

  std::map<std::string, JsonDocument> before;  // the groups as the release left them

 private:
  const std::string release_;
  std::unique_ptr<http::Server> instances_;
};

}  // namespace ballast::lab
