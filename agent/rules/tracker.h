#pragma once

#include <optional>

#include "agent/rules/resize.h"

namespace ballast::resize {

struct Sample {
  Usage usage;
  MonoTime begun;  // when the call that measured it started
};

struct Moment {
  MonoTime mono;
  WallTime wall;
};

// What one agent remembers of one volume, which turns its samples into the facts for Decide. Losing it is safe.
// For one thread. It is given the time, and does no I/O.
class Tracker {
 public:
  explicit Tracker(Duration stuck_after) : stuck_after_(stuck_after) {}

  // `now` is when `claim` was read; a sample begun before then may not show what the claim already does.
  Facts Observe(const ClaimState& claim, const Policy& policy, const std::optional<Sample>& sample, Moment now);

  // The API server turned a request down. The pause before the next one doubles each time.
  void Refused(Refusal refusal, MonoTime now);
  // Something has changed that may let a request through.
  void ForgetRefusals();

 private:
  void Record(const Sample& sample, const Policy& policy);
  bool Overdue(const ClaimState& claim, const Policy& policy, const std::optional<Usage>& usage, Moment now);

  const Duration stuck_after_;
  Growth bytes_;
  Growth inodes_;
  std::optional<Sample> last_;
  std::optional<Sample> before_growth_;  // with the time at which the growth was seen, while free space lags behind it

  Bytes claim_capacity_;
  MonoTime claim_capacity_since_;
  Bytes awaited_request_;
  std::optional<MonoTime> awaited_since_;

  Refusal refusal_ = Refusal::kNone;
  Duration pause_{};
  MonoTime retry_at_;
};

}  // namespace ballast::resize
