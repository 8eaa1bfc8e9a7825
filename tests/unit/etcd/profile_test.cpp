#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "common/base/text.h"
#include "common/groups/assess.h"
#include "common/profiles/built_in.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/placement.h"
#include "common/rules/quorum/report.h"

// States that a real etcd is hard to hold in, from a stand-in. tests/cluster/etcd has the rest.
namespace ballast::profiles {
namespace {

using rules::Reason;
using testing::HasSubstr;

struct Answer {
  int id = 0;  // 0 for silence
  int leader = 1;
  int term = 2;
  int cluster = 7;
  bool learner = false;
  bool healthy = true;
};

class StandIn : public Members {
 public:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint /*endpoint*/,
                              http::Call call) const override {
    const Answer answer = answers.at(pod.Ordinal().value());
    if (answer.id == 0) return Error{"connection refused"};
    if (call.target == "/health") return http::Response{answer.healthy ? 200 : 503, R"({"health":"true"})"};
    if (call.target == "/v3/auth/authenticate") {
      ++logins;
      return http::JsonResponse(R"({"token":"granted.1"})");
    }
    if (wants_token && call.headers.empty())
      return http::Response{400, R"({"message":"etcdserver: user name is empty"})"};
    if (call.target.ends_with("list")) return http::JsonResponse(fmt::format(R"({{"members":[{}]}})", Join(listed)));
    return http::JsonResponse(fmt::format(
        R"({{"header":{{"cluster_id":"{}","member_id":"{}"}},"leader":"{}","raftTerm":"{}","isLearner":{}}})",
        answer.cluster, answer.id, answer.leader, answer.term, answer.learner));
  }
  Result<SecretData> SecretOf(const api::ReplicaGroup& /*group*/, Duration /*timeout*/) const override {
    return SecretData{{"username", login.username}, {"password", login.password}};
  }

  std::vector<Answer> answers{{1}, {2}, {3}};
  std::vector<std::string> listed{R"({"ID":"1","name":"db-0"})", R"({"ID":"2","name":"db-1"})",
                                  R"({"ID":"3","name":"db-2"})"};
  bool wants_token = false;
  Login login;
  mutable std::atomic<int> logins = 0;
};

std::optional<bool> Quorate(const rules::Group& group) {
  const auto all = rules::QuorumConditions(rules::Topology({}), group, [](const auto&) { return std::nullopt; }, {});
  return std::ranges::find(all, rules::kQuorateCondition, &api::Condition::type)->status;
}

class EtcdProfileTest : public testing::Test {
 protected:
  // Pod db-N is Ready on node nN.
  rules::Group Assess() {
    auto group = std::make_shared<api::ReplicaGroup>();
    group->spec.profile = "etcd";
    auto set = std::make_shared<kube::StatefulSet>();
    set->name = "db";
    set->replicas = replicas;
    if (automatic) group->annotations = {{"ballast.dev/workload", "StatefulSet/db"}};
    group->status.answered_as = answered_as;
    set->annotations = set_annotations;
    facts = {.group = group, .profile = &profile, .sets = {set}, .report = facts.report, .now = now};
    for (std::size_t i = 0; i < etcd.answers.size(); ++i) {
      auto pod = std::make_shared<kube::Pod>();
      pod->uid = pod->name = fmt::format("db-{}", i);
      pod->owner_kind = "StatefulSet";
      pod->owner_name = "db";
      pod->node = fmt::format("n{}", i);
      pod->ip = fmt::format("10.0.0.{}", i);
      pod->ready = true;
      auto node = std::make_shared<kube::Node>();
      node->name = pod->node;
      node->labels = {{kube::kHostnameLabel, pod->node}};
      node->ready = true;
      facts.pods.push_back(pod);
      facts.nodes[pod->node] = node;
    }
    facts.report = AskMembers(facts, etcd);
    return groups::Assess(facts);
  }

  std::optional<Reason> Refused(std::size_t ordinal) {
    const rules::Group group = Assess();
    const rules::Objection objection = rules::MayDisrupt(group, group.members.at(ordinal));
    message = objection ? objection->message : "";
    return objection ? std::optional(objection->reason) : std::nullopt;
  }

