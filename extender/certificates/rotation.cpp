#include "extender/certificates/rotation.h"

#include <utility>

#include "extender/certificates/x509.h"

namespace ballast::certificates {

Result<Stored> Advance(Stored stored, const RotationFacts& facts) {
  stored.ca_bundle = WithoutExpired(stored.ca_bundle, facts.now);
  const auto serving_until = UsableUntil(stored.serving, stored.ca_bundle, facts.dns_name, facts.now);

  if (UsableUntil(stored.next, stored.ca_bundle, facts.dns_name, facts.now)) {
    if (!serving_until || facts.bundle_trusted) stored.serving = std::exchange(stored.next, {});
    return stored;
  }
  stored.next = {};
  if (serving_until && *serving_until - facts.now > facts.lifetime / 3) return stored;

  auto issued = Issue(facts.dns_name, facts.now, facts.lifetime);
  if (!issued) return issued.error();
  stored.ca_bundle += issued->ca;
  (serving_until ? stored.next : stored.serving) = std::move(issued->pair);
  return stored;
}

}  // namespace ballast::certificates
