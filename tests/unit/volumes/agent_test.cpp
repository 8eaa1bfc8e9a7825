#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/claims/watch_plan.h"
#include "agent/mounts/kubelet_path.h"
#include "agent/usage/measure.h"
#include "agent/usage/metrics.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::agent {
namespace {

using testing::ElementsAre;

TEST(KubeletPath, KnowsEachKindOfClaim) {
  for (const std::string tail : {"kubernetes.io~csi/pv/mount", "kubernetes.io~local-volume/pv", "kubernetes.io~nfs/pv",
                                 "kubernetes.io~iscsi/pv", "kubernetes.io~fc/pv", "example.com~flex/pv"}) {
    EXPECT_EQ(ParseVolumePath("/k/pods", "/k/pods/uid/volumes/" + tail), (VolumePath{"uid", "pv"})) << tail;
  }
}

TEST(KubeletPath, IgnoresTheRest) {
  for (const char* path :
       {"/k/pods", "/k/pods/uid/volume-subpaths/pv/main/0", "/k/pods/uid/volumeDevices/kubernetes.io~csi/pv",
        "/k/pods/uid/volumes/kubernetes.io~projected/pv", "/k/pods/uid/volumes/kubernetes.io~empty-dir/pv",
        "/k/pods/uid/volumes/kubernetes.io~csi/pv", "/k/pods/uid/volumes/kubernetes.io~csi/pv/mount/inner",
        "/k/pods/uid/volumes/kubernetes.io~nfs/pv/mount", "/k/pods2/uid/volumes/kubernetes.io~nfs/pv",
        "/k/plugins/kubernetes.io/csi/driver/hash/globalmount"}) {
    EXPECT_FALSE(ParseVolumePath("/k/pods", path)) << path;
  }
}

TEST(MountTable, ReadsEscapesPropagationAndBinds) {
  const lab::Folder folder;
  const auto mounts = lab::Must(ReadMounts(folder.Write("mountinfo", R"(21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
22 21 8:1 /var/lib /a\040b\134c rw master:1 - ext4 /dev/sda1 rw
23 21 0:50 / /f rw - fuse.juicefs none rw
)")));
  ASSERT_EQ(mounts.size(), 3);
  EXPECT_TRUE(mounts[0].receives && !mounts[0].subfolder && !mounts[0].fuse);
  EXPECT_EQ(mounts[1], (Mount{22, mounts[0].device, "/a b\\c", false, true, true}));
  EXPECT_TRUE(mounts[2].fuse && !mounts[2].receives);
  EXPECT_FALSE(ReadMounts(folder.Path("missing")));
}

TEST(UsageOf, CountsReservedBlocksAsNeitherUsedNorAvailable) {
  const auto usage =
      UsageOf({.f_bsize = 4096, .f_blocks = 100, .f_bfree = 30, .f_bavail = 25, .f_files = 9, .f_ffree = 4});
  EXPECT_EQ(usage->capacity, KiB(400));
  EXPECT_EQ(usage->used, KiB(280));
  EXPECT_EQ(usage->available, KiB(100));
  EXPECT_EQ(usage->inodes->total, 9);
  EXPECT_EQ(usage->inodes->free, 4);
}

TEST(UsageOf, GivesNothingForASizeThatIsMissingOrImpossible) {
  EXPECT_FALSE(UsageOf({.f_bsize = 4096}));
  EXPECT_FALSE(UsageOf({.f_bsize = 4096, .f_blocks = ~0ULL}));
  EXPECT_FALSE(UsageOf({.f_bsize = 4096, .f_blocks = 1, .f_bfree = 2}));
}

TEST(Exposition, FollowsValuesStatesAndSeriesFromScrapeToScrape) {
  Report report{std::make_shared<const std::vector<Volume>>(std::vector<Volume>{{"a/b", "a", "b"}})};
  VolumeReport& entry = report.entries.emplace_back(VolumeReport{report.volumes->data()});
  Exposition exposition;
  const auto has = [&](const std::string& name, const std::string& rest) {
    std::string text;
    exposition.Append(report, text);
    return text.find("\nballast_volume_" + name + R"({namespace="a",persistentvolumeclaim="b")" + rest) !=
           std::string::npos;
  };
  EXPECT_FALSE(has("used_bytes", ""));
  entry.reading.sample = resize::Sample{{.used = GiB(5000)}};
  EXPECT_TRUE(has("used_bytes", "} 5368709120000\n"));
  entry.reading.sample->usage.used = {7};
  entry.seconds_until_full = 0.25;
  entry.state = resize::State::kStuck;
  EXPECT_TRUE(has("used_bytes", "} 7\n"));
  EXPECT_TRUE(has("time_until_full_seconds", "} 0.25\n"));
  entry.state = resize::State::kQuota;
  entry.limit = Bytes{INT64_MAX};
  EXPECT_TRUE(has("resize_state", ",state=\"quota\"} 1\n"));
  EXPECT_TRUE(has("limit_bytes", "} 9223372036854775808\n"));
}

TEST(WatchPlan, WidensOnlyAsFarAsItMust) {
  const std::set<std::string> claims{"a/1", "b/1", "b/2", "b/3", "c/1", "c/2"};
  using Range = WatchRange;
  EXPECT_EQ(PlanWatches(claims, 6).size(), 6);
  EXPECT_THAT(PlanWatches(claims, 5), ElementsAre(Range{"a", "1"}, Range{"b"}, Range{"c", "1"}, Range{"c", "2"}));
  EXPECT_THAT(PlanWatches(claims, 3), ElementsAre(Range{"a", "1"}, Range{"b"}, Range{"c"}));
  EXPECT_THAT(PlanWatches(claims, 2), ElementsAre(Range{}));
  EXPECT_THAT(PlanWatches({}, 2), testing::IsEmpty());
}

}  // namespace
}  // namespace ballast::agent
