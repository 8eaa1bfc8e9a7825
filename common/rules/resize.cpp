#include "common/rules/resize.h"

#include <algorithm>

namespace ballast::resize {
namespace {

// Sums and products of sizes, which annotations can make as large as 2^63.
__extension__ using Wide = __int128;

std::int64_t InodeThreshold(const Policy& policy, const Inodes& inodes) {
  return std::max(policy.inodes_threshold.Of(inodes.total), policy.min_free_inodes);
}

Need NeedOf(const Policy& policy, const Facts& facts) {
  const Usage& usage = *facts.usage;
  if (usage.available.count < policy.threshold.Of(usage.capacity.count)) return Need::kBytes;
  if (usage.inodes && usage.inodes->free < InodeThreshold(policy, *usage.inodes)) return Need::kInodes;
  if (usage.available.count < facts.bytes.expected) return Need::kBytesSoon;
  if (usage.inodes && usage.inodes->free < facts.inodes.expected) return Need::kInodesSoon;
  return Need::kNone;
}

// Room for two lead times: one passes before the next expansion is asked for, and one while it is under way.
Wide ForecastStep(const ClaimState& claim, const Facts& facts) {
  const Usage& usage = *facts.usage;
  const Wide for_bytes = Wide{2} * facts.bytes.expected - usage.available.count;
  if (!usage.inodes || usage.inodes->total <= 0) return for_bytes;
  // Filesystems add inodes in proportion to their size.
  const Wide missing_inodes = Wide{2} * facts.inodes.expected - usage.inodes->free;
  return std::max(for_bytes, missing_inodes * claim.capacity.count / usage.inodes->total);
}

Bytes NextRequest(const ClaimState& claim, const Policy& policy, const Facts& facts) {
  const Wide step = std::max(
      {Wide{policy.increase.Of(claim.capacity.count)}, Wide{policy.min_increase.count}, ForecastStep(claim, facts)});
  const Wide unit = policy.round_to.count;
  const Wide rounded = (claim.capacity.count + step + unit - 1) / unit * unit;
  return {static_cast<std::int64_t>(std::min<Wide>(rounded, policy.limit->count))};
}

bool InCooldown(const Policy& policy, WallTime now) {
  if (!policy.last_resize) return false;
  // A time far ahead comes from a wrong clock, and must not hold the claim until then.
  return std::chrono::abs(std::chrono::floor<Duration>(now - *policy.last_resize)) < policy.cooldown;
}

State ExpansionState(const ClaimState& claim, bool overdue) {
  if (!claim.Expanding()) return overdue ? State::kNotGrown : State::kExpanding;
  if (claim.trouble == ClaimState::Trouble::kInfeasible) return State::kInfeasible;
  if (claim.trouble == ClaimState::Trouble::kFailing) return State::kFailing;
  return overdue ? State::kStuck : State::kExpanding;
}

Decision Judge(const ClaimState& claim, const Policy& policy, const Facts& facts) {
  if (!policy.opted_in || claim.block || !claim.bound) return {State::kOff};
  if (!policy.valid) return {State::kInvalid};
  if (claim.capacity.count <= 0) return {State::kUnknown};
  if (AwaitsExpansion(claim, policy, facts.usage)) return {ExpansionState(claim, facts.overdue)};
  if (!facts.usage) return {State::kUnknown};
  if (facts.settling) return {State::kExpanding};

  const Need need = NeedOf(policy, facts);
  if (need == Need::kNone) return {State::kEnoughFree};
  if (IsShared(claim, *facts.usage, facts.shares_device)) return {State::kShared, need};
  if (claim.capacity >= *policy.limit) return {State::kAtLimit, need};
  if (!policy.expandable) return {State::kNotExpandable, need};
  const Bytes request = NextRequest(claim, policy, facts);
  if (request <= claim.capacity) return {State::kNoIncrease, need};
  if (InCooldown(policy, facts.now)) return {State::kCooldown, need};
  if (facts.refusal != Refusal::kNone)
    return {facts.refusal == Refusal::kQuota ? State::kQuota : State::kRefused, need};
  return {State::kResize, need, request};
}

// Past its threshold and into its last tenth. A marked claim needs a fifth more room, so that the mark does not flap.
bool NearlyFull(const Policy& policy, const Usage& usage) {
  const auto low = [&policy](std::int64_t free, std::int64_t threshold, std::int64_t total) {
    const std::int64_t line = std::min(threshold, total / 10);
    return free < line + (policy.mark.empty() ? 0 : line / 5);
  };
  return low(usage.available.count, policy.threshold.Of(usage.capacity.count), usage.capacity.count) ||
         (usage.inodes && low(usage.inodes->free, InodeThreshold(policy, *usage.inodes), usage.inodes->total));
}

std::string MarkFor(State state, const Policy& policy, const std::optional<Usage>& usage) {
  if (state == State::kOff || state == State::kResize) return "";
  if (!usage) return policy.mark;
  if (!NearlyFull(policy, *usage)) return "";
  // Another agent of a shared volume, or this one before a restart, may have waited for longer than we have.
  if (state == State::kUnknown || state == State::kExpanding || state == State::kEnoughFree) return policy.mark;
  return std::string(NameOf(state));
}

}  // namespace

std::string_view NameOf(State state) {
  switch (state) {
    case State::kOff:
      return "off";
    case State::kUnknown:
      return "unknown";
    case State::kInvalid:
      return "invalid";
    case State::kEnoughFree:
      return "ok";
    case State::kResize:
      return "due";
    case State::kExpanding:
      return "expanding";
    case State::kFailing:
      return "failing";
    case State::kInfeasible:
      return "infeasible";
    case State::kStuck:
      return "stuck";
    case State::kNotGrown:
      return "not_grown";
    case State::kAtLimit:
      return "at_limit";
    case State::kShared:
      return "shared";
    case State::kNotExpandable:
      return "not_expandable";
    case State::kNoIncrease:
      return "no_increase";
    case State::kCooldown:
      return "cooldown";
    case State::kQuota:
      return "quota";
    case State::kRefused:
      return "refused";
  }
  return "unknown";
}

bool IsShared(const ClaimState& claim, const Usage& usage, bool shares_device) {
  if (claim.capacity.count <= 0) return false;
  // Folders with quotas share a device too, but each shows its own size.
  const Wide size = std::max(claim.capacity, claim.request).count;
  return usage.capacity.count > (shares_device ? size + size / 8 : size + size / 2 + MiB(64).count);
}

bool AwaitsExpansion(const ClaimState& claim, const Policy& policy, const std::optional<Usage>& usage) {
  return claim.Expanding() || (usage && policy.previous_capacity == usage->capacity);
}

Decision Decide(const ClaimState& claim, const Policy& policy, const Facts& facts) {
  Decision decision = Judge(claim, policy, facts);
  decision.mark = MarkFor(decision.state, policy, facts.usage);
  return decision;
}

Bytes InitialRequest(Bytes own, Bytes largest_in_group, Bytes limit) {
  return std::max(own, std::min(largest_in_group, limit));
}

}  // namespace ballast::resize
