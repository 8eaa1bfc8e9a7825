#include "agent/rules/tracker.h"

#include <algorithm>

namespace ballast::resize {
namespace {

// After this long, free space that has not followed a larger capacity has really been used.
constexpr Duration kSettleTime = 5s;
constexpr Duration kFirstPause = 2s;
constexpr Duration kLongestPause = 1min;

}  // namespace

void Tracker::Record(const Sample& sample, const Policy& policy) {
  if (last_ && last_->begun == sample.begun) return;
  const Usage& usage = sample.usage;
  // A filesystem that is growing can show its new size with its old free space. Some, such as ZFS, vary a little in
  // size all the time, so a small change counts only if it is the one that was asked for.
  if (last_ && (usage.capacity.count - last_->usage.capacity.count > last_->usage.capacity.count / 100 ||
                (last_->usage.capacity.count < policy.awaited.bytes && usage.capacity.count >= policy.awaited.bytes))) {
    before_growth_ = {last_->usage, sample.begun};
  }
  if (before_growth_ &&
      (usage.available > before_growth_->usage.available || sample.begun - before_growth_->begun >= kSettleTime)) {
    before_growth_.reset();
  }
  last_ = sample;
  if (before_growth_) return;
  bytes_.Add(sample.begun, usage.used.count);
  if (usage.inodes) inodes_.Add(sample.begun, usage.inodes->total - usage.inodes->free);
}

bool Tracker::Overdue(const ClaimState& claim, const Policy& policy, const std::optional<Usage>& usage, Moment now) {
  if (!AwaitsExpansion(claim, policy, usage)) {
    awaited_since_.reset();
    return false;
  }
  if (!awaited_since_ || awaited_request_ != claim.request) awaited_since_ = now.mono;
  awaited_request_ = claim.request;
  if (now.mono - *awaited_since_ >= stuck_after_) return true;
  // The claim remembers for longer than this process, where the expansion is one that an agent asked for.
  return usage && AwaitsFilesystem(policy, *usage) && policy.last_resize &&
         now.wall - *policy.last_resize >= stuck_after_;
}

Facts Tracker::Observe(const ClaimState& claim, const Policy& policy, const std::optional<Sample>& sample, Moment now) {
  if (std::exchange(claim_capacity_, claim.capacity) != claim.capacity) claim_capacity_since_ = now.mono;
  Facts facts{.refusal = now.mono < retry_at_ ? refusal_ : Refusal::kNone,
              .now = now.wall,
              .was_refused = refusal_ != Refusal::kNone};
  if (sample) {
    Record(*sample, policy);
    const Usage& usage = facts.usage.emplace(sample->usage);
    facts.settling = before_growth_ || sample->begun < claim_capacity_since_;
    facts.bytes = bytes_.Predict(usage.available.count, policy.lead_time);
    if (usage.inodes) facts.inodes = inodes_.Predict(usage.inodes->free, policy.lead_time);
  }
  facts.overdue = Overdue(claim, policy, facts.usage, now);
  return facts;
}

void Tracker::Refused(Refusal refusal, MonoTime now) {
  refusal_ = refusal;
  pause_ = std::clamp(pause_ * 2, kFirstPause, kLongestPause);
  retry_at_ = now + pause_;
}

void Tracker::ForgetRefusals() {
  refusal_ = Refusal::kNone;
  pause_ = {};
}

}  // namespace ballast::resize
