#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/text.h"
#include "tests/lab/await.h"
#include "tests/lab/etcd.h"

namespace ballast::lab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(EtcdApi, ReadsAndMovesARealClusterOverMutualTls) {
  EtcdCluster cluster({{"a", "127.3.0.1"}, {"b", "127.3.0.2"}}, EtcdCluster::Security::kMutualTls);
  cluster.StartMember("a");
  cluster.StartMember("b");
  cluster.AwaitHealthy();
  cluster.Add("c", "127.3.0.3", EtcdCluster::Role::kLearner);
  cluster.StartMember("c");
  Await("the learner", [&] { return static_cast<bool>(etcd::ReadStatus(cluster.To("c"))); });

  const etcd::MemberStatus learner = Must(etcd::ReadStatus(cluster.To("c")));
  const etcd::Membership membership = Must(etcd::ReadMembers(cluster.To("a")));
  EXPECT_TRUE(learner.learner);
  EXPECT_EQ(membership.cluster_id, learner.cluster_id);
  EXPECT_EQ(membership.Voters(), 2);
  ASSERT_NE(membership.Find(learner.id), nullptr);
  EXPECT_THAT(membership.Find(learner.id)->peer_hosts, ElementsAre("127.3.0.3"));
  EXPECT_THAT(etcd::ReadMembers(cluster.To("c")).error().message, HasSubstr("learner"));

  const std::string leader = cluster.Leader();
  const std::string follower = leader == "a" ? "b" : "a";
  EXPECT_FALSE(etcd::TransferLeadership(cluster.To(leader), learner.id));
  Must(etcd::TransferLeadership(cluster.To(leader), cluster.IdOf(follower)));
  EXPECT_EQ(cluster.Leader(), follower);

  cluster.StopMember(leader, SIGKILL);
  EXPECT_TRUE(cluster.LostQuorum());
  EXPECT_FALSE(etcd::CheckHealth(cluster.To(follower, 2s)));
  EXPECT_TRUE(etcd::ReadStatus(cluster.To(follower)));
}

TEST(EtcdApi, LogsInWhereUsersMust) {
  EtcdCluster cluster(EtcdCluster::Addresses{{"a", "127.3.0.1"}});
  cluster.StartMember("a");
  cluster.AwaitHealthy();
  lab::Run({"etcdctl", "--endpoints=127.3.0.1:2379", "user", "add", "root:pass\"word"});
  lab::Run({"etcdctl", "--endpoints=127.3.0.1:2379", "auth", "enable"});
  const http::Call read{.method = "POST", .target = "/v3/kv/range", .body = R"({"key":"YQ=="})"};
  EXPECT_NE(Must(cluster.To("a")(read)).status, 200);

  for (std::string token : {"", "expired.1"}) {
    EXPECT_THAT(etcd::WithLogin(cluster.To("a"), "root", "wrong", token)(read).error().message, HasSubstr("password"));
    EXPECT_EQ(Must(etcd::WithLogin(cluster.To("a"), "root", "pass\"word", token)(read)).status, 200);
  }
}

TEST(EtcdWriter, NoticesAnAcknowledgedWriteThatIsGone) {
  EtcdCluster cluster(EtcdCluster::Addresses{{"a", "127.3.0.1"}});
  cluster.StartMember("a");
  cluster.AwaitHealthy();
  EtcdWriter writer(cluster);
  ASSERT_TRUE(writer.Writes());
  Must(cluster.To("a")({.method = "POST",
                        .target = "/v3/kv/deleterange",
                        .body = R"({"key":")" + EncodeBase64("w") + R"(","range_end":")" + EncodeBase64("x") + "\"}"}));
  EXPECT_GT(writer.Finish().missing, 0);
}

}  // namespace
}  // namespace ballast::lab
