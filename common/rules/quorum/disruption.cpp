#include "common/rules/quorum/disruption.h"

#include <algorithm>
#include <map>

#include "common/rules/quorum/wording.h"

namespace ballast::rules {
namespace {

// All that makes one kind of departure laxer than an eviction.
struct Excuses {
  bool down = false;             // restarting a broken member is how people repair a group
  bool scaled_away = false;      // that was judged when it was asked for
  bool stopping = false;         // the whole application is meant to stop
  bool max_unavailable = false;  // the limit is on members that are meant to come back
};
constexpr auto kExcuses = std::to_array<Excuses>({
    /* eviction   */ {},
    /* preemption */ {},
    /* delete     */ {.down = true, .scaled_away = true, .stopping = true},
    /* scale-down */ {.down = true, .scaled_away = true, .stopping = true, .max_unavailable = true},
    /* claim      */ {.down = true, .scaled_away = true, .stopping = true},
});

// On a node that is not Ready, a container may be running and voting whatever its status says.
bool CostsNothing(const Member& member) {
  constexpr std::array kNotRunning{Health::kAbsent,      Health::kUnscheduled, Health::kSettingUp,
                                   Health::kTerminating, Health::kNodeGone,    Health::kStopped};
  return std::ranges::count(kNotRunning, member.health) > 0 || (member.pod && member.pod->owner_kind == "Job");
}

// A Job's pod only borrows a claim, or fills one that holds nothing yet.
bool LosesData(const Member& member, Departure departure) {
  return (departure == Departure::kClaimDelete || member.terminating_claim) && !member.scaled_away &&
         member.health != Health::kSettingUp && !(member.pod && member.pod->owner_kind == "Job");
}

// Whether the need has a say in this member's departure.
bool Binds(const Need& need, const Member& member, const Excuses& excuses) {
  if (need.kind == Need::Kind::kLimit && excuses.max_unavailable) return false;
  if (!member.Down()) return true;
  // A member that says that it must not stop is not broken, whatever a sidecar does to its pod.
  if (need.kind == Need::Kind::kObjection && member.health == Health::kNotReady) return true;
  return !excuses.down && !TraitsOf(need.kind).paces;
}

// Whether the owner accepts an outage that no waiting could avoid. Nobody chose the class for a workload that has it
// from its namespace, so a majority that may not even be needed must not stop its drains.
bool AllowsFragileDrain(const Group& group, const Tally& tally, const Need& need) {
  return group.quorum.allow_fragile_drain.value_or(
      std::max(tally.size, group.PlannedVoters()) <= 1 ||
      (group.found_by_namespace && need.kind == Need::Kind::kAssumedQuorum));
}

}  // namespace

Margin::Margin(const Group& group)
    : group_(group),
      tally_(Count(group)),
      needs_(NeedsOf(group)),
      needs_with_(group.members.size()),
      counting_(needs_.size()),
      unnamed_(tally_ ? tally_->voters : 0) {
  std::multimap<std::string_view, std::size_t> naming;
  std::vector<std::size_t> of_voters;
  for (std::size_t i = 0; i < needs_.size(); ++i) {
    if (!needs_[i].members) {
      of_voters.push_back(i);
      continue;
    }
    for (const std::string& name : *needs_[i].members) naming.emplace(name, i);
  }
  for (std::size_t i = 0; const Member& member : group.members) {
    std::vector<std::size_t>& own = needs_with_[i++];
    if (member.votes) own = of_voters;
    for (auto [entry, end] = naming.equal_range(member.name); entry != end; ++entry) own.push_back(entry->second);
    std::ranges::sort(own);
    const bool counts = group.Counts(member);
    for (const std::size_t need : own) counting_[need] += counts ? 1 : 0;
    if (member.votes && !counts) unavailable_.push_back(&member);
    if (member.votes) --unnamed_;
  }
  if (const std::string key = group.quorum.one_domain_at_a_time.value_or(""); !key.empty())
    divisions_.push_back({key, [](const Member& member) { return member.domain; }});
  if (group.one_set_at_a_time) {
    divisions_.push_back({"StatefulSet", [](const Member& member) {
                            return member.stateful_set ? std::optional(member.stateful_set->name) : std::nullopt;
                          }});
  }
}

std::optional<Shortfall> Margin::Against(Departure departure, Leaving leaving) const {
  const Excuses& excuses = kExcuses.at(static_cast<std::size_t>(departure));
  if (excuses.stopping && group_.stopping) return std::nullopt;
  std::map<std::size_t, const Member*> concerned;  // by need
  std::vector<const Member*> judged;
  for (const Member* member : leaving) {
    if (CostsNothing(*member) || (excuses.scaled_away && member->scaled_away)) continue;
    if (!excuses.down || !member->Down()) judged.push_back(member);
    for (const std::size_t need : NeedsWith(*member)) {
      if (Binds(needs_[need], *member, excuses)) concerned.try_emplace(need, member);
    }
  }
  if (const auto reason = Unjudgeable(judged)) return Shortfall{*reason, judged.front()};
  for (const Member* member : leaving) {
    if (LosesData(*member, departure) && HasLastCopy(*member, leaving)) return Shortfall{Reason::kLastCopy, member};
  }
  for (const auto& [need, member] : concerned) {
    if (auto shortfall = Keeps(need, *member, leaving)) return shortfall;
  }
  const auto paced = std::ranges::find_if(judged, [](const Member* each) { return each->votes && !each->Down(); });
  return paced == judged.end() ? std::nullopt : WithinOnePart(**paced, leaving);
}

Objection Margin::Refuse(Departure departure, Leaving leaving) const {
  const std::optional<Shortfall> shortfall = Against(departure, leaving);
  return shortfall ? Objection({shortfall->reason, Explain(group_, *shortfall, departure, leaving)}) : std::nullopt;
}

const std::vector<std::size_t>& Margin::NeedsWith(const Member& member) const {
  return needs_with_.at(&member - group_.members.data());
}

std::optional<Reason> Margin::Unjudgeable(Leaving judged) const {
  if (judged.empty()) return std::nullopt;
  if (group_.unusable) return group_.unusable->reason;
  if (group_.unknown) return Reason::kStateUnknown;
  if (const auto& intent = group_.switchover.intent) {
    // One that is stuck may still take effect, but must not keep the rest of the group from a drain.
    const auto takes_part = [&](const Member* each) { return each->name == intent->from || each->name == intent->to; };
    if (intent->phase != api::Intent::Phase::kStuck || std::ranges::any_of(judged, takes_part))
      return Reason::kSwitchoverInProgress;
  }
  if (!tally_ && std::ranges::any_of(judged, &Member::votes)) return Reason::kSizeUnknown;
  return std::nullopt;
}

bool Margin::HasLastCopy(const Member& member, Leaving leaving) const {
  const auto dies_out = [&](std::size_t need) {
    const bool copies = needs_[need].kind == Need::Kind::kCopySet || needs_[need].kind == Need::Kind::kShard;
    return copies && counting_[need] == CountingAmong(leaving, need);
  };
  if (std::ranges::any_of(NeedsWith(member), dies_out)) return true;
  return std::ranges::none_of(group_.members, [&](const Member& other) {
    return !other.claims.empty() && other.shard == member.shard && group_.Counts(other) &&
           std::ranges::count(leaving, &other) == 0;
  });
}

int Margin::CountingAmong(Leaving leaving, std::size_t need) const {
  return static_cast<int>(std::ranges::count_if(leaving, [&](const Member* each) {
    return std::ranges::binary_search(NeedsWith(*each), need) && group_.Counts(*each);
  }));
}

std::optional<Shortfall> Margin::Keeps(std::size_t need, const Member& member, Leaving leaving) const {
  const Need& kept = needs_[need];
  const NeedTraits& traits = TraitsOf(kept.kind);
  Shortfall shortfall{traits.reason, &member, &kept, counting_[need] - CountingAmong(leaving, need)};
  if (shortfall.staying >= kept.Needed()) return std::nullopt;
  if (traits.paces || !tally_) return shortfall;
  // A need that is short only because members have gone gets no exception, or it would shrink to nothing.
  const bool accepted = kept.spare <= 0 && AllowsFragileDrain(group_, *tally_, kept);
  const bool alone = std::ranges::count_if(leaving, [&](const Member* each) { return Includes(kept, *each); }) == 1;
  if (accepted && alone && counting_[0] - CountingAmong(leaving, 0) >= tally_->size - (member.votes ? 1 : 0))
    return std::nullopt;
  shortfall.for_good = !accepted && (need == 0 ? tally_->Fragile() : kept.spare <= 0);
  if (need == 0 && shortfall.for_good) shortfall.reason = Reason::kFragile;
  if (need == 0 && !shortfall.for_good && !member.Healthy()) shortfall.reason = Reason::kNeededForRecovery;
  return shortfall;
}

std::optional<Shortfall> Margin::WithinOnePart(const Member& member, Leaving leaving) const {
  for (const Division& division : divisions_) {
    const auto part = division.part_of(member);
    const auto apart = [&](const Member* other) {
      return other != &member && other->votes && (!part || division.part_of(*other) != part);
    };
    if (unnamed_ > 0 || std::ranges::any_of(unavailable_, apart) || std::ranges::any_of(leaving, apart))
      return Shortfall{
          .reason = Reason::kOtherDomainUnavailable, .member = &member, .division = division.name, .part = part};
  }
  return std::nullopt;
}

int Margin::MayGo() const {
  struct Part {
    int going = 0;
    std::map<std::size_t, int> taken;  // by need
  };
  std::map<std::vector<std::string>, Part> parts;
  int most = 0;
  for (const Member& member : group_.members) {
    if (!member.votes || !group_.Counts(member) || Against(Departure::kEviction, std::array{&member})) continue;
    std::vector<std::string> names;
    names.reserve(divisions_.size());
    for (const Division& division : divisions_) names.push_back(division.part_of(member).value_or("/" + member.name));
    Part& part = parts[names];
    const auto has_room = [&](std::size_t need) { return counting_[need] - part.taken[need] > needs_[need].Needed(); };
    // One that only allowFragileDrain releases has no room, and goes alone.
    if (std::ranges::all_of(NeedsWith(member), has_room)) {
      for (const std::size_t need : NeedsWith(member)) ++part.taken[need];
      ++part.going;
    }
    most = std::max({most, part.going, 1});
  }
  return most;
}

}  // namespace ballast::rules
