#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "tests/cluster/applications/application_test.h"
#include "tests/slow/servers/recipes.h"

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
        [this](int member, const Folder& volume) {
          return std::vector{OpenSearchNode({Pod(member), Ip(member), ForEach("{0}")}, member, volume)};
        },
        count);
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
