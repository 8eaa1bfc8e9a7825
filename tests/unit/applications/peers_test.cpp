#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/profiles/built_in.h"
#include "common/profiles/valkey/valkey_report.h"

// Stand-ins, cut down from the replies of the servers in tests/slow/matrix.
namespace ballast::profiles::peers_test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Optional;

class PeersTest : public testing::Test, public Members {
 protected:
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& pod, Endpoint endpoint,
                              http::Call call) const override {
    if (tls_only && !endpoint.https) return http::Response{400};
    return reply(std::stoi(pod.uid), call.target);
  }

  // Each pod's UID is its ordinal.
  Report Ask(const std::string& profile) const {
    static const Registry kRegistry = BuiltIn();
    Facts facts{.group = std::make_shared<const api::ReplicaGroup>()};
    for (const std::string uid : {"0", "1", "2"}) {
      kube::Pod pod{{.name = "db-" + uid, .uid = uid}};
      pod.ip = "10.0.0.1";
      facts.pods.push_back(std::make_shared<const kube::Pod>(pod));
    }
    return kRegistry.Find(profile)->probe.ask(facts, *this);
  }

  static http::Response FromMinio(int status, const std::string& header = "Vary") {
    http::Response response{status};
    response.headers = {{"Server", "MinIO"}, {header, "1"}};
    return response;
  }

  std::function<http::Response(int member, const std::string& path)> reply;
  bool tls_only = false;
};

TEST_F(PeersTest, AServerThatSays200ToEverythingIsNotMinio) {
  reply = [](int, const std::string&) { return http::Response{200}; };
  EXPECT_FALSE(Ask("minio").heard);
}

TEST_F(PeersTest, MinioObjectsWhileADriveHealsAndIsUnwellWithoutAWriteQuorum) {
  tls_only = true;
  reply = [](int member, const std::string& path) {
    if (member == 0 || path.ends_with("live")) return FromMinio(200);
    if (path.ends_with("true")) return FromMinio(412, "X-Minio-Healing-Drives");
    return FromMinio(member == 1 ? 200 : 503);
  };
  const Report report = Ask("minio");
  EXPECT_THAT(report.needs, ElementsAre(Field(&rules::Need::kind, rules::Need::Kind::kCopies),
                                        Field(&rules::Need::why, HasSubstr("healed"))));
  EXPECT_EQ(report.needs.at(1).name, "db-1");
  EXPECT_EQ(report.Of("1")->problem, std::nullopt);
  EXPECT_THAT(report.Of("2")->problem, Optional(HasSubstr("too few drives")));
}

TEST_F(PeersTest, OfTwoEtcdMembersThatHaveLostEachOtherOnlyOneCounts) {
  bool cut = false;
  reply = [&](int member, const std::string& path) {
    if (path != "/metrics") {
      return http::JsonResponse(fmt::format(
          R"({{"header": {{"cluster_id": "9", "member_id": "{}"}}, "leader": "1", "health": "true",
               "members": [{{"ID": "1"}}, {{"ID": "2"}}, {{"ID": "3"}}]}})",
          member + 1));
    }
    std::string metrics = "# TYPE etcd_network_active_peers gauge\n";
    for (const int peer : {(member + 1) % 3, (member + 2) % 3}) {
      metrics += fmt::format("etcd_network_active_peers{{Local=\"{}\",Remote=\"{}\"}} {}\n", member + 1, peer + 1,
                             cut && member + peer == 3 ? 0 : 1);
    }
    return http::Response{200, metrics};
  };
  const auto troubled = [&] {
    return std::ranges::count_if(Ask("etcd").members, [](const auto& entry) { return entry.second.silent; });
  };
  EXPECT_EQ(troubled(), 0);
  cut = true;
  EXPECT_EQ(troubled(), 1);
}

TEST_F(PeersTest, ANatsServerThatIsCutOffOrOneOfTwoThatHaveLostEachOtherDoesNotCount) {
  std::array remotes{2, 2, 2};
  reply = [&](int member, const std::string&) {
    return http::JsonResponse(fmt::format(
        R"({{"server_name": "db-{}", "remotes": {}, "jetstream": {{"stats": {{}}}}, "meta_cluster": {{"leader": "db-0",
             "replicas": [{{"name": "db-1", "active": 5}}, {{"name": "db-2", "active": 5}}]}}}})",
        member, remotes.at(member)));
  };
  const auto troubled = [&] {
    return std::ranges::count_if(Ask("nats").members,
                                 [](const auto& entry) { return entry.second.problem.has_value(); });
  };
  EXPECT_EQ(troubled(), 0);
  remotes = {2, 1, 1};
  EXPECT_EQ(troubled(), 1);
  remotes = {1, 0, 1};
  EXPECT_EQ(troubled(), 1);
}

TEST(SentinelsTest, AReplicaOfTheRealPrimaryCountsOnceEverySentinelHasFoundIt) {
  std::vector<valkey::PodAnswer> answers;
  for (const std::string ordinal : {"0", "1", "2"}) {
    kube::Pod pod{{.name = "db-" + ordinal, .uid = ordinal}};
    pod.ip = "10.0.0." + ordinal;
    answers.push_back({std::make_shared<const kube::Pod>(pod), valkey::Server{.history = "new"},
                       valkey::Sentinel{.replicas = std::vector<std::string>{"10.0.0.2"}}});
  }
  // db-0 has come back, and still takes itself for the primary.
  answers[0].server = valkey::Server{.primary = true, .history = "old"};
  answers[1].server = valkey::Server{.primary = true, .history = "new", .followers = {{"10.9.9.9"}, {"10.0.0.2"}}};
  EXPECT_EQ(valkey::Combine(answers, true).Of("2")->problem, std::nullopt);
  answers[1].sentinel->replicas->clear();
  EXPECT_THAT(valkey::Combine(answers, true).Of("2")->problem,
              Optional(HasSubstr("not yet known to the sentinel of db-1")));
}

}  // namespace
}  // namespace ballast::profiles::peers_test
