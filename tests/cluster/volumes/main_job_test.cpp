#include <sys/statfs.h>

#include "tests/cluster/volumes/volume_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;
using testing::Not;
using MainJob = VolumeTest;

TEST_F(MainJob, TheSixGaugesEqualStatfsForALaterMountAndVanishOnUnmount) {
  StartAgent({"--interval=1s"});
  const std::string path = Mounted({.ns = ns, .claim = "data", .size = MiB(400), .filesystem = Filesystem::kXfs});
  Fill(path, MiB(37));

  Await("the gauges to equal statfs", [&] {
    struct statfs real{};
    EXPECT_EQ(statfs(path.c_str(), &real), 0);
    return Metric(kCapacityBytes, "data") == real.f_blocks * real.f_bsize &&
           Metric("ballast_volume_available_bytes", "data") == real.f_bavail * real.f_bsize &&
           Metric(kUsedBytes, "data") == (real.f_blocks - real.f_bfree) * real.f_bsize &&
           Metric("ballast_volume_inodes", "data") == real.f_files &&
           Metric("ballast_volume_inodes_free", "data") == real.f_ffree &&
           Metric("ballast_volume_inodes_used", "data") == real.f_files - real.f_ffree;
  });
  EXPECT_GE(Metric(kUsedBytes, "data"), MiB(37).count);

  Unmount(path);
  Await("the gauges to vanish", [&] { return !Metric(kCapacityBytes, "data"); });
  EXPECT_THAT(agent->Scrape(), Not(HasSubstr("persistentvolumeclaim=")));
}

TEST_F(MainJob, AVolumeThatCrossesItsThresholdGetsOneLargerRequest) {
  StartAgent({"--interval=1s"});
  const std::string path = Mounted({.ns = ns,
                                    .claim = "data",
                                    .size = GiB(1),
                                    .annotations = {{kLimit, "10Gi"}, {kThreshold, "50%"}, {kIncrease, "1Gi"}},
                                    .filesystem = Filesystem::kXfs,
                                    .expansion_time = 2s});
  Fill(path, MiB(400));
  AwaitState("data", "ok");
  const auto before = static_cast<std::int64_t>(*Metric(kCapacityBytes, "data"));

  Fill(path, MiB(200));
  AwaitRequest("data", "2Gi");
  EXPECT_EQ(Annotation("data", kPreviousCapacity), std::to_string(before));

  EXPECT_THAT(AwaitEvent("data", "ResizeFinished").message, HasSubstr("2Gi"));
  AwaitState("data", "ok");
  AwaitRounds(2);
  EXPECT_EQ(Metric(kCapacityBytes, "data"), before + GiB(1).count);
  EXPECT_EQ(Request("data"), "2Gi");
  EXPECT_EQ(Metric("pvcautoresizer_success_resize_total", "data"), 1);
  ExpectOnce("data", "Resized");
  EXPECT_EQ(AwaitEvent("data", "Resized").type, "Normal");
}

}  // namespace
}  // namespace ballast::lab
