#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"
#include "tests/slow/matrix/matrix.h"
#include "tests/slow/servers/recipes.h"

// Applications whose data has copies on some of the members.
namespace ballast::lab {
namespace {

std::string AsScript(const Command& command) {
  std::string script = "exec env";
  for (const auto& words : {command.environment, command.arguments}) {
    for (const std::string& word : words) script += " '" + word + "'";
  }
  return script;
}

// Members 0 and 1 are one shard, and so on.
class ValkeyCluster : public MatrixTest {
 protected:
  std::optional<std::string> Cli(int member, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"redis-cli", "-e", "-c", "-h", Ip(member)});
    return Client(std::move(arguments), 3s);
  }
  void Tell(int member, const std::vector<std::string>& command) const {
    Await(Pod(member) + " to take " + Join(command, " "), [&] { return Cli(member, command) == "OK"; });
  }
  // Each key is in another shard.
  bool TakesAWrite(int member) override {
    return std::ranges::all_of(kKeys, [&](const char* key) { return Cli(member, {"SET", key, "x"}) == "OK"; });
  }
  int Victim() const override { return leader ^ 1; }

  std::optional<Fault> FarBehind() override {
    return Fault{
        [this](int member) {
          Tell(member, {"CLIENT", "PAUSE", "600000", "WRITE"});
          Cli(leader, {"EVAL", "redis.call('SET', KEYS[1], string.rep('x', 2^25))", "1", kKeys.at(leader / 2)}).value();
        },
        [this](int member) { Cli(member, {"CLIENT", "UNPAUSE"}); }};
  }
  std::optional<Fault> Barred() override {
    const auto set = [this](const char* barred) {
      return [=, this](int member) { Tell(member, {"CONFIG", "SET", "cluster-replica-no-failover", barred}); };
    };
    return Fault{set("yes"), set("no")};
  }
  void PrepareForEmpty(int member) override {
    for (int peer = 0; peer < size; ++peer) {
      if (peer != member) Tell(peer, {"CLUSTER", "FORGET", ids.at(member)});
    }
    hosts->Revive(member);
    Follow(member);
  }
  void Follow(int member) {
    Tell(member, {"CLUSTER", "MEET", Ip(member ^ 1), "6379"});
    Tell(member, {"CLUSTER", "REPLICATE", Cli(member ^ 1, {"CLUSTER", "MYID"}).value()});
    for (const int each : {member, member ^ 1}) ids.at(each) = Cli(each, {"CLUSTER", "MYID"}).value();
  }

  static constexpr std::array kKeys{"b", "c", "a"};
  std::array<std::string, 6> ids;
};

TEST_F(ValkeyCluster, Matrix) {
  const auto recipe = [](int, const Folder&) {
    return std::vector{"mkdir -p data\nexec " + Installed("valkey-server", "valkey-server") +
                       " --bind $IP --bind-source-addr $IP --dir data --protected-mode no --repl-diskless-sync-delay 0"
                       " --cluster-enabled yes --cluster-node-timeout 5000 --cluster-announce-ip $IP"};
  };
  Launch("valkey", "bitnami/valkey-cluster", recipe, 6);
  Tell(0, {"CLUSTER", "ADDSLOTSRANGE", "0", "5460"});
  Tell(2, {"CLUSTER", "ADDSLOTSRANGE", "5461", "10922"});
  Tell(4, {"CLUSTER", "ADDSLOTSRANGE", "10923", "16383"});
  for (const int member : {2, 4}) Tell(member, {"CLUSTER", "MEET", Ip(0), "6379"});
  for (const int member : {1, 3, 5}) Follow(member);
  RunMatrix();
}

class OpenSearch : public MatrixTest {
 protected:
  std::optional<std::string> Call(int member, const char* method, const std::string& path,
                                  const std::string& body) const {
    return Client({"curl", "-fsS", "-H", "Content-Type: application/json", "-X", method, "-d", body,
                   fmt::format("http://{}:9200/{}", Ip(member), path)});
  }
  bool TakesAWrite(int member) override {
    return Call(member, "POST", "orders/_doc?timeout=5s", Dump({{"row", payload}})).has_value();
  }
  // A write waits for every copy, so none falls behind.
  std::optional<Fault> FarBehind() override { return std::nullopt; }
};

TEST_F(OpenSearch, Matrix) {
  Launch("opensearch", "opensearchproject/opensearch:3.6.0", [this](int member, const Folder& volume) {
    return std::vector{AsScript(OpenSearchNode({Pod(member), Ip(member), ForEach("{0}")}, member, volume))};
  });
  Await(
      "an index", [&] { return Call(0, "PUT", "orders", R"({"settings": {"number_of_replicas": 2}})").has_value(); },
      4min);
  RunMatrix();
}

class RabbitMq : public MatrixTest {
 protected:
  std::optional<std::string> Call(int member, const char* method, const std::string& path,
                                  const std::string& body) const {
    return Client({"curl", "-fsS", "-H", "Content-Type: application/json", "-u", "user:open-sesame", "-X", method, "-d",
                   body, fmt::format("http://{}:15672/api/{}", Ip(member), path)});
  }
  bool TakesAWrite(int member) override {
    const Json message{{"properties", Json::object()},
                       {"routing_key", "orders"},
                       {"payload", payload},
                       {"payload_encoding", "string"}};
    return Call(member, "POST", "exchanges/%2F/amq.default/publish", Dump(message)) == R"({"routed":true})";
  }
  void PrepareForEmpty(int member) override {
    Await(
        "the cluster to forget it",
        [&] {
          return Client({"env", "HOME=" + TheCluster().Files().Path(),
                         fmt::format("PATH={}:{}", Installed("rabbitmq-server", ""), Environment("PATH").value()),
                         "rabbitmqctl", "--erlang-cookie", "lab", "-l", "-n",
                         fmt::format("rabbit{}@{}", leader, Ip(leader)), "forget_cluster_node",
                         fmt::format("rabbit{}@{}", member, Ip(member))},
                        60s)
              .has_value();
        },
        3min);
  }
};

TEST_F(RabbitMq, Matrix) {
  // A port mapper that a node had started would be killed and frozen with it.
  const Service mapper = Background({Installed("rabbitmq-server", "epmd")});
  Launch("rabbitmq", "rabbitmq:4-management", [this](int member, const Folder& volume) {
    return std::vector{AsScript(RabbitMqNode({Pod(member), Ip(member), ForEach("{0}")}, member, volume))};
  });
  GiveSecret("rabbitmq-password: open-sesame");
  AwaitWhole("rabbitmq");
  ASSERT_TRUE(Call(0, "PUT", "queues/%2F/orders", R"({"durable": true, "arguments": {"x-queue-type": "quorum"}})"));
  RunMatrix();
}

}  // namespace
}  // namespace ballast::lab