  const Profile profile = Etcd();
  StandIn etcd;
  bool automatic = false;
  kube::Labels set_annotations;
  std::string answered_as;
  int replicas = 3;
  WallTime now;
  profiles::Facts facts;
  std::string message;
};

TEST_F(EtcdProfileTest, AnElectionIsNeitherALostQuorumNorLeaveToDeleteTheSurvivors) {
  ASSERT_EQ(Quorate(Assess()), true);
  now += 1h;
  etcd.answers = {{0}, {.id = 2, .healthy = false}, {.id = 3, .leader = 0}};
  const rules::Group electing = Assess();
  EXPECT_EQ(Quorate(electing), std::nullopt);
  EXPECT_TRUE(rules::MayDisrupt(electing, electing.members[0], rules::Departure::kDelete));
  EXPECT_TRUE(rules::MayDisrupt(electing, electing.members[1], rules::Departure::kDelete));
  EXPECT_TRUE(rules::MayDisrupt(electing, electing.members[2], rules::Departure::kDelete));

  now += 15s;
  const rules::Group broken = Assess();
  EXPECT_EQ(Quorate(broken), false);
  EXPECT_FALSE(rules::MayDisrupt(broken, broken.members[1], rules::Departure::kDelete));
}

TEST_F(EtcdProfileTest, APodNewerThanTheLastProbeIsNeitherHealthyNorKnownToBeDown) {
  etcd.answers[0].healthy = false;
  EXPECT_EQ(Quorate(Assess()), true);

  auto replaced = std::make_shared<kube::Pod>(*facts.pods[2]);
  replaced->uid = "new";
  facts.pods[2] = replaced;
  const rules::Group group = groups::Assess(facts);
  EXPECT_EQ(Quorate(group), std::nullopt);
  EXPECT_TRUE(rules::MayDisrupt(group, group.members.at(1), rules::Departure::kDelete));
  EXPECT_TRUE(rules::MayDisrupt(group, group.members.at(2), rules::Departure::kDelete));

  etcd.answers[2].healthy = false;
  Assess();
  now += 15s;
  EXPECT_EQ(Quorate(Assess()), false);
}

TEST_F(EtcdProfileTest, MembersThatOnlyBallastCannotReachAreNeverFreeToGo) {
  etcd.answers = {{1}, {}, {}};
  Assess();
  now += 1h;
  const rules::Group group = Assess();
  EXPECT_EQ(Quorate(group), std::nullopt);
  for (const rules::Member& member : group.members)
    EXPECT_TRUE(rules::MayDisrupt(group, member, rules::Departure::kDelete)) << member.name;
}

TEST_F(EtcdProfileTest, AReadyPodWhoseEtcdIsUnwellDoesNotCount) {
  EXPECT_EQ(Refused(0), std::nullopt);
  for (const Answer& unwell : {Answer{}, Answer{.id = 3, .leader = 0}, Answer{.id = 3, .healthy = false}, Answer{2}}) {
    etcd.answers[2] = unwell;
    EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
  }
}

TEST_F(EtcdProfileTest, NothingGoesWhileTheMembersAreUnknown) {
  Assess();
  facts.report = nullptr;
  EXPECT_THAT(groups::Assess(facts).unknown.value_or(""), HasSubstr("not been asked"));
  etcd.answers[2].cluster = 8;
  EXPECT_EQ(Refused(2), Reason::kStateUnknown);
  EXPECT_THAT(message, HasSubstr("2 different etcd clusters"));
  etcd.answers = {{}, {}, {}};
  EXPECT_EQ(Refused(0), Reason::kStateUnknown);
  EXPECT_THAT(message, HasSubstr("connection refused"));
}

TEST_F(EtcdProfileTest, WithoutAQuorumTheSurvivorsAreKept) {
  etcd.answers = {{.id = 1, .leader = 0}, {}, {}};
  EXPECT_EQ(Refused(0), Reason::kNeededForRecovery);
}

TEST_F(EtcdProfileTest, ASilentPodVotesUnlessEveryVoterIsAccountedFor) {
  etcd.answers[2] = {};
  etcd.listed[2] = R"({"ID":"3","name":"some-other-name"})";
  EXPECT_TRUE(Assess().members[2].votes);
  etcd.listed[2] = R"({"ID":"3","isLearner":true,"peerURLs":["http://db-2.db.shop.svc:2380"]})";
  EXPECT_FALSE(Assess().members[2].votes);
  etcd.listed.pop_back();
  EXPECT_FALSE(Assess().members[2].votes);
}

TEST_F(EtcdProfileTest, AVoterThatIsBeingScaledAwayIsNotReliedOn) {
  replicas = 2;
  EXPECT_EQ(Refused(0), Reason::kQuorumWouldBeLost);
  EXPECT_THAT(message, HasSubstr("db-2 is being scaled away"));
}

TEST_F(EtcdProfileTest, ALearnerHoldsItsDomain) {
  etcd.answers = {{1}, {.id = 2, .learner = true}, {}};
  etcd.listed = {R"({"ID":"1"})", R"({"ID":"2","isLearner":true})"};
  const rules::Group group = Assess();
  const rules::Topology topology({facts.nodes["n1"], facts.nodes["n2"]});
  const rules::Placement placement(topology, group, group.members[2], [](const std::string&) { return std::nullopt; });
  EXPECT_TRUE(placement.Check(topology.Find("n1").value()));
  EXPECT_FALSE(placement.Check(topology.Find("n2").value()));
}

TEST_F(EtcdProfileTest, TheLeaderOfTheLatestTermIsThePrimary) {
  etcd.answers = {{.id = 1, .leader = 1}, {.id = 2, .leader = 2, .term = 3}, {.id = 3, .leader = 3}};
  EXPECT_EQ(Assess().Primary()->name, "db-1");
  etcd.answers[1].leader = 0;
  EXPECT_EQ(Assess().Primary(), nullptr);
}

TEST_F(EtcdProfileTest, LogsInWhenRefusedAndKeepsTheToken) {
  etcd.wants_token = true;
  EXPECT_EQ(Refused(0), Reason::kStateUnknown);
  etcd.login = {"ballast", "secret"};
  EXPECT_EQ(Refused(0), std::nullopt);
  EXPECT_EQ(Refused(0), std::nullopt);
  EXPECT_EQ(etcd.logins, 3);
}

TEST_F(EtcdProfileTest, AShrinkingMemberListDoesNotLowerTheBar) {
  replicas = 5;
  EXPECT_EQ(Refused(0), Reason::kFragile);
  EXPECT_THAT(message, HasSubstr("It should have 5"));
}

TEST_F(EtcdProfileTest, AGuessThatNeverHadAnAnswerGoesByReadinessOneAtATime) {
  automatic = true;
  replicas = 5;
  etcd.answers = {{}, {}, {}, {}, {}};
  EXPECT_EQ(rules::Margin(Assess()).MayGo(), 1);
  EXPECT_THAT(Assess().probe.value().silence, HasSubstr("connection refused"));
}

TEST_F(EtcdProfileTest, SilenceIsUnknownOnceTheMembersHaveAnsweredOrAPersonNamedTheProfile) {
  automatic = true;
  EXPECT_EQ(Refused(0), std::nullopt);
  etcd.answers = {{}, {}, {}};
  EXPECT_EQ(Refused(0), Reason::kStateUnknown) << "this process remembers";

  facts.report = nullptr;
  answered_as = "etcd";
  EXPECT_EQ(Refused(0), Reason::kStateUnknown) << "the status remembers";

  answered_as = "zookeeper";
  EXPECT_EQ(Refused(0), std::nullopt);
  set_annotations = {{"ballast.dev/profile", "etcd"}};
  EXPECT_EQ(Refused(0), Reason::kStateUnknown);
}

TEST(EtcdRecognition, GoesByTheImagesName) {
  const auto recognised = [](const char* image) {
    const auto json = JsonDocument::Parse(fmt::format(
        R"({{"spec":{{"template":{{"spec":{{"containers":[{{"image":"logs"}},{{"image":"{}"}}]}}}}}}}})", image));
    return BuiltIn().ProfileOf(kube::ParseStatefulSet(json->Root())).name == "etcd";
  };
  for (const char* image : {"etcd", "example.com/coreos/etcd:v3.6.5", "registry:5000/etcd@sha256:00"})
    EXPECT_TRUE(recognised(image)) << image;
  for (const char* image : {"etcd/operator", "example.com/etcd-backup:1", "etcd:5000/postgres", ""})
    EXPECT_FALSE(recognised(image)) << image;
}

}  // namespace
}  // namespace ballast::profiles
