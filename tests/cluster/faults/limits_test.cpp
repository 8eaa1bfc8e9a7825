#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "common/base/text.h"
#include "tests/cluster/faults/fault_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

class LimitsTest : public FaultTest {
 protected:
  // A sanitizer's own memory is counted too, so the bound is on growth.
  void ExpectBoundedMemory(const std::function<void()>& abuse) const {
    const Bytes before = extender->Memory("VmHWM");
    abuse();
    const Bytes peak = extender->Memory("VmHWM");
    std::cout << "peak memory " << (peak.count >> 20) << " MiB\n";
    EXPECT_LT(peak.count - before.count, MiB(Setting("BALLAST_MEMORY_SLACK_MIB", 64)).count);
  }
};

TEST_F(LimitsTest, A400MbBodyToTheWebhookIsRefusedInBoundedMemory) {
  ExpectBoundedMemory([&] {
    for (const char* framing : {"Content-Length: 400000000' -H 'Transfer-Encoding:", "Transfer-Encoding: chunked"}) {
      const std::string upload =
          fmt::format("head -c 400000000 /dev/zero | curl -sk -X POST -T - -H Expect: -H '{}' {}", framing,
                      extender->WebhookUrl("/admit/pod"));
      EXPECT_THAT(Must(RunCommand({{"sh", "-c", upload}}, 60s)).output,
                  HasSubstr("the body is larger than 8388608 bytes"))
          << framing;
    }
  });
  AwaitRecovery();
}

TEST_F(LimitsTest, FiveThousandWholeNodesAreWithinTheLimits) {
  StartExtender({.flags = {"--shortlist=0"}});
  std::vector<std::string> nodes(5000);
  const std::string images = Join(
      std::vector<std::string>(50, fmt::format(R"({{"names":["{}"],"sizeBytes":1}})", std::string(200, 'i'))), ",");
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i] = fmt::format(
        R"({{"metadata":{{"name":"n{0}","labels":{{"kubernetes.io/hostname":"n{0}"}}}},"status":{{"images":[{1}]}}}})",
        i, images);
  }
  const std::string request =
      fmt::format(R"({{"Pod":{},"Nodes":{{"items":[{}]}}}})", Get(kube::kPods, "db-0").Root().Dump(), Join(nodes, ","));
  ASSERT_GT(request.size(), 50'000'000);
  EXPECT_EQ(Must(JsonDocument::Parse(Must(Fetch(extender->SchedulerUrl("/filter"), request)).body))["Nodes"]["items"]
                .Items()
                .size(),
            5000);
}

TEST_F(LimitsTest, IdleConnectionsDoNotStarveTheApiServer) {
  std::vector<Descriptor> idle(800);
  for (Descriptor& connection : idle) ASSERT_TRUE(connection = Connect(kWebhookPort));
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  EXPECT_LT(extender->OpenDescriptors(), 620);
}

// A stand-in for members that misbehave: sends `opening`, and then `filler` for as long as anyone listens.
class EndlessServer {
 public:
  EndlessServer(const std::string& opening, const std::string& filler)
      : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (!listener_ || bind(*listener_, generic, size) != 0 || listen(*listener_, 64) != 0 ||
        getsockname(*listener_, generic, &size) != 0)
      throw std::runtime_error("cannot listen");
    port = ntohs(address.sin_port);
    thread_ = std::jthread([this, opening, filler](const std::stop_token& stop) {
      std::vector<Descriptor> callers;
      while (!stop.stop_requested()) {
        if (pollfd waiting{*listener_, POLLIN, 0}; poll(&waiting, 1, callers.empty() || filler.empty() ? 20 : 0) > 0) {
          send(*callers.emplace_back(accept4(*listener_, nullptr, nullptr, SOCK_CLOEXEC)), opening.data(),
               opening.size(), MSG_NOSIGNAL);
        }
        std::erase_if(callers, [&](const Descriptor& caller) {
          return send(*caller, filler.data(), filler.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno != EAGAIN;
        });
      }
    });
  }

  int port = 0;

 private:
  Descriptor listener_;
  std::jthread thread_;
};

