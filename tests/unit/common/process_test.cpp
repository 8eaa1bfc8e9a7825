#include "common/base/system/process.h"

#include <gmock/gmock.h>

#include <csignal>

#include "common/base/system/pipe.h"
#include "common/base/text.h"
#include "tests/lab/await.h"
#include "tests/lab/service.h"

namespace ballast {
namespace {

using lab::CommandOutput;
using lab::Must;
using lab::RunCommand;

TEST(RunCommand, CollectsMoreThanAPipeHoldsFromBothStreams) {
  const CommandOutput ran =
      Must(RunCommand({{"sh", "-c", "head -c 300000 /dev/zero >&2; head -c 500000 /dev/zero; exit 7"}}, 1min));
  EXPECT_EQ(ran.errors.size(), 300000);
  EXPECT_EQ(ran.output.size(), 500000);
  EXPECT_EQ(ran.exit_code, 7);
}

TEST(RunCommand, DoesNotWaitForWhatTheCommandLeavesRunning) {
  const CommandOutput ran = Must(RunCommand({{"sh", "-c", "sleep 600 & echo $!"}}, 1min));
  const auto left = ParseInt(Trim(ran.output));
  ASSERT_TRUE(left);
  EXPECT_EQ(kill(static_cast<pid_t>(*left), SIGKILL), 0);
}

TEST(RunCommand, GivesUpAtItsTimeout) {
  EXPECT_EQ(RunCommand({{"sleep", "600"}}, 50ms).error().message, "sleep did not finish in 50ms");
}

TEST(RunCommand, PassesOnNoDescriptorButTheInput) {
  const Pipe pipe = Must(Pipe::Open());
  const Command probe{{"test", "-e", "/dev/fd/" + std::to_string(pipe.Inlet())}};
  EXPECT_EQ(Must(RunCommand(probe, 1min)).exit_code, 1);
  ASSERT_EQ(write(pipe.Inlet(), "typed\n", 6), 6);
  EXPECT_EQ(Must(RunCommand({.arguments = {"head", "-n", "1"}, .input = pipe.Outlet()}, 1min)).output, "typed\n");
}

}  // namespace
}  // namespace ballast
