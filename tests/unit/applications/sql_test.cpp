#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/groups/profile_choice.h"
#include "common/rules/quorum/disruption.h"
#include "tests/unit/gate/objects.h"

// A stand-in for MySQL's protocol, for hostile servers and for states that real ones do not stay in. tests/slow/matrix
// has the real servers.
namespace ballast::profiles::sql_test {
namespace {

using rules::Departure;
using rules::Reason;
using testing::HasSubstr;
using testing::Not;
using namespace std::string_literals;

std::string Packet(const std::string& payload) {
  return std::string{static_cast<char>(payload.size()), static_cast<char>(payload.size() >> 8), 0, 0} + payload;
}
std::string Field(const std::string& text) { return static_cast<char>(text.size()) + text; }
std::string Hello(bool tls = false) {
  return Packet("\x0av\0id..12345678\0\0"s + (tls ? '\x0a' : '\x02') + std::string(16, '\0') + "123456789012\0"s);
}
std::string Ok() { return Packet(std::string(7, '\0')); }

// The first line names the columns. Values are divided by |.
std::string Table(const std::vector<std::string>& lines) {
  const std::vector<std::string> columns = Split(lines[0], '|');
  std::string bytes = Packet({static_cast<char>(columns.size())});
  for (const std::string& name : columns) bytes += Packet(Field("def") + std::string(3, '\0') + Field(name));
  bytes += Packet("\xfe");
  for (std::size_t i = 1; i < lines.size(); ++i) {
    std::string row;
    for (const std::string& value : Split(lines[i], '|')) row += Field(value);
    bytes += Packet(row);
  }
  return bytes + Packet("\xfe");
}

std::string Wsrep(int state = 4, const std::string& addresses = "a,b,c", const std::string& setting = "x|y") {
  return Hello() + Ok() +
         Table({"Variable_name|Value", "wsrep_provider_name|Galera", "wsrep_cluster_status|Primary", "wsrep_ready|ON",
                fmt::format("wsrep_cluster_size|{}", std::ranges::count(addresses, ',') + 1),
                "wsrep_incoming_addresses|" + addresses, fmt::format("wsrep_local_state|{}", state)}) +
         Table({"Variable_name|Value", setting}) + Ok() + Table({"1", "1"});
}

// Member 0 is the primary.
std::string GroupMember(int member, int size, int behind = 0, int unreachable = -1) {
  std::vector<std::string> rows{"MEMBER_ID|MEMBER_HOST|MEMBER_STATE|MEMBER_ROLE"};
  for (int each = 0; each < size; ++each) {
    rows.push_back(fmt::format("{0}|db-{0}.db|{1}|{2}", each, each == unreachable ? "UNREACHABLE" : "ONLINE",
                               each == 0 ? "PRIMARY" : "SECONDARY"));
  }
  return Hello() + Ok() + Table({"id|name|single|behind", fmt::format("{}|g|1|{}", member, behind)}) + Table(rows);
}

struct Server {
  std::string says;
  std::string heard;
  int connections = 0;
};

class Recorded final : public Wire {
 public:
  Recorded(Server& server, bool tls) : server_(server), rest_(server.says), tls_(tls) { ++server.connections; }

  Status Write(std::string_view bytes) override {
    server_.heard += bytes;
    return {};
  }
  Result<std::string> Read() override {
    if (rest_.empty()) return Error{"no whole reply in 2s"};
    return std::exchange(rest_, "");
  }
  bool WantsTls() const override { return tls_; }

 private:
  Server& server_;
  std::string rest_;
  bool tls_;
};

class SqlTest : public testing::Test, public Members {
 protected:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/, Endpoint /*endpoint*/,
                              http::Call /*call*/) const override {
    return Error{"connection refused"};
  }
  Result<std::unique_ptr<Wire>> Connect(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                                        Duration /*timeout*/) const override {
    return std::make_unique<Recorded>(servers.at(pod.Ordinal().value()), tls);
  }
  Result<SecretData> SecretOf(const api::ReplicaGroup& /*group*/, Duration /*timeout*/) const override {
    return secret;
  }

