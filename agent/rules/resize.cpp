#include "agent/rules/resize.h"

#include <algorithm>

namespace ballast::resize {
namespace {

// Sums and products of sizes, which annotations can make as large as 2^63.
__extension__ using Wide = __int128;

std::int64_t InodeThreshold(const Policy& policy, const Inodes& inodes) {
  return std::max(policy.inodes_threshold.Of(inodes.total), policy.min_free_inodes);
}

bool AwaitsInodes(const Policy& policy, const Usage& usage) {
  return policy.awaited.inodes && usage.inodes && usage.inodes->total < *policy.awaited.inodes;
}

Need NeedOf(const Policy& policy, const Facts& facts) {
  const Usage& usage = *facts.usage;
  if (usage.available.count < policy.threshold.Of(usage.capacity.count)) return Need::kBytes;
  if (usage.inodes && usage.inodes->free < InodeThreshold(policy, *usage.inodes)) return Need::kInodes;
  if (usage.available.count < facts.bytes.expected) return Need::kBytesSoon;
  if (usage.inodes && usage.inodes->free < facts.inodes.expected) return Need::kInodesSoon;
  return Need::kNone;
}

// The facts without the inodes, if a larger volume has proved to have no more of them.
Facts Curable(const Policy& policy, Facts facts) {
  if (AwaitsInodes(policy, *facts.usage)) facts.usage->inodes.reset();
  return facts;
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

// One resize serves both the need and the minimum, unless that was refused: a minimum that a quota has no room for
// must not let a volume fill that a step would have saved.
Bytes RequestFor(Need need, const ClaimState& claim, const Policy& policy, const Facts& facts) {
  const Bytes least = std::min(policy.min_size, *policy.limit);
  if (need == Need::kMinSize) return least;
  const Bytes stepped = NextRequest(claim, policy, facts);
  return facts.was_refused && stepped > claim.capacity ? stepped : std::max(stepped, least);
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

  const Facts curable = Curable(policy, facts);
  Need need = NeedOf(policy, curable);
  if (need == Need::kNone && claim.capacity < policy.min_size) need = Need::kMinSize;
  if (need == Need::kNone) {
    const Need incurable = NeedOf(policy, facts);
    return {incurable == Need::kNone ? State::kEnoughFree : State::kNotGrown, incurable};
  }
  if (IsShared(claim, *facts.usage, facts.shares_device)) return {State::kShared, need};
  if (claim.capacity >= *policy.limit) return {State::kAtLimit, need};
  if (!policy.expandable) return {State::kNotExpandable, need};
  const Bytes request = RequestFor(need, claim, policy, curable);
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
    return free < line + (policy.mark ? line / 5 : 0);
  };
  return low(usage.available.count, policy.threshold.Of(usage.capacity.count), usage.capacity.count) ||
         (usage.inodes && low(usage.inodes->free, InodeThreshold(policy, *usage.inodes), usage.inodes->total));
}

Problem MarkFor(State state, const Policy& policy, const std::optional<Usage>& usage) {
  if (state == State::kOff || state == State::kResize) return std::nullopt;
  if (!usage) return policy.mark;
  if (!NearlyFull(policy, *usage)) return std::nullopt;
  // Another agent of a shared volume, or this one before a restart, may have waited for longer than we have.
  if (state == State::kUnknown || state == State::kExpanding || state == State::kEnoughFree) return policy.mark;
  return std::string(NameOf(state));
}

// Half of what the step should add, which leaves room for a filesystem's overhead and is far more than its drift.
Awaited AwaitedAfter(const Decision& resize, const ClaimState& claim, const Usage& usage) {
  const Wide step = resize.request.count - claim.capacity.count;
  const auto raised = [](std::int64_t total, Wide gain) {
    return static_cast<std::int64_t>(std::min<Wide>(total + std::max<Wide>(gain / 2, 1), INT64_MAX));
  };
  Wide gain = std::min(step, step * usage.capacity.count / claim.capacity.count);
  // A filesystem that is larger than its claim has a part of the step already.
  if (resize.request > usage.capacity) gain = std::min<Wide>(gain, resize.request.count - usage.capacity.count);
  Awaited awaited{raised(usage.capacity.count, gain)};
  if (resize.need == Need::kInodes || resize.need == Need::kInodesSoon)
    awaited.inodes =
        raised(usage.inodes->total, gain * usage.inodes->total / std::max(usage.capacity, claim.capacity).count);
  return awaited;
}

// What was reached is forgotten: a filesystem that shrinks later, as ZFS does under snapshots, has still grown.
Awaited AwaitedFor(const Decision& decision, const ClaimState& claim, const Policy& policy,
                   const std::optional<Usage>& usage) {
  if (!usage || AwaitsExpansion(claim, policy, usage)) return policy.awaited;
  Awaited awaited = decision.state == State::kResize ? AwaitedAfter(decision, claim, *usage) : Awaited();
  if (AwaitsInodes(policy, *usage)) awaited.inodes = policy.awaited.inodes;
  return awaited;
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

Bytes RoomUntilLimit(const ClaimState& claim, const Policy& policy, const Usage& usage) {
  if (!policy.expandable || !policy.limit || *policy.limit <= claim.capacity || claim.capacity.count <= 0)
    return usage.available;
  // The filesystem keeps its share of overhead.
  const Wide usable = Wide{usage.used.count} + usage.available.count;
  const Wide more = usable * (policy.limit->count - claim.capacity.count) / claim.capacity.count;
  return {static_cast<std::int64_t>(std::min<Wide>(usage.available.count + more, INT64_MAX))};
}

bool AwaitsFilesystem(const Policy& policy, const Usage& usage) {
  if (!policy.previous_capacity) return false;
  const Wide before = policy.previous_capacity->count;
  if (policy.awaited.bytes > before) return usage.capacity.count < *policy.awaited.bytes;
  // The step is not known, as after pvc-autoresizer's resize, so only what is too small for any step is drift.
  const Wide drift = std::min<Wide>({before / 100, policy.round_to.count / 4, MiB(16).count});
  return usage.capacity.count >= before - drift && usage.capacity.count <= before + drift;
}

bool AwaitsExpansion(const ClaimState& claim, const Policy& policy, const std::optional<Usage>& usage) {
  return claim.Expanding() || (usage && AwaitsFilesystem(policy, *usage));
}

Decision Decide(const ClaimState& claim, const Policy& policy, const Facts& facts) {
  Decision decision = Judge(claim, policy, facts);
  decision.mark = MarkFor(decision.state, policy, facts.usage);
  decision.awaited = AwaitedFor(decision, claim, policy, facts.usage);
  return decision;
}

}  // namespace ballast::resize
