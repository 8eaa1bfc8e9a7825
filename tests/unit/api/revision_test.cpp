#include "common/api/revision.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <openssl/sha.h>

#include <array>

#include "common/api/application_profile.h"
#include "common/http/server.h"
#include "tests/lab/await.h"
#include "tests/unit/api/schema.h"

namespace ballast::api {
namespace {

constexpr std::array kKinds{kube::kReplicaGroups, kube::kSchedulingClasses, kApplicationProfiles};

// The schemas of each revision, from 1 up. Add lines, and change none that has been released.
constexpr std::array kDigests{
    "4a1becb91f9f162f",
};

std::string DigestOfSchemas() {
  std::string text;
  for (const kube::Resource& kind : kKinds) {
    const Json fields = schema::Crd(kind)["spec"]["versions"][0]["schema"].flatten();
    for (const auto& field : fields.items()) {
      if (!field.key().ends_with("/description")) text += field.key() + field.value().dump();
    }
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 8, ""));
}

std::string Category(int revision) { return fmt::format("ballast-revision-{}", revision); }

// With one kind for each revision given.
InstalledCrds InstalledAt(const std::vector<int>& revisions) {
  Json kinds;
  for (const int revision : revisions)
    kinds.push_back({{"name", kKinds.at(kinds.size()).plural}, {"categories", {"ballast", Category(revision)}}});
  http::Routes routes;
  if (!revisions.empty()) {
    routes["/apis/ballast.dev/v1alpha1"] = {
        "GET", [&kinds](const http::Request&) { return http::JsonResponse(Dump({{"resources", kinds}})); }};
  }
  const auto server = lab::Must(http::Server::Start({{"127.0.0.1", 0}, routes}));
  const std::string url = fmt::format("http://127.0.0.1:{}", server->Port());
  return lab::Must(ReadInstalledCrds(lab::Must(kube::Client::Create({.server = url}, "test"))));
}

TEST(CrdRevision, RisesWhenASchemaChanges) {
  EXPECT_EQ(DigestOfSchemas(), kDigests.back())
      << "a schema has changed: add its digest to kDigests, and raise kCrdRevision and the CRDs' category";
  EXPECT_EQ(kCrdRevision, std::ssize(kDigests));
}

TEST(CrdRevision, IsStatedByEveryCrd) {
  for (const kube::Resource& kind : kKinds)
    EXPECT_EQ(schema::Crd(kind)["spec"]["names"]["categories"], Json::array({"ballast", Category(kCrdRevision)}));
}

TEST(CrdRevision, EveryKindMustHaveThisOneOrALater) {
  constexpr int kOurs = kCrdRevision;
  EXPECT_EQ(InstalledAt({kOurs, kOurs, kOurs}), InstalledCrds::kCurrent);
  EXPECT_EQ(InstalledAt({kOurs, kOurs + 1, kOurs + 10}), InstalledCrds::kCurrent);
  EXPECT_EQ(InstalledAt({kOurs, kOurs - 1, kOurs}), InstalledCrds::kOutdated);
  EXPECT_EQ(InstalledAt({kOurs, kOurs}), InstalledCrds::kOutdated);
  EXPECT_EQ(InstalledAt({}), InstalledCrds::kNone);
}

}  // namespace
}  // namespace ballast::api
