#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <filesystem>

#include "common/base/system/files.h"
#include "tests/cluster/volumes/scripted_filesystem.h"
#include "tests/cluster/volumes/volume_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;
using Growth = VolumeTest;

struct statvfs FiguresOf(const std::string& path) {
  struct statvfs figures{};
  EXPECT_EQ(statvfs(path.c_str(), &figures), 0);
  return figures;
}

// Writes files at the pace that would fill the folder's present free space in 30 s, until a write fails.
class SteadyWriter {
 public:
  explicit SteadyWriter(const std::string& folder)
      : thread_([this, folder](const std::stop_token& stop) { Write(folder, stop); }) {}
  int Error() const { return error_; }

 private:
  void Write(const std::string& folder, const std::stop_token& stop) {
    constexpr Duration kGap = 100ms;
    const std::string piece(std::filesystem::space(folder).available / (30s / kGap), 'x');
    const MonoTime start = MonoNow();
    for (int number = 0; SleepFor(std::chrono::ceil<Duration>(start + number * kGap - MonoNow()), stop); ++number) {
      const Descriptor file(open(fmt::format("{}/{}", folder, number).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
      for (std::string_view rest = piece; !rest.empty();) {
        const ssize_t written = file ? write(*file, rest.data(), rest.size()) : -1;
        if (written < 0) return void(error_ = errno);
        rest.remove_prefix(written);
      }
    }
  }

  std::atomic<int> error_ = 0;
  std::jthread thread_;
};

// The figures that a folder had a minute ago, or at first.
ScriptedFilesystem::Script AMinuteLate(const std::string& path) {
  return [path, history = std::deque{std::pair{MonoNow(), FiguresOf(path)}}]() mutable {
    history.emplace_back(MonoNow(), FiguresOf(path));
    while (history[1].first <= MonoNow() - 60s) history.pop_front();
    return history.front().second;
  };
}

TEST_F(Growth, ASteadyWriterOutlastsThreeSlowExpansionsButNotOnFiguresAMinuteOld) {
  VolumeSpec spec{.ns = ns,
                  .claim = "fresh",
                  .size = MiB(320),
                  .annotations = {{kLimit, "4Gi"}, {kRoundTo, "32Mi"}, {"ballast.dev/lead-time", "12s"}},
                  .filesystem = Filesystem::kXfs,
                  .expansion_time = 5s};
  const std::string fresh = Mounted(spec);
  spec.claim = "stale";
  const std::string stale = driver->Provision(spec);
  const ScriptedFilesystem late_view(driver->MountPoint(StorageDriver::VolumeName(spec)), AMinuteLate(stale));
  StartAgent({"--interval=1s"});
  AwaitState("fresh", "ok");
  AwaitState("stale", "ok");

  const SteadyWriter fresh_writer(fresh);
  const SteadyWriter stale_writer(stale);
  Await("a forecast", [&] { return Metric("ballast_volume_time_until_full_seconds", "fresh").has_value(); });
  EXPECT_THAT(*Metric("ballast_volume_time_until_full_seconds", "fresh"),
              testing::AllOf(testing::Gt(5), testing::Lt(60)));
  std::uintmax_t least_free = UINTMAX_MAX;
  Await(
      "three expansions",
      [&] {
        least_free = std::min(least_free, std::filesystem::space(fresh).available);
        SleepFor(100ms, {});
        return fresh_writer.Error() != 0 || Events("fresh", "ResizeFinished").size() >= 3;
      },
      120s);
  RecordProperty("least_free_mib", static_cast<int>(least_free >> 20));
  RecordProperty("final_size", Capacity("fresh"));
  EXPECT_EQ(fresh_writer.Error(), 0);
  EXPECT_EQ(stale_writer.Error(), ENOSPC);
  EXPECT_THAT(AwaitEvent("fresh", "Resized").message, HasSubstr("lead time"));
}

TEST_F(Growth, InodeExhaustionAloneTriggersGrowth) {
  VolumeSpec spec = Growing("data", {{kIncrease, "100Mi"}});
  spec.size = MiB(300);
  spec.filesystem = Filesystem::kXfs;
  const std::string path = Mounted(spec);
  // A hundredth of the space for inodes, as an administrator may set it, leaves a few thousand.
  lab::Run({"xfs_growfs", "-m", "1", path});
  const auto create = [&path](int number) {
    return Descriptor(open(fmt::format("{}/{}", path, number).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  };
  int files = 0;
  while (create(files)) ++files;
  ASSERT_EQ(errno, ENOSPC);
  ASSERT_GT(FiguresOf(path).f_bavail, FiguresOf(path).f_blocks / 2);

  StartAgent();
  EXPECT_THAT(AwaitEvent("data", "Resized").message, HasSubstr("inodes are free"));
  AwaitState("data", "ok");
  EXPECT_EQ(Capacity("data"), "400Mi");
  EXPECT_TRUE(create(files));
}

}  // namespace
}  // namespace ballast::lab