  void Play(const std::string& image, const std::vector<std::string>& scripts, const std::string& labels = "app: db") {
    cluster.AddSet("db", static_cast<int>(scripts.size()), labels, "", image);
    for (std::size_t i = 0; i < scripts.size(); ++i) servers.at(i) = {scripts[i]};
  }
  void RunByOperator(const std::string& mode) {
    const kube::Resource kind = cluster.Profiles().Find("mariadb")->recognise.operators.at(0).resource;
    cluster.Add(kind,
                "metadata: {namespace: shop, name: db}, status: {currentPrimaryPodIndex: 0}, spec: {" + mode + "}");
    workload = {nullptr, cluster.FindOperatorObject("shop", {kind, "db"})};
  }

  rules::Group Ask() const {
    const auto derived =
        groups::DeriveGroups(cluster, workload.value_or(groups::Workload{cluster.Set("shop", "db")})).at(0).wanted;
    Facts facts = groups::FactsOf(cluster, std::make_shared<const api::ReplicaGroup>(derived));
    for (kube::PodPtr& pod : facts.pods) {
      kube::Pod addressed = *pod;
      addressed.ip = "10.0.0.1";
      pod = std::make_shared<const kube::Pod>(addressed);
    }
    facts.report = AskMembers(facts, *this);
    return groups::Assess(facts);
  }
  std::optional<Reason> Refused(std::size_t member, Departure departure = Departure::kEviction) const {
    const rules::Group group = Ask();
    const rules::Objection objection = rules::MayDisrupt(group, group.members.at(member), departure);
    return objection ? std::optional(objection->reason) : std::nullopt;
  }

