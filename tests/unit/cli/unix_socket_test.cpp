#include "cli/cluster/unix_socket.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "common/base/system/process.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::cli {
namespace {

// The server sends two chunks of a reply, and never the last.
class UnixSocketTest : public testing::Test {
 protected:
  void SetUp() override {
    const std::string reply =
        folder.Write("reply", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n3\r\ntwo\r\n");
    server_ = lab::Must(Process::Start({{"socat", "-U", "UNIX-LISTEN:" + path, "OPEN:" + reply + ",ignoreeof"}},
                                       STDERR_FILENO, STDERR_FILENO));
  }

  // The outcome of the first call that finds the server listening.
  std::string Outcome(const http::Call& call) const {
    std::string outcome;
    lab::Await("the server", [&] {
      const auto response = SendOverUnixSocket(path, call);
      outcome = response ? std::to_string(response->status) : response.error().message;
      return outcome != "No such file or directory" && outcome != "Connection refused";
    });
    return outcome;
  }

  lab::Folder folder;
  const std::string path = folder.Path("socket");

 private:
  std::optional<Process> server_;
};

TEST_F(UnixSocketTest, KeepsTheDeadline) {
  EXPECT_EQ(Outcome({.target = "/", .timeout = 100ms}), "no whole reply in 100ms");
}

TEST_F(UnixSocketTest, KeepsTheLimitOnTheReply) {
  EXPECT_EQ(Outcome({.target = "/", .timeout = 1min, .reply_limit = Bytes{5}}), "body limit exceeded");
}

}  // namespace
}  // namespace ballast::cli
