#include <fmt/core.h>

#include "common/base/system/files.h"
#include "tests/cluster/applications/application_test.h"

namespace ballast::lab {
namespace {

class RealRabbitMqTest : public ApplicationTest {
 protected:
  std::optional<std::string> Call(int member, const char* method, const std::string& path,
                                  const std::string& body) const {
    return Curl(
        {"-u", "user:open-sesame", "-X", method, "-d", body, fmt::format("http://{}:15672/api/{}", Ip(member), path)});
  }

  // The reply waits for the queue's confirmation.
  bool TakesAWrite(int member) override {
    return Call(member, "POST", "exchanges/%2F/amq.default/publish",
                R"({"properties": {}, "routing_key": "orders", "payload": "x", "payload_encoding": "string"})") ==
           R"({"routed":true})";
  }

  // The nodes share one host's port mapper, so each has a prefix of its own, and its pod's IP for a host.
  Command Node(int member, const Folder& volume) const {
    const std::string settings = fmt::format(
        "listeners.tcp.1 = {0}:5672\nmanagement.tcp.ip = {0}\nmanagement.tcp.port = 15672\ndefault_user = user\n"
        "default_pass = open-sesame\nlog.console = true\ncluster_formation.peer_discovery_backend = "
        "classic_config\n{1}\n",
        Ip(member), ForEach("cluster_formation.classic_config.nodes.{1} = rabbit{1}@{0}", "\n"));
    return {
        {Installed("rabbitmq-server", "rabbitmq-server")},
        {fmt::format("PATH={}:{}", Installed("rabbitmq-server", ""), Environment("PATH").value()),
         "HOME=" + volume.Path(), fmt::format("RABBITMQ_NODENAME=rabbit{}@{}", member, Ip(member)),
         "RABBITMQ_USE_LONGNAME=true", fmt::format("RABBITMQ_DIST_PORT={}", 25672 + member),
         "RABBITMQ_MNESIA_BASE=" + volume.Path("data"), "RABBITMQ_LOG_BASE=" + volume.Path("log"),
         "RABBITMQ_CONFIG_FILE=" + volume.Write("rabbitmq.conf", settings),
         "RABBITMQ_ENABLED_PLUGINS_FILE=" + volume.Write("plugins", "[rabbitmq_management]."),
         // With this its script becomes the server, which can then be frozen.
         "RABBITMQ_ALLOW_INPUT=true",
         "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -setcookie lab +S 1 +sbwt none +sbwtdcpu none +sbwtdio none"}};
  }
};

TEST_F(RealRabbitMqTest, ThePeersOfABrokenMemberStayAndSoDoesANodeThatAQueueNeeds) {
  Start("rabbitmq:4-management",
        [this](int member, const Folder& volume) { return std::vector{Node(member, volume)}; });
  GiveSecret("rabbitmq-password: open-sesame");
  AwaitWhole("rabbitmq");

  ASSERT_TRUE(Call(0, "PUT", "queues/%2F/pair",
                   R"({"durable": true, "arguments": {"x-queue-type": "quorum", "x-quorum-initial-group-size": 2}})"));
  AwaitRefused(0, "says that db-0 must not stop now");
  ASSERT_TRUE(Call(0, "DELETE", "queues/%2F/pair", ""));
  ASSERT_TRUE(Call(0, "PUT", "queues/%2F/orders", R"({"durable": true, "arguments": {"x-queue-type": "quorum"}})"));
  SurvivesFaultsAndADrain("rabbitmq");
}

}  // namespace
}  // namespace ballast::lab
