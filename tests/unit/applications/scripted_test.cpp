#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/groups/profile_choice.h"
#include "common/profiles/application.h"
#include "common/profiles/member_list.h"
#include "common/rules/quorum/disruption.h"
#include "tests/unit/gate/objects.h"

// States that real servers are hard to hold in. The replies are cut down from those of the servers in tests/slow.
namespace ballast::profiles {
namespace {

using rules::Reason;
using testing::ElementsAre;
using testing::HasSubstr;

class Script : public Members {
 public:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                              http::Call call) const override {
    if (!call.headers.empty()) ++logins_sent;
    if (wants_login && call.headers.empty()) return http::Response{401};
    return reply(pod.Ordinal().value(), call.target);
  }
  Result<JsonDocument> RunMongo(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                                MongoCommand command) const override {
    const auto response = reply(pod.Ordinal().value(), command.json);
    return response ? JsonDocument::Parse(response->body) : response.error();
  }
  Result<SecretData> SecretOf(const api::ReplicaGroup& /*group*/, Duration /*timeout*/) const override {
    return secret;
  }

  std::function<Result<http::Response>(int member, const std::string& request)> reply = [](int, const std::string&) {
    return Error{"connection refused"};
  };
  SecretData secret;
  bool wants_login = false;
  mutable std::atomic<int> logins_sent = 0;
};

class ScriptedTest : public testing::Test {
 protected:
  void Run(const std::string& image, int members = 3, const std::string& annotations = "") {
    cluster.AddSet("db", members, "app: db", annotations, image);
  }

  rules::Group Ask() const {
    auto derived =
        groups::DeriveGroups(cluster, workload.value_or(groups::Workload{cluster.Set("shop", "db")})).at(0).wanted;
    derived.spec.quorum.allow_fragile_drain = fragile_drain;
    Facts facts = groups::FactsOf(cluster, std::make_shared<const api::ReplicaGroup>(derived));
    for (kube::PodPtr& pod : facts.pods) {
      kube::Pod addressed = *pod;
      addressed.ip = fmt::format("10.0.0.{}", pod->Ordinal().value());
      pod = std::make_shared<const kube::Pod>(addressed);
    }
    facts.now += elapsed;
    facts.report = last_report;
    facts.report = last_report = AskMembers(facts, script);
    return groups::Assess(facts);
  }

  // Empty if it may go.
  std::string Refusal(std::size_t member) const {
    const rules::Group group = Ask();
    return rules::MayDisrupt(group, group.members.at(member)).value_or(rules::Refusal{}).message;
  }

  std::optional<Reason> Refused(std::size_t member, rules::Departure departure = rules::Departure::kEviction) const {
    const rules::Group group = Ask();
    const rules::Objection objection = rules::MayDisrupt(group, group.members.at(member), departure);
    return objection ? std::optional(objection->reason) : std::nullopt;
  }

  // A ZooKeeper led by db-0, whose list has these hosts.
  void PlayZooKeeper(const std::vector<std::string>& hosts) {
    std::string list;
    for (std::size_t i = 0; i < hosts.size(); ++i)
      list += fmt::format(R"({}"{}": {{"server_addresses": ["{}:2888"]}})", i == 0 ? "" : ",",
                          hosts[i].starts_with("vm") ? i + 10 : i + 1, hosts[i]);
    script.reply = [list](int member, const std::string& path) {
      return http::JsonResponse(
          path.ends_with("view")
              ? fmt::format(R"({{"current_config": {{{}}}}})", list)
              : fmt::format(R"({{"myid": {}, "is_leader": {}, "zabstate": "broadcast"}})", member + 1, member == 0));
    };
  }

