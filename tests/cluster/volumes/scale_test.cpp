#include <fmt/core.h>

#include "common/base/json.h"
#include "common/base/system/files.h"
#include "tests/cluster/volumes/volume_test.h"
#include "tests/lab/relay.h"

namespace ballast::lab {
namespace {

constexpr int kOthers = 10'000;

struct Cost {
  std::int64_t memory_kib = 0;
  std::size_t sent = 0;
  std::size_t received = 0;
};

class Scale : public VolumeTest {
 protected:
  void TearDown() override {
    ForEachOtherClaim(
        [](const std::string& key, const std::string&) { return Json{{"requestDeleteRange", {{"key", key}}}}; });
    TheCluster().Controllers().Start();
    VolumeTest::TearDown();
  }

  // Straight into the API server's store, which takes seconds where its API takes minutes.
  void StoreOtherClaims() const {
    ForEachOtherClaim([this](const std::string& key, const std::string& name) {
      const Json claim{
          {"apiVersion", "v1"},
          {"kind", "PersistentVolumeClaim"},
          {"metadata", {{"namespace", ns}, {"name", name}, {"uid", name}, {"annotations", {{kLimit, "1Ti"}}}}},
          {"spec", {{"storageClassName", kStorageClass}, {"resources", {{"requests", {{"storage", "1Gi"}}}}}}}};
      return Json{{"requestPut", {{"key", key}, {"value", EncodeBase64(Dump(claim))}}}};
    });
  }

  // What it takes to start and to settle.
  Cost Start(const std::vector<std::string>& flags) {
    agent.reset();
    relay.emplace(std::vector{kApiPort});
    StartAgent(flags, TheCluster().WriteKubeconfig("relayed", relay->Port()));
    Cost cost;
    Await("the agent to fall silent", [&] {
      cost = Now();
      AwaitRounds(10);
      return Now().sent == cost.sent;
    });
    return cost;
  }

  Cost Now() const {
    const std::string status = Must(ReadFile(fmt::format("/proc/{}/status", agent->Id())));
    return {std::stoll(status.substr(status.find("VmHWM:") + 6)), relay->BytesFromClients(), relay->BytesToClients()};
  }

  std::optional<Relay> relay;

 private:
  void ForEachOtherClaim(const std::function<Json(const std::string& key, const std::string& name)>& operation) const {
    constexpr std::size_t kBatch = 100;
    Json batch;
    for (int number = 0; number < kOthers; ++number) {
      const std::string name = fmt::format("other-{}", number);
      batch.push_back(operation(EncodeBase64(fmt::format("/registry/persistentvolumeclaims/{}/{}", ns, name)), name));
      if (batch.size() < kBatch) continue;
      const auto reply = Must(Fetch(fmt::format("http://127.0.0.1:{}/v3/kv/txn", kControlPlaneEtcdPort),
                                    Dump({{"success", std::exchange(batch, {})}})));
      ASSERT_EQ(reply.status, 200) << reply.body;
    }
  }
};

TEST_F(Scale, TenThousandClaimsElsewhereCostNothingAndAQuietNodeAsksNothing) {
  std::vector<std::string> paths;
  for (const char* claim : {"a", "b", "c"}) paths.push_back(Mounted(Growing(claim)));
  // The controllers would spend minutes on claims that have no volumes.
  TheCluster().Controllers().Stop(SIGKILL);
  const Cost alone = Start({});
  StoreOtherClaims();
  int listed = 0;
  Must(Api().List({.resource = kube::kClaims, .ns = ns, .metadata_only = true}, [&listed](JsonView) { ++listed; }));
  ASSERT_EQ(listed, kOthers + 3);

  const Cost quiet = Now();
  AwaitRounds(30);
  EXPECT_EQ(Now().sent, quiet.sent);
  EXPECT_LT(Now().received, alone.received + 4000) << "no more than bookmarks";

  // With a watch for each claim, and with one for their namespace. How many connections are opened, at 3 kB each,
  // depends on timing; the other claims would be 4 MB.
  for (const char* watches : {"--max-watches=3", "--max-watches=1"}) {
    const Cost crowded = Start({watches});
    EXPECT_LT(crowded.memory_kib, alone.memory_kib + 1024) << watches;
    EXPECT_LT(crowded.sent, alone.sent + 8000) << watches;
    EXPECT_LT(crowded.received, alone.received + 16000) << watches;
    RecordProperty(watches + 2,
                   fmt::format("{} KiB, {} B sent, {} B received; alone {} KiB, {} B, {} B", crowded.memory_kib,
                               crowded.sent, crowded.received, alone.memory_kib, alone.sent, alone.received));
  }
  EXPECT_EQ(MetricValue(agent->Scrape(), "ballast_agent_claim_watches"), 1);
  Fill(paths[1], MiB(40));
  Annotate("b", kThreshold, "50%");
  AwaitRequest("b", "128Mi");
}

}  // namespace
}  // namespace ballast::lab
