#include "tests/cluster/applications/key_value_test.h"

// Debian's Redis. tests/slow has Valkey.
namespace ballast::lab {
namespace {

class RealRedisTest : public KeyValueTest {
 protected:
  RealRedisTest() : KeyValueTest("redis", "redis-server") {}
};

TEST_F(RealRedisTest, UnderSentinelThePeersOfABrokenMemberStayAndThePrimaryIsNeverMoved) {
  StartWithSentinels();
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay("valkey", 1, FarBehind()));
  AwaitRefused(0, "db-1 is more than 16Mi behind its primary");
  FarBehind().mend(1);
  AwaitWhole("valkey");

  WantPrimaryIn(NodeOf("db-2").substr(0, 1), kAtOnce);
  AwaitReason("Unsupported", "leaves two primaries");
  EXPECT_EQ(PrimaryBySentinel(2), 0);

  WantPrimaryIn(NodeOf("db-0").substr(0, 1), "enabled: true, beforeDrain: true");
  AwaitReason("Placed");
  EXPECT_THAT(lab::Run({BinaryPath("kubectl-ballast"), "drain-check", NodeOf("db-0"), "--kubeconfig",
                        TheCluster().Kubeconfig()}),
              testing::HasSubstr("WillFailOver"));
}

TEST_F(RealRedisTest, AReplicaThatIsCutOffStopsCountingWhileItStillCallsItsLinkUp) {
  StartWithSentinels();
  // Only the replica's link is barred. Its packets to the primary have that source port.
  const std::string link = Cli(1, {"CLIENT", "LIST", "TYPE", "master"}).value();
  const std::string own = link.substr(link.find("laddr=") + 6);
  const std::string port = Split(own.substr(0, own.find(' ')), ':').at(1);
  lab::Run({"sh", "-c",
            "ip rule add pref 100 lookup local && ip rule del pref 0 && ip rule add pref 10 ipproto tcp sport " + port +
                " prohibit"});
  EXPECT_NO_THROW(AwaitRefused(2, "db-1 has lost touch with its primary"));
  EXPECT_THAT(Cli(1, {"INFO", "replication"}).value_or(""), testing::HasSubstr("master_link_status:up"));
  lab::Run({"sh", "-c", "ip rule del pref 10 && ip rule add pref 0 lookup local && ip rule del pref 100"});
  AwaitWhole("valkey");
}

TEST_F(RealRedisTest, InClusterModeEachShardKeepsAMember) { KeepsAMemberOfEachShard(); }

TEST_F(RealRedisTest, InClusterModeEachShardsPrimaryMovesAndNoAcknowledgedWriteIsLost) { FailsBackAShard(); }

}  // namespace
}  // namespace ballast::lab