  gate::Objects cluster;
  Script script;
  std::optional<bool> fragile_drain;
  std::optional<groups::Workload> workload;
  Duration elapsed{};
  mutable ReportPtr last_report;
};

TEST_F(ScriptedTest, EachApplicationIsRecognisedByTheImagesOfItsCharts) {
  const std::map<std::string, std::string> profiles{{"pravega/zookeeper:0.2.15", "zookeeper"},
                                                    {"openbao/openbao:2.4", "vault"},
                                                    {"hashicorp/consul:1.21", "consul"},
                                                    {"nats:2.14.2-alpine", "nats"},
                                                    {"rabbitmq:4.3.4-management", "rabbitmq"},
                                                    {"elasticsearch/elasticsearch:9.1.0", "opensearch"},
                                                    {"mongodb/mongodb-community-server:8.0.13", "mongodb"},
                                                    {"bitnami/mongodb-sharded:8.0", "mongodb"},
                                                    {"mongodb/mongodb-kubernetes-database:1.2", "mongodb"},
                                                    {"bitnami/redis-cluster:8.2.1", "valkey"},
                                                    {"hashicorp/vault-k8s:1.7.6", "generic"},
                                                    {"bitnami/kafka:4.0", "generic"}};
  for (const auto& [image, profile] : profiles) {
    Run(image);
    EXPECT_EQ(groups::ProfileOf(cluster, *cluster.Set("shop", "db"))->name, profile) << image;
  }
}

TEST_F(ScriptedTest, TheFirstAnswerDecidesWhateverItLetsGo) {
  Run("zookeeper");
  PlayZooKeeper({"db-0.db", "db-1.db", "db-2.db", "vm-1", "vm-2"});
  EXPECT_EQ(Ask().probe->kind, rules::ProbeState::Kind::kAnswered);
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
}

TEST_F(ScriptedTest, AVaultThatIsAdoptedWhileTwoServersAreSealedKeepsTheThird) {
  Run("vault");
  script.reply = [](int member, const std::string& path) -> http::Response {
    if (path.ends_with("leader")) return {200, R"({"leader_address": "x"})"};
    return {member == 0 ? 200 : 503, fmt::format(R"({{"sealed": {}}})", member != 0)};
  };
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
}

TEST_F(ScriptedTest, ObserversInTheSameStatefulSetAreNoMissingVoters) {
  Run("zookeeper", 5);
  PlayZooKeeper({"db-0.db", "db-1.db", "db-2.db"});
  EXPECT_EQ(Refused(0), std::nullopt);
  EXPECT_EQ(rules::Margin(Ask()).MayGo(), 1);
}

TEST_F(ScriptedTest, AStaticListCanGrowByARollout) {
  Run("zookeeper", 5);
  PlayZooKeeper({"db-0.db", "db-1.db", "db-2.db"});
  script.reply = [all = script.reply](int member, const std::string& path) {
    return member < 3 ? all(member, path) : http::JsonResponse(fmt::format(R"({{"myid": {}}})", member + 1));
  };
  EXPECT_EQ(Refused(2, rules::Departure::kDelete), Reason::kFragile);
  kube::StatefulSet set = *cluster.Set("shop", "db");
  set.update_revision = "five";
  cluster.Put(kube::kStatefulSets, std::make_shared<const kube::StatefulSet>(set));
  for (const char* pod : {"db-3", "db-4"})
    cluster.AddPod(pod, "app: db, controller-revision-hash: five", "StatefulSet", "db");
  EXPECT_EQ(Refused(2, rules::Departure::kDelete), std::nullopt);
}

TEST_F(ScriptedTest, AnObserverDoesNotStandInForADeadVoterOutsideTheGroup) {
  Run("zookeeper");
  PlayZooKeeper({"db-0.db", "db-1.db", "vm-1"});
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
  EXPECT_EQ(Refused(2), std::nullopt);
}

TEST_F(ScriptedTest, ACriticalRabbitMqNodeStaysFromTheFirstAnswerAndWhileItsSidecarIsDown) {
  Run("rabbitmq");
  script.reply = [](int member, const std::string& path) -> http::Response {
    if (path.starts_with("/api/nodes")) return {401};
    return {member == 1 ? 503 : 200, R"({"status": "either"})"};
  };
  EXPECT_EQ(Refused(1), Reason::kApplicationObjects);
  cluster.AddPod("db-1", "app: db", "StatefulSet", "db", 'b', false);
  EXPECT_EQ(Refused(1), Reason::kApplicationObjects);
  EXPECT_EQ(Refused(1, rules::Departure::kDelete), Reason::kApplicationObjects);
}

TEST_F(ScriptedTest, AClassDoesNotLoosenWhatAProfileNeeds) {
  cluster.SetClass("minHealthy: 1, quorum: {maxUnavailable: 2}");
  Run("opensearch", 5);
  script.reply = [](int member, const std::string& path) {
    return http::JsonResponse(
        path.starts_with("/_cat")
            ? R"([{"node": "n0"}])"
            : fmt::format(R"({{"cluster_uuid": "c", "name": "n{}", "status": "green"}})", member));
  };
  EXPECT_EQ(rules::Margin(Ask()).MayGo(), 1);
  EXPECT_EQ(rules::Count(Ask())->needed, 3);
}

TEST_F(ScriptedTest, AConsulThatWantsATokenForItsListReleasesOneServerAtATime) {
  Run("consul", 5);
  script.reply = [](int, const std::string& path) {
    return path.ends_with("leader") ? http::JsonResponse(R"("10.0.0.0:8300")") : http::Response{403};
  };
  EXPECT_EQ(rules::Margin(Ask()).MayGo(), 1);
  script.secret = {{"token", "expired"}};
  EXPECT_EQ(Refused(0), Reason::kStateUnknown);
}

TEST_F(ScriptedTest, RabbitMqsOwnCheckSufficesForAUserWhoMayNotListTheNodes) {
  Run("rabbitmq", 3, "ballast.dev/profile: rabbitmq");
  script.reply = [](int member, const std::string& path) -> http::Response {
    if (path.starts_with("/api/nodes")) return {401, R"({"error": "not_authorised"})"};
    return {member == 1 ? 503 : 200, R"({"status": "either"})"};
  };
  EXPECT_EQ(Refused(0), std::nullopt);
  EXPECT_EQ(Refused(1), Reason::kApplicationObjects);
}

TEST_F(ScriptedTest, ASilentMemberIsNamedWithItsCause) {
  Run("zookeeper");
  PlayZooKeeper({"db-0.db", "db-1.db", "db-2.db"});
  script.reply = [all = script.reply](int member, const std::string& path) {
    return member == 2 ? Error{"connection refused"} : all(member, path);
  };
  EXPECT_THAT(Refusal(1), HasSubstr("db-2 failed GET /commands/zabstate (connection refused)"));
  EXPECT_EQ(Refused(2), std::nullopt);
}

TEST_F(ScriptedTest, AZooKeeperWithNoQuorumHasNoMemberThatMayGo) {
  Run("zookeeper", 3, "ballast.dev/profile: zookeeper");
  script.reply = [](int member, const std::string&) {
    return http::JsonResponse(fmt::format(R"({{"myid": {}, "voting": false, "zabstate": "", "error": null}})", member));
  };
  EXPECT_EQ(Refused(0), Reason::kNeededForRecovery);
}

TEST_F(ScriptedTest, AClassThatLetsAPairDrainStillDoesOnceItIsRecognised) {
  cluster.SetClass("minHealthy: 1");
  fragile_drain = false;
  Run("redis", 2);
  EXPECT_TRUE(Ask().GoesByGuess());
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(ScriptedTest, AnUnsealedVaultThatHasNoVoteYetDoesNotCount) {
  Run("vault", 3, "ballast.dev/profile: vault");
  int index_of_last = 5000;
  script.reply = [&](int member, const std::string& path) -> http::Response {
    if (path.ends_with("health")) return {member == 0 ? 200 : 429, R"({"sealed": false})"};
    if (path.ends_with("leader"))
      return {200, fmt::format(R"({{"leader_address": "x", "raft_applied_index": {}}})",
                               member == 2 ? index_of_last : 5000)};
    return {200,
            R"({"data": {"servers": {"7f": {"address": "db-0.db-internal:8201", "status": "leader", "healthy": true},
                                          "1c": {"address": "db-1.db-internal:8201", "status": "voter", "healthy": true},
                                          "9a": {"address": "10.0.0.2:8201", "status": "non-voter", "healthy": true}}}})"};
  };
  EXPECT_EQ(Refused(1), std::nullopt);
  index_of_last = 3999;
  EXPECT_THAT(Refusal(1), HasSubstr("db-2 is more than 1000 entries behind"));

  index_of_last = 5000;
  script.secret = {{"token", "hvs.x"}};
  EXPECT_EQ(Refused(1), Reason::kFragile);
  EXPECT_EQ(Refused(2), std::nullopt);
}

