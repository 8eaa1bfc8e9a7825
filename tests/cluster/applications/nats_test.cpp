#include <fmt/core.h>

#include <algorithm>

#include "tests/cluster/applications/application_test.h"

namespace ballast::lab {
namespace {

class RealNatsTest : public ApplicationTest {
 protected:
  // One request in NATS' text protocol. Returns all that the server sent within two seconds.
  std::string Request(int member, const std::string& subject, const std::string& body) const {
    const std::string script = TheCluster().Files().Write(
        "nats-request",
        fmt::format("CONNECT {{}}\r\nSUB reply 1\r\nPUB {} reply {}\r\n{}\r\n", subject, body.size(), body));
    return Try({"socat", "-t2", fmt::format("OPEN:{},rdonly!!STDOUT", script),
                fmt::format("TCP:{}:4222,shut-none", Ip(member))})
        .value_or("");
  }

  bool TakesAWrite(int member) override {
    return Request(member, "orders", "x").find(R"("seq":)") != std::string::npos;
  }

  void StartNats(const std::string& jetstream, int members = 3) {
    Start(
        "nats:2-alpine",
        [=, this](int member, const Folder& volume) {
          // The chart can put a prefix before the pod's name.
          const std::string settings = fmt::format(
              "server_name: east-{1}\nlisten: {0}:4222\nhttp: {0}:8222\n{2}\n"
              "cluster {{name: lab, listen: {0}:6222, routes: [{3}]}}\n",
              Ip(member), Pod(member), fmt::format(fmt::runtime(jetstream), volume.Path()), ForEach("nats://{0}:6222"));
          return std::vector{Command{{"nats-server", "-c", volume.Write("nats.conf", settings)}}};
        },
        members);
  }
};

TEST_F(RealNatsTest, ThePeersOfABrokenMemberStayUntilItHasCaughtUp) {
  StartNats("jetstream {{store_dir: '{}'}}");
  AwaitWhole("nats");
  Await("a stream with three copies", [&] {
    Request(0, "$JS.API.STREAM.CREATE.orders", R"({"name":"orders","subjects":["orders"],"num_replicas":3})");
    return TakesAWrite(0);
  });
  SurvivesFaultsAndADrain("nats");
}

TEST_F(RealNatsTest, OfFiveServersTwoGoTogetherUnlessTheyShareAStream) {
  StartNats("jetstream {{store_dir: '{}'}}", 5);
  AwaitWhole("nats");
  std::vector<std::string> copies;
  Await("the stream's copies", [&] {
    Request(0, "$JS.API.STREAM.CREATE.orders", R"({"name":"orders","subjects":["orders"],"num_replicas":3})");
    for (const api::Need& need : Group().status.needs) {
      if (need.name == "the stream orders") copies = need.members.value();
    }
    return copies.size() == 3;
  });
  // A pod that lingers gets no signal, so its server would go on leading unasked.
  const std::string leader = Pod(Primary());
  std::ranges::stable_partition(copies, [&](const std::string& pod) { return pod != leader; });
  std::vector<int> others;
  for (int member = 0; member < size; ++member) {
    Annotate(kube::kPods, Pod(member), kLingerAnnotation, "true");
    if (std::ranges::count(copies, Pod(member)) == 0) others.push_back(member);
  }
  Await("a copy to go", [&] { return static_cast<bool>(Evict(copies[0])); });
  AwaitRefused(copies[1].back() - '0', "1 of the 3 copies of the stream orders");
  Await("a server with no copy to go too", [&] { return static_cast<bool>(Evict(Pod(others[0]))); });
  // A pod that lingers keeps its server.
  for (const int member : {copies[0].back() - '0', others[0]}) Killed().cause(member);
  Await("a write", [&] { return TakesAWrite(others[1]); });
}

TEST_F(RealNatsTest, TheLeaderStepsDownForAUserOfTheSystemAccountAndGoesWithoutIfTheLoginFails) {
  StartNats(R"(jetstream {{store_dir: '{}'}}
accounts {{SYS: {{users: [{{user: admin, password: open-sesame}}]}}, SHOP: {{jetstream: enabled, users: [{{user: shop, password: shop-sesame}}]}}}}
system_account: SYS
no_auth_user: shop)");
  AwaitWhole("nats");
  Await("a stream with three copies", [&] {
    Request(0, "$JS.API.STREAM.CREATE.orders", R"({"name":"orders","subjects":["orders"],"num_replicas":3})");
    return TakesAWrite(0);
  });
  for (const bool right : {true, false}) {
    const std::string secret = right ? "right" : "wrong";
    Apply(fmt::format(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: {0}}}, stringData: {{username: admin, password: {1}}}}}",
        secret, right ? "open-sesame" : "shut-sesame"));
    Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", secret);
    Await("the group to name it", [&] { return Group().spec.probe.secret_name == secret; });
    AwaitWhole("nats");
    const int leader = Primary();
    Drain(leader, (leader + 1) % 3);
    const auto attempt = Group().switchover.last_attempt;
    ASSERT_TRUE(attempt);
    EXPECT_EQ(attempt->from, Pod(leader));
    EXPECT_EQ(attempt->result == api::SwitchoverResult::kSucceeded, right) << attempt->message;
  }
  EXPECT_THAT(extender->Log() + Kubectl({"get", "replicagroups,events", "-o", "yaml"}),
              testing::Not(testing::HasSubstr("sesame")));
}

TEST_F(RealNatsTest, WithoutJetStreamItGoesByReadiness) {
  StartNats("");
  Await("the cause", [&] {
    return AwaitCondition("db", "ProfileConfirmed", "False", "GoingByReadiness").find("does not run JetStream") !=
           std::string::npos;
  });
  EXPECT_THAT(Evict("db-0"), IsAllowed());
}

}  // namespace
}  // namespace ballast::lab
