#include <fmt/core.h>
#include <gmock/gmock.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/rules/operations/misplacement.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/layout.h"
#include "common/rules/quorum/report.h"
#include "common/rules/quorum/wording.h"
#include "tests/unit/gate/objects.h"

// Sets of copies, from a stand-in whose replies are cut down from those of the real OpenSearch in tests/slow.
namespace ballast::profiles {
namespace {

using rules::Departure;
using rules::Reason;
using testing::HasSubstr;

std::optional<kube::NodeSelector> NoVolume(const std::string& /*claim*/) { return std::nullopt; }

class SearchCluster : public Members {
 public:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                              http::Call call) const override {
    if (pod.name == dead) return Error{"connection refused"};
    if (!other_reply.empty()) return http::JsonResponse(other_reply);
    if (call.target == "/") return http::JsonResponse(Dump({{"name", pod.name}, {"cluster_uuid", uuid}}));
    if (call.target.starts_with("/_cat/master")) return http::JsonResponse(R"([{"node": "db-0"}])");
    if (call.target.starts_with("/_cluster/health")) return http::JsonResponse(Dump({{"status", health}}));
    if (!shows_state) return http::Response{403};
    Json state;
    for (const std::string& node : nodes) {
      if (node != dead) state["nodes"]["id of " + node]["name"] = node;
    }
    for (const std::string& node : Split(voters, ' '))
      state["metadata"]["cluster_coordination"]["last_committed_config"].push_back("id of " + node);
    for (const auto& [index, copies] : indices) {
      for (const std::string& node : Split(copies, ' ')) {
        const bool placed = node != "-" && node != dead;
        const char* phase = !placed ? "UNASSIGNED" : node == filling ? "INITIALIZING" : "STARTED";
        state["routing_table"]["indices"][index]["shards"]["0"].push_back(
            {{"index", index}, {"state", phase}, {"node", placed ? Json("id of " + node) : Json()}});
      }
    }
    return http::JsonResponse(Dump(state));
  }

  std::vector<std::string> nodes;
  std::map<std::string, std::string> indices;  // the nodes of its one shard; "-" for a copy that has none
  std::string voters = "db-0 db-1 db-2";
  std::string health = "green";
  std::string uuid = "one";
  std::string dead;
  std::string filling;
  std::string other_reply;  // to every request
  bool shows_state = true;
};

class RememberingObjects : public gate::Objects {
 public:
  ReportPtr ReportOf(const api::ReplicaGroup& group) const override {
    return reports.contains(group.name) ? reports.at(group.name) : nullptr;
  }
  std::map<std::string, ReportPtr> reports;
};

class ShardsTest : public testing::Test {
 protected:
  void Run(int members, const std::string& set = "db", const std::string& labels = "app: db") {
    cluster.AddSet(set, members, labels, "", "opensearch");
    for (int i = 0; i < members; ++i) search.nodes.push_back(fmt::format("{}-{}", set, i));
  }

  api::ReplicaGroup Wanted(const std::string& set) const {
    return groups::DeriveGroups(cluster, {cluster.Set("shop", set)}).at(0).wanted;
  }

  rules::Group Ask(const std::string& set = "db") {
    const auto group = std::make_shared<const api::ReplicaGroup>(Wanted(set));
    cluster.Put(kube::kReplicaGroups, group);
    Facts facts = groups::FactsOf(cluster, group);
    for (kube::PodPtr& pod : facts.pods) {
      kube::Pod addressed = *pod;
      addressed.ip = "10.0.0.1";
      pod = std::make_shared<const kube::Pod>(addressed);
    }
    facts.report = cluster.reports[group->name] = AskMembers(facts, search);
    return groups::Assess(facts);
  }

  std::optional<Reason> Refused(const std::vector<int>& members, Departure departure = Departure::kEviction) {
    const rules::Group group = Ask();
    std::vector<const rules::Member*> leaving(members.size());
    std::ranges::transform(members, leaving.begin(), [&](int member) { return &group.members.at(member); });
    const rules::Objection objection = rules::MayLeave(group, departure, leaving);
    return objection ? std::optional(objection->reason) : std::nullopt;
  }