TEST_F(ScriptedTest, AVaultStandbyWhoseLogStandsStillDoesNotCount) {
  Run("openbao");
  int written = 10;
  int applied_by_last = 10;
  script.reply = [&](int member, const std::string& path) -> http::Response {
    if (path.ends_with("health")) return {member == 0 ? 200 : 429, R"({"sealed": false})"};
    return {200, fmt::format(R"({{"leader_address": "x", "raft_applied_index": {}}})",
                             member == 2 ? applied_by_last : written)};
  };
  EXPECT_EQ(Refused(1), std::nullopt);
  ++written;
  EXPECT_EQ(Refused(1), std::nullopt) << "while the entry may be on its way";
  elapsed = 3s;
  EXPECT_EQ(Refused(1), Reason::kQuorumWouldBeLost);
  written = 13;
  applied_by_last = 12;
  EXPECT_EQ(Refused(1), std::nullopt);
}

TEST_F(ScriptedTest, AMongoDbWithAnArbiterKeepsTheMembersThatAWriteWaitsFor) {
  Run("mongo");
  std::string concern;
  script.reply = [&](int member, const std::string& command) {
    if (command.find("Concern") != std::string::npos) return http::JsonResponse(concern);
    if (command.find("Config") != std::string::npos) return http::JsonResponse(R"({"ok": 0, "errmsg": "denied"})");
    return http::JsonResponse(fmt::format(
        R"({{"ok": 1, "setName": "rs", "me": "db-{}:1", "primary": "db-0:1", "ismaster": {}, "secondary": {},
             "arbiterOnly": {}, "hosts": ["db-0:1", "db-1:1"], "arbiters": ["db-2:1"],
             "lastWrite": {{"lastWriteDate": {{"$date": "2026-01-01T00:00:00Z"}}}}}})",
        member, member == 0, member == 1, member == 2));
  };
  for (const char* waits : {R"({"ok": 1, "defaultWriteConcern": {"w": "majority"}})",
                            R"({"ok": 0, "errmsg": "requires authentication"})"}) {
    concern = waits;
    EXPECT_EQ(Refused(1), Reason::kQuorumWouldBeLost);
    EXPECT_EQ(Refused(2), std::nullopt);
  }
  fragile_drain = true;
  EXPECT_EQ(Refused(1), std::nullopt);
  fragile_drain.reset();
  concern = R"({"ok": 1, "defaultWriteConcern": {"w": 1}})";
  EXPECT_EQ(Refused(1), std::nullopt);
}

