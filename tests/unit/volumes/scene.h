#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>

#include "agent/rules/tracker.h"

namespace ballast {
inline void PrintTo(Bytes bytes, std::ostream* out) { *out << bytes.count; }
}  // namespace ballast

namespace ballast::resize {

inline void PrintTo(State state, std::ostream* out) { *out << NameOf(state); }

inline Usage Disk(Bytes capacity, Bytes available, std::optional<Inodes> inodes = Inodes{100, 100}) {
  return {capacity, available, {capacity.count - available.count}, inodes};
}

// A full 10Gi volume that may grow to 100Gi, until a test says otherwise.
struct Scene {
  explicit Scene(const kube::Labels& more = {}) {
    for (const auto& [key, value] : more) annotations.Set(key, value);
  }

  Policy ThePolicy() const { return ReadPolicy(annotations, &storage_class, false); }
  Decision Decided() const { return Decide(claim, ThePolicy(), facts); }
  void SetSize(Bytes size) {
    claim.request = claim.capacity = size;
    facts.usage = Disk(size, {0});
  }

  kube::Labels annotations{{kLimitKey, "100Gi"}};
  StorageClass storage_class{"fast", {{kEnabledKey, "true"}}, true};
  ClaimState claim{.bound = true, .request = GiB(10), .capacity = GiB(10)};
  Facts facts{.usage = Disk(GiB(10), {0}), .now = *ParseTime("2030-01-01T12:00:00Z")};
};

}  // namespace ballast::resize
