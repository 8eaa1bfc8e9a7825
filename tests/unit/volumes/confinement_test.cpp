#include "agent/mounts/confinement.h"

#include <gtest/gtest.h>
#include <sys/vfs.h>

#include <thread>

#include "common/base/system/files.h"
#include "tests/lab/paths.h"
#include "tests/lab/service.h"

namespace ballast::agent {
namespace {

TEST(Confinement, AVolumeCanStillBeMeasuredButNoWayLeadsToItsFiles) {
  const lab::Folder folder;
  std::filesystem::create_directories(folder.Path("kubelet/pods/volume"));
  const std::string secret = folder.Write("kubelet/pods/volume/secret", "x");
  const std::string beside = folder.Write("kubeconfig", "x");
  std::filesystem::create_directory_symlink(folder.Path("kubelet/pods"), folder.Path("link"));
  // It binds only the thread that asks.
  std::jthread([&] {
    ASSERT_TRUE(ReadFile(secret));
    ASSERT_TRUE(GiveUpAccessTo({folder.Path("kubelet")}));
    for (const std::string& way : {secret, folder.Path("link/volume/secret"), "/proc/self/root" + secret})
      EXPECT_FALSE(ReadFile(way)) << way;
    std::error_code denied;
    EXPECT_FALSE(std::filesystem::remove(secret, denied));
    EXPECT_TRUE(ReadFile(beside));
    struct statfs figures{};
    EXPECT_EQ(statfs(folder.Path("kubelet/pods/volume").c_str(), &figures), 0);
  });
}

}  // namespace
}  // namespace ballast::agent
