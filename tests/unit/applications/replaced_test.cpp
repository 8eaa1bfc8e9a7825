#include <gtest/gtest.h>

#include "common/groups/profile_choice.h"
#include "common/profiles/application.h"
#include "tests/unit/gate/objects.h"

namespace ballast::profiles {
namespace {

TEST(StoredProfile, OneThatHadABuiltInNameFirstKeepsItsWorkloadsAndGainsNone) {
  for (const std::string name : {"galera", "minio", "mysql"}) {
    gate::Objects cluster;
    cluster.AddSet("theirs", 3, "app: theirs", "", "own-build");
    cluster.AddSet("stock", 3, "app: stock", "", name == "galera" ? "mariadb-galera" : name);
    EXPECT_EQ(groups::ProfileOf(cluster, *cluster.Set("shop", "stock"))->name, name);

    cluster.Add(api::kApplicationProfiles,
                "metadata: {name: " + name + "}, spec: {recognise: [{images: [own-build]}]}");
    const auto written = cluster.Find<ApplicationProfile>("", name);
    EXPECT_EQ(written->problem, std::nullopt);
    EXPECT_EQ(groups::ProfileNamed(cluster, name).get(), &written->profile);
    EXPECT_EQ(groups::ProfileOf(cluster, *cluster.Set("shop", "theirs")).get(), &written->profile);
    EXPECT_EQ(groups::ProfileOf(cluster, *cluster.Set("shop", "stock"))->name, "generic");
  }
}

}  // namespace
}  // namespace ballast::profiles