TEST_F(LimitsTest, MembersThatHangOrAnswerWithoutEndAreUnknownAndCostNoMemory) {
  const std::string noise(64 << 10, 'x');
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  Annotate(kube::kStatefulSets, "db", "ballast.dev/profile", "etcd");
  ExpectBoundedMemory([&] {
    for (const auto& [opening, filler] :
         std::vector<std::pair<std::string, std::string>>{{"", ""},
                                                          {"HTTP/1.1 200 OK\r\nX: ", noise},
                                                          {"HTTP/1.1 200 OK\r\n\r\n", noise},
                                                          {chunked + "7fffffff\r\n", noise},
                                                          {chunked + "1;", noise}}) {
      const EndlessServer members(opening, filler);
      Patch(kube::kReplicaGroups, "db", fmt::format("spec: {{profile: etcd, probe: {{port: {}}}}}", members.port));
      EXPECT_THAT(Evict("db-0"), IsRefusedWith(filler.empty() ? "no whole reply" : "the reply is larger than"))
          << opening;
    }
  });
  EXPECT_TRUE(Ready());
}

using TenantTest = FaultTest;

TEST_F(TenantTest, AGroupSeesNeitherPodsNorSecretsOfAnotherNamespace) {
  const std::string other = ns + "-other";
  Apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: u, password: p}}");
  TheCluster().Apply(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", other));
  TheCluster().Apply(
      GroupYaml("db", fmt::format("replicas: 9, profile: etcd, probe: {{secretName: ../../{}/secrets/login}}", ns)),
      other);
  TheCluster().Apply(PodYaml("own", {.app = "db", .spec = "nodeName: a1"}), other);
  Await("the Secret to be refused", [&] {
    return testing::Value(Must(Api().Get({kube::kReplicaGroups, other, "db"}))["status"].Dump(),
                          HasSubstr("cannot read Secret"));
  });
  EXPECT_EQ(Must(Api().Get({kube::kReplicaGroups, other, "db"}))["status"]["members"].Items().size(), 1);
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  Must(Api().Delete({kube::kNamespaces, "", other}));
}

TEST_F(TenantTest, MembersThatHangDoNotHoldUpTheDrainsOfAnotherNamespace) {
  const EndlessServer members("", "");
  const std::string other = ns + "-hanging";
  TheCluster().Apply(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", other));
  TheCluster().Apply(GroupYaml("db", fmt::format("replicas: 3, profile: etcd, probe: {{port: {}}}", members.port)),
                     other);
  TheCluster().Apply(PodYaml("own", {.app = "db", .spec = "nodeName: a1"}), other);
  Await("the member to be asked", [&] {
    return testing::Value(Must(Api().Get({kube::kReplicaGroups, other, "db"}))["status"].Dump(),
                          HasSubstr("no whole reply"));
  });

  // More callers than the webhook has workers, each asking again as soon as it is refused.
  const auto ask = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_FALSE(extender->Allows(other, "own"));
  };
  std::vector<std::jthread> callers(40);
  for (std::jthread& caller : callers)
    caller = std::jthread([&](const std::stop_token& stop) { EXPECT_NO_THROW(ask(stop)); });
  Await("some to be turned away",
        [&] { return testing::Value(extender->Log(), HasSubstr("still waiting for other members")); });
  EXPECT_THAT(Evict("db-0"), IsAllowed());
  for (std::jthread& caller : callers) caller.request_stop();
  callers.clear();
  Must(Api().Delete({kube::kNamespaces, "", other}));
}

TEST_F(TenantTest, WithAClientCaOnlyItsHoldersMayAsk) {
  StartExtender({.flags = {"--webhook-client-ca-file=" + TheCluster().Ca().File()}});
  EXPECT_FALSE(Fetch(extender->WebhookUrl("/admit/eviction"), "{}"));
  const CertificateFiles caller = TheCluster().Ca().Issue("caller");
  EXPECT_THAT(lab::Run({"curl", "-sk", "--cert", caller.certificate, "--key", caller.key, "-d", "{}",
                        extender->WebhookUrl("/admit/eviction")}),
              HasSubstr("request.uid"));
}

TEST_F(TenantTest, TextFromAReviewStaysTextInLogsAndMakesNoSeries) {
  network.Divert(1);
  network.Cut();
  EXPECT_FALSE(extender->Allows(ns, R"(x\"} 1\nforged_metric{a=\"\u001b[2J)"));
  for (const std::string& line : Split(extender->Log(), '\n')) EXPECT_TRUE(JsonDocument::Parse(line)) << line;
  EXPECT_THAT(extender->Log(), testing::AllOf(HasSubstr("forged_metric"), testing::Not(HasSubstr("\x1b"))));
  EXPECT_THAT(Must(Fetch(extender->MetricsUrl())).body, testing::Not(HasSubstr("forged_metric")));
}

}  // namespace
}  // namespace ballast::lab
