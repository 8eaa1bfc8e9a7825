#include <fmt/core.h>

#include "common/base/system/files.h"
#include "tests/cluster/applications/application_test.h"
#include "tests/slow/servers/recipes.h"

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
};

TEST_F(RealRabbitMqTest, ThePeersOfABrokenMemberStayAndSoDoesANodeThatAQueueNeeds) {
  Start("rabbitmq:4-management", [this](int member, const Folder& volume) {
    return std::vector{RabbitMqNode({Pod(member), Ip(member), ForEach("{0}")}, member, volume)};
  });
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
