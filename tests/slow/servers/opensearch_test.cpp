#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "tests/cluster/applications/application_test.h"

namespace ballast::lab {
namespace {

class RealOpenSearchTest : public ApplicationTest {
 protected:
  std::optional<std::string> Call(int member, const char* method, const std::string& path,
                                  const std::string& body) const {
    return Curl({"-X", method, "-d", body, fmt::format("http://{}:9200/{}", Ip(member), path)});
  }

  bool TakesAWrite(int member) override { return Call(member, "POST", "orders/_doc?timeout=5s", "{}").has_value(); }

  Status Ask(int member) const { return Evict(Pod(member), R"({"dryRun":["All"]})"); }

  void StartNodes(int count) {
    Start(
        "opensearchproject/opensearch:3.6.0",
        [this](int member, const Folder& volume) { return std::vector{Node(member, volume)}; }, count);
    AwaitWhole("opensearch");
  }

  // With one shard, whose copies may be only on these nodes.
  void MakeIndex(const std::string& name, int replicas, const std::string& nodes) const {
    ASSERT_TRUE(
        Call(0, "PUT", name,
             fmt::format(R"({{"settings": {{"number_of_replicas": {}, "routing.allocation.include._name": "{}"}}}})",
                         replicas, nodes)));
  }

  void AwaitCopies(const std::string& index, std::size_t copies) const {
    const auto shows_them = [&](const api::Need& need) {
      return need.name.ends_with(index) && need.members && need.members->size() == copies;
    };
    Await("the copies of " + index, [&] { return std::ranges::any_of(Group().status.needs, shows_them); }, 2min);
  }

  Command Node(int member, const Folder& volume) const {
    const std::string home =
        std::filesystem::canonical(Installed("opensearch", "opensearch")).parent_path().parent_path();
    std::filesystem::create_directories(volume.Path("logs"));
    volume.Write(
        "config/opensearch.yml",
        fmt::format("{{node.name: {}, network.host: {}, discovery.seed_hosts: [{}], path.data: {}, path.logs: {}, "
                    "cluster.initial_cluster_manager_nodes: [db-0, db-1, db-2], node.store.allow_mmap: false, "
                    "cluster.routing.allocation.disk.threshold_enabled: false, node.roles: [data{}]}}",
                    Pod(member), Ip(member), ForEach("{0}"), volume.Path("data"), volume.Path("logs"),
                    member < 3 ? ", cluster_manager" : ""));
    volume.Write("config/jvm.options", "-Xms384m\n-Xmx384m\n-XX:TieredStopAtLevel=1\n-XX:+UseSerialGC\n-javaagent:" +
                                           home + "/agent/opensearch-agent.jar\n");
    volume.Write("config/log4j2.properties",
                 "appender.console.type = Console\nappender.console.name = console\nrootLogger.level = info\n"
                 "rootLogger.appenderRef.console.ref = console\n");
    // It refuses to run as root.
    return {{"unshare", "--map-user=1000", "--map-group=1000", Installed("opensearch", "opensearch")},
            {"OPENSEARCH_JAVA_HOME=" + Installed("opensearch", "../lib/jvm"),
             "OPENSEARCH_PATH_CONF=" + volume.Path("config"), "OPENSEARCH_TMPDIR=" + volume.Path()}};
  }
};

TEST_F(RealOpenSearchTest, YellowIsJudgedByTheCopiesAndThePeersOfABrokenMemberStay) {
  StartNodes(3);
  MakeIndex("orders", 3, "db-0,db-1,db-2");
  AwaitCopies("orders", 3);
  EXPECT_THAT(Call(0, "GET", "_cluster/health", "").value(), testing::HasSubstr("yellow"));
  EXPECT_THAT(Ask(0), IsAllowed());

  // As half-way through an upgrade, when no older node can take a replica.
  MakeIndex("newer", 1, "db-1");
  AwaitRefused(1, "0 of the 2 copies of a shard of the index newer");
  EXPECT_THAT(Ask(0), IsAllowed());

  ASSERT_TRUE(Call(0, "PUT", "newer/_settings", R"({"number_of_replicas": 0})"));
  Await("the only copy to be released", [&] { return static_cast<bool>(Ask(1)); });
  const CommandOutput deleted =
      Must(RunCommand(TheCluster().KubectlCommand({"delete", "pod", "db-1", "--dry-run=server", "-n", ns}), 60s));
  EXPECT_THAT(deleted.errors, testing::HasSubstr("it has the only copy of a shard of the index newer"));

  ASSERT_TRUE(Call(0, "DELETE", "newer", ""));
  ASSERT_TRUE(Call(0, "PUT", "orders/_settings", R"({"number_of_replicas": 1})"));
  SurvivesFaultsAndADrain("opensearch");
}

// The first three nodes can be elected.
TEST_F(RealOpenSearchTest, NodesThatShareNoShardGoTogetherWhileReadsAndWritesGoOn) {
  StartNodes(5);
  const auto waves = [&] {
    const CommandOutput plan = Must(RunCommand(
        {{BinaryPath("kubectl-ballast"), "plan", "-o", "json", "--kubeconfig", TheCluster().Kubeconfig()}}, 60s));
    const JsonDocument json = Must(JsonDocument::Parse(plan.output));
    EXPECT_EQ(plan.exit_code, 0) << plan.output << plan.errors;
    return json["waves"].Items().size();
  };
  EXPECT_EQ(waves(), 5) << "while there is no shard to go by";
  MakeIndex("orders", 1, "db-0,db-3");
  MakeIndex("stock", 1, "db-1,db-4");
  AwaitCopies("orders", 2);
  AwaitCopies("stock", 2);
  EXPECT_EQ(waves(), 3);

  std::atomic<int> rounds = 0;
  std::atomic<int> failures = 0;
  std::jthread client([&](const std::stop_token& stop) {
    while (SleepFor(100ms, stop)) {
      for (const char* index : {"orders", "stock"}) {
        const std::string document = fmt::format("{}/_doc/{}", index, rounds.load());
        if (!Call(2, "PUT", document, "{}") || !Call(2, "GET", document, "")) ++failures;
      }
      ++rounds;
    }
  });
  const auto await_rounds = [&] {
    Await("reads and writes", [&, before = rounds.load()] { return rounds > before + 10; }, 3min);
  };
  await_rounds();
  for (const int member : {3, 4}) Annotate(kube::kPods, Pod(member), kLingerAnnotation, "true");
  ASSERT_THAT(Evict("db-3"), IsAllowed());
  EXPECT_THAT(Ask(0), IsRefusedFor("ShardWouldBeLost"));
  ASSERT_THAT(Evict("db-4"), IsAllowed());
  // A pod that lingers keeps its server.
  for (const int member : {3, 4}) servers->Signal(member, SIGTERM);
  Await("both to have left the cluster", [&] { return Call(2, "GET", "_cat/health?h=node.total", "") == "3"; }, 3min);
  await_rounds();
  client = {};
  for (const int member : {0, 1, 2}) EXPECT_FALSE(Ask(member));
  EXPECT_EQ(failures, 0);
  ASSERT_TRUE(Call(2, "POST", "_refresh", ""));
  EXPECT_EQ(Call(2, "GET", "_cat/count/orders,stock?h=count", ""), std::to_string(2 * rounds));
  std::cout << 2 * rounds << " documents were written and read\n";
}

}  // namespace
}  // namespace ballast::lab
