#include "extender/certificates/rotation.h"

#include <gtest/gtest.h>

#include "extender/certificates/x509.h"

namespace ballast::certificates {
namespace {

constexpr Duration kLifetime = 90h;
constexpr WallTime kStart = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
constexpr const char* kName = "ballast-webhook.ballast-system.svc";

Stored Step(const Stored& stored, Duration elapsed, bool bundle_trusted = true) {
  return *Advance(stored, {kName, kLifetime, kStart + elapsed, bundle_trusted});
}

bool Accepted(const http::KeyPair& pair, const std::string& ca_bundle, Duration elapsed) {
  return UsableUntil(pair, ca_bundle, kName, kStart + elapsed).has_value();
}

TEST(Rotation, ServesAtOnceFromAnEmptySecret) {
  const Stored first = Step({}, 0h, false);
  EXPECT_EQ(UsableUntil(first.serving, first.ca_bundle, kName, kStart), kStart + kLifetime);
  EXPECT_TRUE(Accepted(first.serving, first.ca_bundle, -10min)) << "an API server's clock may be behind";
  EXPECT_FALSE(UsableUntil(first.serving, first.ca_bundle, "other.ballast-system.svc", kStart));
}

TEST(Rotation, ChangesNothingUntilAThirdOfTheLifetimeIsLeft) {
  const Stored first = Step({}, 0h);
  EXPECT_EQ(Step(first, 60h - 1s), first);
  EXPECT_NE(Step(first, 60h).next, http::KeyPair());
}

TEST(Rotation, ServesTheNextCertificateOnlyOnceItsCaIsTrusted) {
  const Stored first = Step({}, 0h);
  const Stored staged = Step(first, 60h);
  EXPECT_EQ(staged.serving, first.serving);
  EXPECT_FALSE(Accepted(staged.next, first.ca_bundle, 60h));
  EXPECT_EQ(Step(staged, 89h, false), staged);

  const Stored promoted = Step(staged, 61h);
  EXPECT_EQ(promoted, (Stored{staged.ca_bundle, staged.next}));
  EXPECT_TRUE(Accepted(first.serving, promoted.ca_bundle, 61h)) << "another replica may still serve the old one";
}

TEST(Rotation, AnExpiredCertificateGivesWayWithoutWaiting) {
  const Stored staged = Step(Step({}, 0h), 60h);
  const Stored late = Step(staged, 91h, false);
  EXPECT_EQ(late.serving, staged.next);
  EXPECT_LT(late.ca_bundle.size(), staged.ca_bundle.size());
}

TEST(Rotation, NeighbouringStatesAlwaysTrustEachOtherAndTheBundleStaysSmall) {
  Stored stored = Step({}, 0h);
  const std::size_t one_ca = stored.ca_bundle.size();
  for (Duration elapsed = 5h; elapsed < 5 * kLifetime; elapsed += 5h) {
    const Stored following = Step(stored, elapsed);
    ASSERT_TRUE(Accepted(following.serving, stored.ca_bundle, elapsed));
    ASSERT_TRUE(Accepted(stored.serving, following.ca_bundle, elapsed));
    ASSERT_LT(following.ca_bundle.size(), one_ca * 5 / 2);
    stored = following;
  }
}

TEST(Rotation, RepairsADamagedSecret) {
  const Stored good = Step({}, 0h);
  const Stored stranger = Step({}, 0h);
  const auto renamed = Issue("old-name.ballast-system.svc", kStart, kLifetime);
  for (const Stored& damaged : {
           Stored{"rubbish", good.serving},
           Stored{stranger.ca_bundle, good.serving},
           Stored{good.ca_bundle, {good.serving.certificate, stranger.serving.key}},
           Stored{good.ca_bundle, {"rubbish", good.serving.key}},
           Stored{good.ca_bundle, good.serving, stranger.serving},
           Stored{renamed->ca, renamed->pair},
       }) {
    const Stored repaired = Step(damaged, 1h);
    EXPECT_TRUE(Accepted(repaired.serving, repaired.ca_bundle, 1h));
    EXPECT_EQ(repaired.next, http::KeyPair());
  }
}

}  // namespace
}  // namespace ballast::certificates
