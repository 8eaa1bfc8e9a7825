#include <fmt/core.h>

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

  Command Node(int member, const Folder& volume) const {
    const std::string home =
        std::filesystem::canonical(Installed("opensearch", "opensearch")).parent_path().parent_path();
    std::filesystem::create_directories(volume.Path("logs"));
    volume.Write(
        "config/opensearch.yml",
        fmt::format("{{node.name: {}, network.host: {}, discovery.seed_hosts: [{}], path.data: {}, path.logs: {}, "
                    "cluster.initial_cluster_manager_nodes: [db-0, db-1, db-2], node.store.allow_mmap: false, "
                    "cluster.routing.allocation.disk.threshold_enabled: false}}",
                    Pod(member), Ip(member), ForEach("{0}"), volume.Path("data"), volume.Path("logs")));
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

TEST_F(RealOpenSearchTest, ThePeersOfABrokenMemberStayAndSoDoesEachNodeOfAYellowCluster) {
  Start("opensearchproject/opensearch:3.6.0",
        [this](int member, const Folder& volume) { return std::vector{Node(member, volume)}; });
  AwaitWhole("opensearch");
  ASSERT_TRUE(Call(0, "PUT", "orders", R"({"settings": {"number_of_shards": 3, "number_of_replicas": 3}})"));
  AwaitRefused(0, "some shard lacks a copy");

  // A group that Ballast first meets in that state.
  Delete(kube::kReplicaGroups, "db");
  AwaitCondition("db", "ProfileConfirmed", "True");
  AwaitRefused(0, "Reason: ApplicationObjects");

  ASSERT_TRUE(Call(0, "PUT", "orders/_settings", R"({"number_of_replicas": 1})"));
  SurvivesFaultsAndADrain("opensearch");
}

}  // namespace
}  // namespace ballast::lab
