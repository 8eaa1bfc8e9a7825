#include "agent/resize/resizer.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/kube/quantity.h"

namespace ballast::agent {
namespace {

using kube::FormatQuantity;
using resize::State;

// The API server drops an event after an hour.
constexpr Duration kRepeatWarning = 30min;
// pvc-autoresizer's chart counts a claim at its limit this often, and alerts rely on the counter rising.
constexpr Duration kCountLimitEvery = 10s;

}  // namespace

bool ResizeOptions::Covers(const Claim& claim) const {
  return mode != Mode::kOff && (namespaces.empty() || std::ranges::find(namespaces, claim.ns) != namespaces.end());
}

bool ResizeOptions::CouldResize(const Claim& claim, const Class* storage_class) const {
  return Covers(claim) && storage_class != nullptr && (every_class || resize::IsEnabled(storage_class->rules));
}

void Resizer::SetClaim(ClaimStore::Ptr claim, std::shared_ptr<const Class> storage_class) {
  if (claim == claim_ && storage_class == class_) return;
  resize::Policy policy;
  if (claim && context_.options.Covers(*claim)) {
    policy = resize::ReadPolicy(claim->annotations, storage_class ? &storage_class->rules : nullptr,
                                context_.options.every_class);
  }
  if (policy.limit != policy_.limit || policy.increase != policy_.increase || policy.min_size != policy_.min_size ||
      storage_class != class_) {
    tracker_.ForgetRefusals();
  }
  if (claim && claim_ && claim->uid != claim_->uid) history_ = {};
  if (claim) history_.Merge(claim->annotations.Get(resize::kHistoryKey));
  claim_ = std::move(claim);
  class_ = std::move(storage_class);
  for (const std::string& warning : policy.warnings) {
    if (std::ranges::find(policy_.warnings, warning) == policy_.warnings.end()) Warn({"InvalidAnnotation", warning});
  }
  policy_ = std::move(policy);
}

void Resizer::Review(resize::Moment now, VolumeReport& report) {
  CollectAttempt(now.mono);
  static const resize::ClaimState kNoClaim;
  const resize::ClaimState& claim = claim_ ? claim_->state : kNoClaim;
  resize::Facts facts = tracker_.Observe(claim, policy_, report.reading.sample, now);
  facts.shares_device = report.volume->shares_device;
  report.seconds_until_full = facts.bytes.seconds_until_full;
  report.seconds_until_inodes_full = facts.inodes.seconds_until_full;
  if (!claim_) return;

  if (facts.usage) {
    const bool was_shared = std::exchange(shared_, resize::IsShared(claim, *facts.usage, facts.shares_device));
    // A claim that we do not watch may have been expanded by hand. If so, the next review knows.
    const bool recheck = shared_ && !was_shared && !context_.options.CouldResize(*claim_, class_.get());
    if (recheck) context_.claims.Doubt(report.volume->key);
    report.shared = shared_ && !recheck;
    if (policy_.opted_in && policy_.valid && !shared_) {
      history_.Add(now.wall, facts.usage->used);
      report.seconds_until_limit =
          history_.SecondsUntil(resize::RoomUntilLimit(claim, policy_, *facts.usage), facts.usage->used, now.wall);
    }
  }

  const resize::Decision decision = resize::Decide(claim, policy_, facts);
  Announce(decision, report.reading, now.mono);
  Act(decision, facts, now.mono);
  // Each new try would otherwise interrupt the state that alerts wait on.
  const bool retrying = decision.state == State::kResize && (state_ == State::kQuota || state_ == State::kRefused);
  if (!retrying) state_ = decision.state;
  report.state = state_;
  report.limit = policy_.limit;
  report.marked = policy_.mark.has_value();
  report.counts = counts_;
}

void Resizer::CollectAttempt(MonoTime now) {
  if (!attempt_ || attempt_->outcome.wait_for(0s) != std::future_status::ready) return;
  Attempt attempt = *std::exchange(attempt_, std::nullopt);
  const Claim& claim = *attempt.claim;
  const Status outcome = attempt.outcome.get();
  if (!outcome && !outcome.error().Conflict() && !outcome.error().NotFound()) {
    return HandleFailure(attempt, outcome.error(), now);
  }
  spent_version_ = claim.resource_version;
  backoff_.Reset();
  // Do not count on the watch, which may have stalled.
  if (claim_ && claim_->resource_version == spent_version_) context_.claims.Doubt(claim.Key());
  if (!outcome || !attempt.request) return;

  ++counts_.resized;
  awaited_ = attempt.request;
  tracker_.ForgetRefusals();
  const std::string message = fmt::format("PVC volume is resized to {} from {}: {}", FormatQuantity(*attempt.request),
                                          FormatQuantity(claim.state.capacity), attempt.why);
  log::Info(message, {{"claim", claim.Key()}});
  context_.events.Normal(kube::kClaims, claim, "Resized", message);
}

void Resizer::HandleFailure(const Attempt& attempt, const Error& error, MonoTime now) {
  ++context_.totals.failed_writes;
  if (attempt.request) ++counts_.failed;
  const int code = error.http_status;
  if (!attempt.request || (code / 100 != 4 && error.kind != Error::Kind::kDeclined) || code == 401 || code == 429) {
    write_after_ = now + backoff_.Next();
    return log::Warn("cannot patch a claim", {{"claim", attempt.claim->Key()}, {"error", error.message}});
  }
  // The API server gives a quota's refusal no code or reason of its own.
  const bool quota = error.message.find("exceeded quota") != std::string::npos;
  tracker_.Refused(quota ? resize::Refusal::kQuota : resize::Refusal::kOther, now);
  Warn({quota ? "ResizeQuotaExceeded" : "ResizeRefused",
        fmt::format("The request for {} was refused: {}", FormatQuantity(*attempt.request), error.message)});
}

void Resizer::Announce(const resize::Decision& decision, const Reading& reading, MonoTime now) {
  if (decision.state == State::kInvalid && state_ != State::kInvalid) ++counts_.failed;
  if (decision.state == State::kAtLimit && now >= count_limit_at_) {
    ++counts_.limit_reached;
    count_limit_at_ = now + kCountLimitEvery;
  }

  const resize::ClaimState& claim = claim_->state;
  if (decision.state == State::kOff || claim.capacity == Bytes()) {
    awaited_.reset();
  } else if (claim.Expanding()) {
    awaited_ = claim.request;
  } else if (awaited_ && claim.capacity >= *awaited_ && reading.sample &&
             !resize::AwaitsExpansion(claim, policy_, reading.sample->usage)) {
    awaited_.reset();
    context_.events.Normal(kube::kClaims, *claim_, "ResizeFinished",
                           fmt::format("The volume has grown to {}", FormatQuantity(claim.capacity)));
  }

  std::optional<Notice> warning =
      decision.state == State::kUnknown ? WarningFor(reading) : WarningFor(decision, *claim_, policy_);
  // The last one is remembered past its end, so that a volume which hovers at its threshold is reported once.
  if (!warning || (warning == warning_ && now < repeat_warning_at_)) return;
  Warn(*warning);
  warning_ = std::move(warning);
  repeat_warning_at_ = now + kRepeatWarning;
}

void Resizer::Act(const resize::Decision& decision, const resize::Facts& facts, MonoTime now) {
  const bool resizing = decision.state == State::kResize;
  if (context_.options.mode != ResizeOptions::Mode::kOn) {
    if (!resizing || std::exchange(rehearsed_request_, decision.request) == decision.request) return;
    const std::string message =
        fmt::format("Dry run: the claim would be resized to {} from {}: {}", FormatQuantity(decision.request),
                    FormatQuantity(claim_->state.capacity), Explain(decision.need, facts));
    log::Info(message, {{"claim", claim_->Key()}});
    return context_.events.Normal(kube::kClaims, *claim_, "WouldResize", message);
  }
  std::optional<std::string> history = policy_.opted_in ? history_.DueToStore(facts.now) : std::nullopt;
  if (!resizing && !history && decision.mark == policy_.mark && decision.awaited == policy_.awaited) return;
  if (attempt_ || claim_->resource_version == spent_version_ || now < write_after_) return;

  ClaimChange change{.mark = decision.mark, .awaited = decision.awaited, .history = std::move(history)};
  Attempt& attempt = attempt_.emplace(Attempt{claim_});
  if (resizing) {
    change.resize = {decision.request, facts.usage->capacity, facts.now};
    attempt.request = decision.request;
    attempt.why = Explain(decision.need, facts);
  }
  attempt.outcome = context_.writer.Write(*claim_, change);
}

void Resizer::Warn(const Notice& notice) {
  if (!claim_) return;
  log::Warn(notice.message, {{"claim", claim_->Key()}, {"reason", notice.reason}});
  context_.events.Warning(kube::kClaims, *claim_, notice.reason, notice.message);
}

}  // namespace ballast::agent