  gate::Objects cluster;
  mutable std::array<Server, 5> servers;
  SecretData secret{{"root-password", "open-sesame"}};
  bool tls = false;
  std::optional<groups::Workload> workload;
};

constexpr const char* kOperatorsLabels = "app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: db";

TEST_F(SqlTest, TheCommonImagesAreRecognised) {
  const std::map<std::string, std::string> profiles{{"bitnami/mariadb-galera:12.0", "galera"},
                                                    {"percona/percona-xtradb-cluster:8.4", "galera"},
                                                    {"mariadb:11.8", "galera"},
                                                    {"mysql:8.4", "mysql"},
                                                    {"percona/percona-server:8.4", "mysql"},
                                                    {"minio/minio:latest", "minio"},
                                                    {"prom/mysqld-exporter:v0.17", "generic"}};
  for (const auto& [image, profile] : profiles) {
    Play(image, {""});
    EXPECT_EQ(groups::ProfileOf(cluster, *cluster.Set("shop", "db"))->name, profile) << image;
  }
}

TEST_F(SqlTest, WithoutALoginNoHandshakeIsBegun) {
  Play("mariadb", {Wsrep(), Wsrep(), Wsrep()});
  secret.clear();
  EXPECT_TRUE(Ask().GoesByGuess());
  EXPECT_EQ(servers[0].connections, 0);
}

TEST_F(SqlTest, AServerThatRunsAloneGoesByReadiness) {
  Play("mariadb", {Hello() + Ok() + Table({"Variable_name|Value"}) + Table({"Variable_name|Value"})});
  EXPECT_THAT(Ask().probe->silence, HasSubstr("does not run Galera"));
  Play("mysql", {Hello() + Ok() + Packet("\xff\xa9\x04#HY000Unknown system variable")});
  EXPECT_THAT(Ask().probe->silence, HasSubstr("does not run Group Replication"));
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(SqlTest, AHostileServerGetsNoPasswordAndNoFileAndCostsOnlyItself) {
  const std::string nonce(20, 'n');
  const std::map<std::string, std::string> scripts{
      {"logs in with mysql_clear_password", Hello() + Packet("\xfemysql_clear_password\0"s) + Ok()},
      {"no RSA key", Hello() +
                         Packet("\xfe"
                                "caching_sha2_password\0"s +
                                nonce) +
                         Packet("\x01\x04") + Packet("\x01key")},
      {"asked for a file", Hello() + Ok() + Packet("\xfb/token")},
      {"not in MySQL's protocol", Hello() + Ok() + "\xff\xff\xff\x01"},
      {"withheld", Hello() + Packet("\xff\x15\x04open-sesame is wrong")}};
  for (const auto& [words, script] : scripts) {
    Play("mariadb", {script, Wsrep(), Wsrep()});
    const rules::Group group = Ask();
    EXPECT_THAT(group.members[0].detail, HasSubstr(words));
    EXPECT_EQ(group.members[0].health, rules::Health::kUnknown);
    EXPECT_TRUE(group.members[1].Healthy());
    EXPECT_THAT(servers[0].heard, Not(HasSubstr("open-sesame")));
  }
}

TEST_F(SqlTest, WhereTlsIsWantedNoLoginGoesWithoutIt) {
  tls = true;
  Play("mariadb", {Hello(), Hello(true) + Ok(), Hello(true)});
  EXPECT_THAT(Ask().probe->silence, HasSubstr("does not offer TLS"));
  for (const Server& server : servers) EXPECT_THAT(server.heard, Not(HasSubstr("root")));
}

TEST_F(SqlTest, ADonorStaysForItsJoinerAndOneThatWasDesyncedByHandMayGo) {
  const std::string five = "a,b,c,d,e";
  Play("mariadb", {Wsrep(2, five), Wsrep(4, five), Wsrep(4, five), Wsrep(4, five), Wsrep(4, five)});
  EXPECT_EQ(Refused(0), Reason::kApplicationObjects);
  EXPECT_EQ(Refused(0, Departure::kDelete), Reason::kApplicationObjects);
  EXPECT_EQ(Refused(1), std::nullopt);
  servers[0].says = Wsrep(2, five, "wsrep_desync|ON");
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(SqlTest, GalerasVotersAreNotOnlyItsPods) {
  Play("mariadb", {Wsrep(4, "a,b,"), Wsrep(4, "a,b,")});
  EXPECT_EQ(Refused(0), std::nullopt) << "an arbitrator";
  Play("mariadb", {Wsrep(4, "a,b,c,d,e"), Wsrep(4, "a,b,c,d,e"), Wsrep(4, "a,b,c,d,e")});
  EXPECT_NE(Refused(0), std::nullopt) << "two servers that Ballast cannot see";
}

TEST_F(SqlTest, GaleraPodsThatEachStartedAClusterDoNotCount) {
  Play("mariadb", {Wsrep(4, "a"), Wsrep(4, "b"), Wsrep(4, "c")});
  EXPECT_NE(Refused(0), std::nullopt);
}

TEST_F(SqlTest, MySqlsPrimaryStaysWhileTheGroupMightElectAMemberThatIsBehind) {
  Play("mysql", {GroupMember(0, 5), GroupMember(1, 5, 11), GroupMember(2, 5), GroupMember(3, 5), GroupMember(4, 5)});
  EXPECT_EQ(Refused(0), Reason::kNoSuccessor);
  EXPECT_EQ(Refused(2), std::nullopt);
  servers[1].says = GroupMember(1, 5, 10);
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(SqlTest, AMySqlMemberThatAPeerCannotReachDoesNotCount) {
  Play("mysql", {GroupMember(0, 3), GroupMember(1, 3, 0, 2), GroupMember(2, 3)});
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
}

TEST_F(SqlTest, UnderTheOperatorGalerasOwnWordCountsWhereItCanBeHad) {
  Play("mariadb", {Wsrep(), Wsrep(), ""}, kOperatorsLabels);
  RunByOperator("replicas: 3, galera: {enabled: true}");
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
  secret.clear();
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(SqlTest, UnderTheOperatorAReplicaThatSaysItHasStoppedDoesNotCount) {
  const auto replica = [](const std::string& row) {
    return Hello() + Ok() + Table({"Slave_IO_Running|Slave_SQL_Running|Seconds_Behind_Master", row});
  };
  Play("mariadb", {Hello() + Ok() + Table({"Slave_IO_Running"}), replica("Connecting|Yes|0")}, kOperatorsLabels);
  RunByOperator("replicas: 2, replication: {enabled: true}");
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
  servers[1].says = replica("Yes|Yes|3");
  EXPECT_EQ(Refused(0), std::nullopt);
  EXPECT_EQ(Ask().members[1].lag->time, 3s);
}

}  // namespace
}  // namespace ballast::profiles::sql_test