TEST_F(ScriptedTest, PerconasStaleListGivesWayToTheMembersOwnWord) {
  const std::string labels =
      "app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: shop, "
      "app.kubernetes.io/replset: rs0, app.kubernetes.io/component: mongod";
  cluster.AddSet("db", 3, labels);
  const kube::Resource kind = cluster.Profiles().Find("percona-mongodb")->recognise.operators.at(0).resource;
  cluster.Add(kind,
              "metadata: {namespace: shop, name: shop}, spec: {replsets: [{name: rs0, size: 3}]}, status: {state: "
              "error, replsets: {rs0: {members: {db-0: {stateStr: PRIMARY}, db-1: {stateStr: SECONDARY}}}}}");
  workload = {nullptr, cluster.FindOperatorObject("shop", {kind, "shop"})};
  EXPECT_EQ(Refused(1, rules::Departure::kDelete), Reason::kQuorumWouldBeLost);
  script.reply = [](int member, const std::string&) {
    return http::JsonResponse(fmt::format(
        R"({{"ok": 1, "setName": "rs0", "primary": "db-0:1", "ismaster": {}, "secondary": {},
             "lastWrite": {{"lastWriteDate": {{"$date": "2026-01-01T00:00:00Z"}}}}}})",
        member == 0, member != 0));
  };
  EXPECT_EQ(Refused(1, rules::Departure::kDelete), std::nullopt);
}

TEST_F(ScriptedTest, OnlyAStreamsLeaderIsBelievedAboutItsCopies) {
  Run("nats", 3, "ballast.dev/profile: nats");
  const char* stream_leader = "n1";
  script.reply = [&](int member, const std::string& path) {
    if (path == "/varz")
      return http::JsonResponse(fmt::format(R"({{"server_name": "n{}", "jetstream": {{"stats": {{}}}}}})", member));
    return http::JsonResponse(fmt::format(
        R"({{"meta_cluster": {{"leader": "n0", "replicas": [{{"name": "n1", "active": 9}}, {{"name": "n2", "active": 9}}]}},
             "account_details": [{{"stream_detail": [{{"cluster": {{"leader": "{}", "replicas": [
               {{"name": "n2", "active": 9, "lag": 1001}}]}}}}]}}]}})",
        stream_leader));
  };
  EXPECT_THAT(Refusal(0), HasSubstr("db-2 is not healthy, says db-1 (it is behind: /lag is above 1000)"));
  stream_leader = "elsewhere";
  EXPECT_EQ(Refused(0), std::nullopt);
}

