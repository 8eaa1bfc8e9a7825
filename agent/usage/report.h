#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/claims/inventory.h"
#include "agent/usage/sampler.h"

// What the agent's loop hands to scrapes. A published Report never changes, so any thread may read it.
namespace ballast::agent {

struct ResizeCounts {
  std::int64_t resized = 0;
  std::int64_t failed = 0;
  std::int64_t limit_reached = 0;
};

struct VolumeReport {
  const Volume* volume = nullptr;
  Reading reading;
  std::optional<double> seconds_until_full;
  std::optional<double> seconds_until_inodes_full;
  std::optional<double> seconds_until_limit;
  bool shared = false;
  resize::State state = resize::State::kOff;
  std::optional<Bytes> limit;
  bool marked = false;
  ResizeCounts counts;
};

struct Totals {
  double loop_seconds = 0;
  std::int64_t failed_writes = 0;
  std::int64_t failed_samples = 0;
};

// The node after one round of measuring.
struct Report {
  Volumes volumes;  // which the entries point into
  std::vector<VolumeReport> entries;
  Totals totals;
  std::size_t claim_watches = 0;
};

}  // namespace ballast::agent
