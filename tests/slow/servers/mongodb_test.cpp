#include <fmt/core.h>

#include "common/base/text.h"
#include "tests/cluster/applications/application_test.h"
#include "tests/slow/servers/mongodb_driver.h"

namespace ballast::lab {
namespace {

class RealMongoDbTest : public ApplicationTest {
 protected:
  Driver Direct(int member) const {
    return Driver(fmt::format("mongodb://{}{}/?directConnection=true{}", login, Ip(member), options));
  }
  Driver ToPrimary() const {
    return Driver(
        fmt::format("mongodb://{}{}/?replicaSet=rs0&heartbeatFrequencyMS=500{}", login, ForEach("{0}"), options));
  }

  bool TakesAWrite(int /*member*/) override {
    return ToPrimary()
        .Run("shop", R"({"insert": "other", "documents": [{}], "writeConcern": {"w": "majority", "wtimeout": 3000}})")
        .has_value();
  }

  void StartMongoDb(const std::vector<std::string>& flags = {}, const std::string& last_member = "") {
    Start("bitnami/mongodb:8.0", [=, this](int member, const Folder& volume) {
      Command command{{Installed("mongodb", "mongod"), "--replSet=rs0", "--bind_ip=" + Ip(member), "--nounixsocket",
                       "--dbpath=" + volume.Path(), "--wiredTigerCacheSizeGB=0.25",
                       "--setParameter=shutdownTimeoutMillisForSignaledShutdown=100"}};
      command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
      return std::vector{command};
    });
    const std::string config = fmt::format(R"({{"replSetInitiate": {{"_id": "rs0", "members": [{}{}}}]}}}})",
                                           ForEach(R"({{"_id": {1}, "host": "{0}:27017")", "},"), last_member);
    Await("the replica set", [&] { return Direct(0).Run("admin", config).has_value(); }, 2min);
  }

  // Any member may win the first election.
  void ElectFirstMember() const {
    Await("db-0 to be the primary", [&] { return Direct(0).Run("admin", R"({"replSetStepUp": 1})").has_value(); });
    Await("the group to know it", [&] { return Primary() == 0; });
  }

  // It stays a SECONDARY that its primary calls healthy.
  Fault FarBehind() {
    return {
        [this](int member) {
          ASSERT_TRUE(Direct(member).Run("admin", R"({"fsync": 1, "lock": true})"));
          const auto last_write = [this](int of) {
            return ParseTime(
                       Direct(of).Run("admin", R"({"hello": 1})").value()["lastWrite"]["lastWriteDate"]["$date"].Text())
                .value();
          };
          Await("it to fall behind",
                [&] { return TakesAWrite(0) && last_write(Primary()) > last_write(member) + 11s; });
        },
        [this](int member) { ASSERT_TRUE(Direct(member).Run("admin", R"({"fsyncUnlock": 1})")); }};
  }