TEST_F(ScriptedTest, ALoginGoesOnlyToAMemberThatAsksForOne) {
  Run("elasticsearch");
  script.secret = {{"elastic", "a long password"}};
  // What a TLS port makes of plain text: Elasticsearch hangs up, and Go's servers answer 400.
  for (const Result<http::Response>& answer :
       {Result<http::Response>(Error{"it closed the connection"}),
        Result<http::Response>(http::Response{400, "Client sent an HTTP request to an HTTPS server."})}) {
    script.reply = [&](int, const std::string&) { return answer; };
    Ask();
  }
  EXPECT_EQ(script.logins_sent, 0);
  script.wants_login = true;
  Ask();
  EXPECT_EQ(script.logins_sent, 3);
}

TEST_F(ScriptedTest, AListIsMatchedToSilentPodsByOrdinal) {
  cluster.Add(
      api::kApplicationProfiles,
      "metadata: {name: ring}, spec: {probe: {port: 1, requests: [{path: /, lists: [{entries: /a~1b, membership: true, "
      "firstId: 1, healthy: [{field: /seen, operator: AtMost, values: [5s]}]}]}]}}");
  Run("ring", 3, "ballast.dev/profile: ring");
  script.reply = [](int, const std::string&) {
    return http::JsonResponse(R"({"a/b": {"1": {"seen": "4.9s"}, "2": {"seen": 5000000000}, "3": {"seen": "1m2s"}}})");
  };
  EXPECT_THAT(Refusal(0), HasSubstr("(db-2 is not healthy, says db-0 (/seen is above 5s))"));
}

TEST_F(ScriptedTest, WithoutItsConfigurationMongoDbReleasesOneMemberAtATime) {
  Run("mongo", 5);
  std::string config = R"({"ok": 0, "code": 13, "errmsg": "requires authentication"})";
  script.reply = [&](int member, const std::string& command) {
    if (command.find("Config") != std::string::npos) return http::JsonResponse(config);
    return http::JsonResponse(
        fmt::format(R"({{"ok": 1.0, "setName": "rs", "me": "db-{}:1", "primary": "db-0:1", "ismaster": {},
                                               "secondary": {}, "lastWrite": {{"lastWriteDate": {{"$date": "2026-01-01T00:00:00Z"}}}}}})",
                    member, member == 0, member != 0));
  };
  EXPECT_EQ(rules::Margin(Ask()).MayGo(), 1);
  config =
      R"({"ok": 1, "config": {"members": [{"host": "db-0:1", "priority": 5}, {"host": "db-1:1"}, {"host": "db-2:1"},
                                               {"host": "db-3:1"}, {"host": "db-4:1"}]}})";
  const rules::Group group = Ask();
  EXPECT_EQ(rules::Margin(group).MayGo(), 2);
  EXPECT_THAT(group.members.at(1).unfit.value_or(""), HasSubstr("would move the primary back"));
}

TEST(ApplicationSpec, ARuleThatCouldNeverApplyIsAFault) {
  const auto problem = [](const std::string& probe) {
    return api::ParseApplicationSpec(lab::Must(ParseYaml("probe: {port: 1, " + probe + "}")).at(0).Root())
        .problem.value_or("");
  };
  EXPECT_EQ(problem("requests: [{path: /}]"), "");
  EXPECT_THAT(problem("requests: [{path: /}, {path: /, to: Leader}]"),
              HasSubstr("no earlier request has member.leads"));
  EXPECT_THAT(problem("requests: [{path: /, member: {leads: [{field: /a, operator: IsSelf}]}}]"),
              HasSubstr("member.id"));
  EXPECT_THAT(problem("maxLag: 1, requests: [{path: /}]"), HasSubstr("maxLag and a position"));
  EXPECT_THAT(problem("requests: [{path: /, needsLogin: true}]"), HasSubstr("must begin with"));
  EXPECT_THAT(problem("requests: [{path: '/ HTTP/1.0'}]"), HasSubstr("printable ASCII"));
}

TEST(HostsIn, ReadsEachFormOfAnAddress) {
  EXPECT_THAT(HostsIn("rabbit@db-0.nodes"), ElementsAre("db-0.nodes"));
  EXPECT_THAT(HostsIn("db-0.db/10.0.0.1:2888"), ElementsAre("db-0.db", "10.0.0.1"));
  EXPECT_THAT(HostsIn("[fd00::1]:8300"), ElementsAre("fd00::1"));
  EXPECT_THAT(HostsIn("fd00::1"), ElementsAre("fd00::1"));
}

}  // namespace
}  // namespace ballast::profiles