  RememberingObjects cluster;
  SearchCluster search;
};

TEST_F(ShardsTest, MembersGoTogetherUnlessTheyShareAShardOrTheVote) {
  Run(7);
  search.indices = {{"a", "db-3 db-4"}, {"b", "db-5 db-6"}};
  EXPECT_EQ(Refused({0, 3, 5}), std::nullopt);
  EXPECT_EQ(Refused({3, 4}), Reason::kShardWouldBeLost);
  EXPECT_EQ(Refused({0, 1}), Reason::kQuorumWouldBeLost);
  EXPECT_EQ(Refused({5, 6}, Departure::kScaleDown), Reason::kShardWouldBeLost);
}

TEST_F(ShardsTest, YellowKeepsOnlyTheLastCopies) {
  Run(5);
  search.health = "yellow";
  search.indices = {{"a", "db-0 db-1 -"}, {"b", "db-3 -"}, {"c", "db-2 db-4"}};
  EXPECT_EQ(Refused({0}), std::nullopt);
  EXPECT_EQ(Refused({3}), Reason::kShardWouldBeLost);
  search.filling = "db-4";
  EXPECT_EQ(Refused({2}), Reason::kShardWouldBeLost);
  EXPECT_EQ(Refused({4}), std::nullopt);
}

TEST_F(ShardsTest, ASingleYellowNodeMayGo) {
  Run(1);
  search.health = "yellow";
  search.voters = "db-0";
  search.indices = {{"a", "db-0 -"}};
  EXPECT_EQ(Refused({0}), std::nullopt);
}

TEST_F(ShardsTest, AnOnlyCopyGoesWithAWarningButItsClaimStays) {
  Run(3);
  search.indices = {{"logs", "db-1"}, {"a", "db-0 db-2"}};
  EXPECT_EQ(Refused({1}), std::nullopt);
  rules::Group group = Ask();
  EXPECT_THAT(rules::OutageWithout(group, group.members[1]).value(),
              HasSubstr("only copy of a shard of the index logs"));
  EXPECT_EQ(rules::OutageWithout(group, group.members[0]), std::nullopt);
  for (rules::Member& member : group.members) member.claims = {"data"};
  EXPECT_EQ(rules::MayDisrupt(group, group.members[1], Departure::kClaimDelete).value().reason, Reason::kLastCopy);
  EXPECT_FALSE(rules::MayDisrupt(group, group.members[0], Departure::kClaimDelete));
}

TEST_F(ShardsTest, ADeadVoterKeepsTheOthersAndIsStillKnownByItsPod) {
  Run(7);
  search.indices = {{"a", "db-3 db-4"}};
  Ask();
  search.dead = "db-2";
  EXPECT_EQ(Refused({1}), Reason::kQuorumWouldBeLost);
  EXPECT_EQ(Refused({3}), std::nullopt);
}

TEST_F(ShardsTest, WhileTheShardsAreNotAllKnownOneGoesAtATimeAndOnlyWhenGreen) {
  Run(7);
  search.indices = {{"a", "db-3 db-4"}};
  search.shows_state = false;
  EXPECT_EQ(Refused({3}), std::nullopt);
  EXPECT_EQ(Refused({3, 5}), Reason::kMaxUnavailableReached);
  search.shows_state = true;
  search.indices["b"] = "db-3 elsewhere";
  EXPECT_EQ(Refused({3}), std::nullopt);
  EXPECT_EQ(Refused({3, 5}), Reason::kMaxUnavailableReached);
  search.health = "yellow";
  EXPECT_EQ(Refused({5}), Reason::kApplicationObjects);
}

TEST_F(ShardsTest, WithoutTheVotersOneGoesAtATimeWhateverTheColour) {
  Run(7);
  search.indices = {{"a", "db-3 db-4 -"}};
  search.health = "yellow";
  search.voters = "";
  EXPECT_EQ(Refused({3}), std::nullopt);
  EXPECT_EQ(Refused({0, 1}), Reason::kMaxUnavailableReached);
}

TEST_F(ShardsTest, ThousandsOfShardsMakeASmallStatus) {
  Run(40);
  for (int i = 0; i < 5000; ++i)
    search.indices[fmt::format("logs-{}", i)] = fmt::format("db-{} db-{}", i % 40, (i + 1 + i / 40 % 19) % 40);
  const api::QuorumStatus status = rules::Summarise(*cluster.Nodes(), Ask(), NoVolume);
  EXPECT_GT(status.disruptions_allowed, 1);
  EXPECT_LT(api::StatusPatch({}, {.quorum = status}).size(), 30'000);
}

TEST_F(ShardsTest, CopiesInOneDomainAreReportedAndOnlyFixedOnesAreMoved) {
  cluster.SetClass("quorum: {topologyKeys: [zone]}");
  Run(6);
  search.indices = {{"a", "db-0 db-3"}};
  EXPECT_THAT(rules::WeakestDomain(*cluster.Nodes(), Ask(), NoVolume).value(), HasSubstr("the index a"));
  EXPECT_EQ(rules::FindMisplaced(*cluster.Nodes(), Ask(), NoVolume).size(), 0);

  cluster.Add(
      api::kApplicationProfiles,
      "metadata: {name: own}, spec: {recognise: [{images: [opensearch]}], probe: {port: 1, requests: [{path: /, "
      "shards: [{each: /shards/*, fixed: true}]}]}}");
  search.other_reply = R"({"shards": [["db-0", "db-3"], ["db-1", "db-2"], ["db-4", "db-5"]]})";
  EXPECT_THAT(rules::FindCrowding(*cluster.Nodes(), Ask(), NoVolume, "zone").at(0).voters,
              testing::ElementsAre("db-0", "db-3"));
  EXPECT_EQ(rules::FindMisplaced(*cluster.Nodes(), Ask(), NoVolume).size(), 2);
  EXPECT_EQ(Refused({0, 1}), std::nullopt);
  search.other_reply = R"({"shard": []})";
  EXPECT_EQ(Refused({0, 1}), Reason::kMaxUnavailableReached);
}

TEST_F(ShardsTest, NodeGroupsWithOneClusterIdAreOneGroupWhateverTheirLabels) {
  const std::string eck = "elasticsearch.k8s.elastic.co/cluster-name: db, elasticsearch.k8s.elastic.co/node-master: ";
  Run(3, "db", eck + "'true'");
  Run(2, "db-data", eck + "'false'");
  Run(2, "db-warm", "app: warm");
  Run(3, "other", "app: other");
  for (const char* set : {"db", "db-data", "db-warm"}) Ask(set);
  search.uuid = "another";
  Ask("other");
  EXPECT_EQ(Join(Wanted("db-data").StatefulSets(), ","), "db,db-data,db-warm");
  EXPECT_EQ(Join(Wanted("other").StatefulSets(), ","), "other");
}

}  // namespace
}  // namespace ballast::profiles