  std::string login;
  std::string options;
};

TEST_F(RealMongoDbTest, ThePeersOfABrokenOrLaggingMemberStayUntilItHasCaughtUp) {
  StartMongoDb();
  AwaitWhole("mongodb");
  const int slow = (Primary() + 1) % 3;
  ASSERT_NO_FATAL_FAILURE(ExpectPeersToStay("mongodb", slow, FarBehind()));
  AwaitRefused((slow + 1) % 3, Pod(slow) + " is more than 10s behind the primary");
  FarBehind().mend(slow);
  SurvivesFaultsAndADrain("mongodb");
}

TEST_F(RealMongoDbTest, AnArbiterVotesAndNeverLeads) {
  StartMongoDb({}, R"(, "arbiterOnly": true)");
  AwaitWhole("mongodb");
  WantPrimaryIn(NodeOf("db-2").substr(0, 1), kAtOnce);
  AwaitReason("NoCandidate");
  ExpectPeersToStay("mongodb", 2, Killed());
}

TEST_F(RealMongoDbTest, BesideAnArbiterBothMembersStayOnceAWriteWaitsForBoth) {
  StartMongoDb({}, R"(, "arbiterOnly": true)");
  AwaitWhole("mongodb");
  const int secondary = 1 - Primary();
  const auto plain_write = [&] {
    return ToPrimary().Run("shop", R"({"insert": "other", "documents": [{}], "maxTimeMS": 3000})").has_value();
  };
  Await("the secondary to be free to go", [&] { return extender->Allows(ns, Pod(secondary), true); });
  ASSERT_TRUE(ToPrimary().Run("admin", R"({"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": "majority"}})"));
  EXPECT_THAT(Evict(Pod(secondary)), IsRefusedFor("QuorumWouldBeLost"));
  EXPECT_TRUE(extender->Allows(ns, Pod(2), true));
  EXPECT_TRUE(plain_write());
  Killed().cause(secondary);
  EXPECT_FALSE(plain_write());
}

TEST_F(RealMongoDbTest, OverTlsAndWithALoginThePrimaryMovesAndNoAcknowledgedWriteIsLost) {
  const http::KeyPair pair = TheCluster().Ca().Issue(ns, "/O=lab", ForEach("IP:{0}")).Read();
  const std::string key_file = TheCluster().Files().Write("mongodb.key", "sharedbythemembers");
  std::filesystem::permissions(key_file, std::filesystem::perms::owner_read);
  options = "&tls=true&tlsCAFile=" + TheCluster().Ca().File();
  StartMongoDb({"--tlsMode=requireTLS", "--tlsCAFile=" + TheCluster().Ca().File(), "--keyFile=" + key_file,
                "--tlsAllowConnectionsWithoutCertificates",
                "--tlsCertificateKeyFile=" + TheCluster().Files().Write("mongodb.pem", pair.certificate + pair.key)});
  // Until there is one, MongoDB trusts whoever comes from its own host.
  Await("the first user", [&] {
    return ToPrimary().Run("admin", R"({"createUser": "root", "pwd": "open-sesame", "roles": ["root"]})").has_value();
  });
  login = "root:open-sesame@";
  AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness");

  // The state of each member takes no login, but a switchover does.
  GiveSecret("mongodb-root-password: wrong-sesame", true);
  AwaitWhole("mongodb");
  ElectFirstMember();
  WantPrimaryIn(NodeOf(Pod(1)).substr(0, 1), kAtOnce);
  AwaitReason("Unsupported", "Authentication failed");
  Apply(ClassYaml("db", "quorum: {}"));
  GiveSecret("mongodb-root-password: open-sesame", true);

  Driver driver = ToPrimary();
  int base = 0;
  // With w: 1, so that a write which only the old primary had would be missed.
  const auto write = [&](int row) {
    return driver
        .Run("shop", fmt::format(R"({{"insert": "rows", "documents": [{{"_id": {}}}], "writeConcern": {{"w": 1}}}})",
                                 base + row))
        .has_value();
  };
  const auto read = [&] {
    std::set<int> rows;
    const JsonDocument found = driver.Run("shop", R"({"distinct": "rows", "key": "_id"})").value();
    for (const JsonView row : found["values"].Items()) rows.insert(static_cast<int>(row.Int().value()) - base);
    return rows;
  };
  // The second target is the member that the primary would not pick by itself.
  for (const int to : {2, 1}) {
    FailsBackWithoutLoss(to, write, read);
    EXPECT_TRUE(Direct(to).Run("admin", R"({"hello": 1})").value()["isWritablePrimary"].IsTrue());
    base += 1'000'000;
  }
  EXPECT_THAT(extender->Log() + Kubectl({"get", "replicagroups,events", "-o", "yaml"}),
              testing::Not(testing::HasSubstr("sesame")));
}

// The operator is a stand-in that lists every member as sound, as the real one does for a member that only lags.
TEST_F(RealMongoDbTest, UnderPerconasOperatorTheMembersOwnLagCounts) {
  constexpr kube::Resource kServers{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};
  Define(kServers);
  labels =
      "app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: shop, "
      "app.kubernetes.io/replset: rs0, app.kubernetes.io/component: mongod";
  StartMongoDb();
  AwaitWhole("mongodb");
  ElectFirstMember();
  FarBehind().cause(1);
  Apply(
      "{apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB, metadata: {name: shop, annotations: "
      "{ballast.dev/scheduling-class: db}}, spec: {image: none, replsets: [{name: rs0, size: 3}]}}");
  Patch(
      kServers, "shop",
      "status: {state: ready, replsets: {rs0: {status: ready, ready: 3, size: 3, members: {db-0: {stateStr: PRIMARY}, "
      "db-1: {stateStr: SECONDARY}, db-2: {stateStr: SECONDARY}}}}}",
      "status");
  AwaitHealthy("shop-rs0", 2);
  AwaitRefused(2, "group " + ns + "/shop-rs0 would lose quorum");
  FarBehind().mend(1);
  AwaitHealthy("shop-rs0", 3);
}

}  // namespace
}  // namespace ballast::lab
