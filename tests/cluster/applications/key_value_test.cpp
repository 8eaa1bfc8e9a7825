#include "tests/cluster/applications/key_value_test.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ballast::lab {

std::optional<std::string> KeyValueTest::Cli(int member, std::vector<std::string> arguments, int port) const {
  arguments.insert(arguments.begin(), {"redis-cli", "-e", "-c", "--no-auth-warning", "-a", "open-sesame", "-h",
                                       Ip(member), "-p", std::to_string(port)});
  return Try(std::move(arguments));
}

std::optional<int> KeyValueTest::PrimaryBySentinel(int member) const {
  const std::string address = Cli(member, {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "myprimary"}, 26379).value_or("");
  for (int each = 0; each < size; ++each) {
    if (address.starts_with(Ip(each) + "\n")) return each;
  }
  return std::nullopt;
}

bool KeyValueTest::TakesAWrite(int member) {
  return Cli(PrimaryBySentinel(member).value_or(member), {"SET", "a", "b"}) == "OK";
}

std::set<int> KeyValueTest::Rows(int member, const std::string& key) const {
  std::set<int> rows;
  for (const std::string& row : Split(Cli(member, {"SMEMBERS", key}).value(), '\n')) rows.insert(std::stoi(row));
  return rows;
}

// Both programs keep their state in their configuration files, so those are written only once.
Command KeyValueTest::Server(int member, const Folder& volume, const std::string& settings) const {
  if (!std::filesystem::exists(volume.Path("server.conf"))) {
    volume.Write("server.conf", fmt::format("bind {0}\nbind-source-addr {0}\ndir {1}\nrequirepass open-sesame\n"
                                            "masterauth open-sesame\nrepl-diskless-sync-delay 0\nappendonly yes\n{2}\n",
                                            Ip(member), volume.Path(), settings));
  }
  return {{server_, volume.Path("server.conf")}};
}

void KeyValueTest::StartWithSentinels() {
  Start("bitnami/" + name_, [this](int member, const Folder& volume) {
    if (!std::filesystem::exists(volume.Path("sentinel.conf"))) {
      volume.Write("sentinel.conf", fmt::format("bind {0}\nport 26379\ndir {1}\nrequirepass open-sesame\n"
                                                "sentinel announce-ip {0}\nsentinel monitor myprimary {2} 6379 2\n"
                                                "sentinel auth-pass myprimary open-sesame\n"
                                                "sentinel down-after-milliseconds myprimary 5000\n"
                                                "sentinel failover-timeout myprimary 10000\n",
                                                Ip(member), volume.Path(), Ip(0)));
    }
    return std::vector{Server(member, volume, member == 0 ? "" : fmt::format("replicaof {} 6379", Ip(0))),
                       Command{{server_, volume.Path("sentinel.conf"), "--sentinel"}}};
  });
  Await("the advice to name the password", [&] {
    const std::string message = AwaitCondition("db", "ProfileConfirmed", "False");
    return message.find("NOAUTH") != std::string::npos && message.find(name_ + "-password") != std::string::npos;
  });
  // As `echo` would have saved it.
  GiveSecret(name_ + R"(-password: "open-sesame\n")");
  AwaitWhole("valkey");
}

void KeyValueTest::StartCluster() {
  const auto recipe = [this](int member, const Folder& volume) {
    return std::vector{
        Server(member, volume, "cluster-enabled yes\ncluster-node-timeout 5000\ncluster-announce-ip " + Ip(member))};
  };
  Start(fmt::format("bitnami/{}-cluster", name_), recipe, 6);
  const auto tell = [this](int member, const std::vector<std::string>& command) {
    Await(Pod(member) + " to take " + Join(command, " "), [&] { return Cli(member, command) == "OK"; });
  };
  tell(0, {"CLUSTER", "ADDSLOTSRANGE", "0", "5460"});
  tell(1, {"CLUSTER", "ADDSLOTSRANGE", "5461", "10922"});
  tell(2, {"CLUSTER", "ADDSLOTSRANGE", "10923", "16383"});
  for (int member = 1; member < 6; ++member) tell(member, {"CLUSTER", "MEET", Ip(0), "6379"});
  for (int member = 3; member < 6; ++member)
    tell(member, {"CLUSTER", "REPLICATE", Cli(member - 3, {"CLUSTER", "MYID"}).value()});
  GiveSecret(name_ + "-password: open-sesame");
  AwaitWhole("valkey");
}

ApplicationTest::Fault KeyValueTest::FarBehind() {
  return {[this](int member) {
            // A write pause also stops it from applying its primary's stream.
            ASSERT_EQ(Cli(member, {"CLIENT", "PAUSE", "600000", "WRITE"}), "OK");
            // In pieces, since one long script would keep the primary from answering its sentinels.
            ASSERT_TRUE(Cli(Primary(), {"-r", "128", "EVAL", "redis.call('SET', 'big', string.rep('x', 2^18))", "0"}));
          },
          [this](int member) { ASSERT_EQ(Cli(member, {"CLIENT", "UNPAUSE"}), "OK"); }};
}

void KeyValueTest::SurvivesFaultsUnderSentinel() {
  StartWithSentinels();
  EXPECT_EQ(Primary(), 0);
  // Its server is sound, but a failover would lack its sentinel.
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay("valkey", 1, Killed(1)));
  AwaitRefused(0, "db-1 has no sentinel that answers");
  Killed(1).mend(1);
  SurvivesFaultsAndADrain("valkey");
}

void KeyValueTest::KeepsAMemberOfEachShard() {
  StartCluster();
  const auto evict = [this](int member) { return Evict(Pod(member), R"({"dryRun":["All"]})"); };
  Killed().cause(3);
  EXPECT_THAT(evict(0), IsRefusedFor("ShardWouldBeLost"));
  EXPECT_THAT(evict(4), IsAllowed());
  Killed().mend(3);
  AwaitWhole("valkey");

  // The first stays on its way out, as it would through a long grace period.
  Annotate(kube::kPods, "db-0", kLingerAnnotation, "true");
  ASSERT_THAT(Evict("db-0"), IsAllowed());
  EXPECT_THAT(evict(3), IsRefusedFor("ShardWouldBeLost"));
  EXPECT_THAT(evict(1), IsRefusedFor("ShardWouldBeLost"));
  EXPECT_THAT(evict(5), IsAllowed());
}

void KeyValueTest::FailsBackAShard() {
  StartCluster();
  // Each key is in the shard of that replica. Turning to the second shard must not look like undoing the first move.
  for (const auto& shard : {std::pair(3, "b"), {5, "a"}}) {
    const auto write = [&](int row) { return Cli(1, {"SADD", shard.second, std::to_string(row)}) == "1"; };
    FailsBackWithoutLoss(shard.first, write, [&] { return Rows(shard.first, shard.second); });
    EXPECT_THAT(Cli(shard.first, {"ROLE"}).value(), testing::StartsWith("master"));
  }
  EXPECT_EQ(Group().switchover.reversals, 0);
}

}  // namespace ballast::lab
