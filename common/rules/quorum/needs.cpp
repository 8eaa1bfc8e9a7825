#include "common/rules/quorum/needs.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <tuple>

namespace ballast::rules {
namespace {

using Kind = Need::Kind;

// In the order of Need::Kind.
constexpr auto kTraits = std::to_array<NeedTraits>({
    {.reason = Reason::kQuorumWouldBeLost, .layout = true, .spreads = true},
    {.reason = Reason::kQuorumWouldBeLost, .layout = true, .spreads = true},
    {.reason = Reason::kNoSuccessor, .layout = true},
    {.reason = Reason::kShardWouldBeLost, .layout = true, .spreads = true},
    {.reason = Reason::kShardWouldBeLost, .layout = true},
    {.reason = Reason::kApplicationObjects},
    {.reason = Reason::kMaxUnavailableReached, .paces = true},
    {.reason = Reason::kMaxUnavailableReached, .paces = true},
    {.reason = Reason::kMaxUnavailableReached, .paces = true},
    {.reason = Reason::kQuorumWouldBeLost, .layout = true},
    {.reason = Reason::kShardWouldBeLost, .layout = true},
    {.reason = Reason::kShardWouldBeLost},
});

template <class Test>
int CountMembers(const Group& group, const Test& test) {
  return static_cast<int>(std::ranges::count_if(group.members, test));
}

// One need over all their members, which can spare only what the tightest of them can.
Need Fold(std::span<const Need> needs) {
  std::set<std::string> names;
  Need folded{.kind = Kind::kOtherShards, .name = "the other shards", .spare = INT32_MAX};
  for (const Need& need : needs) {
    names.insert(need.members->begin(), need.members->end());
    folded.size += need.size - static_cast<int>(need.members->size());
    folded.spare = std::min(folded.spare, need.spare);
  }
  folded.size += static_cast<int>(names.size());
  folded.members.emplace(names.begin(), names.end());
  return folded;
}

}  // namespace

const NeedTraits& TraitsOf(Kind kind) { return kTraits.at(static_cast<std::size_t>(kind)); }

bool Includes(const Need& need, const Member& member) {
  return need.members ? std::ranges::count(*need.members, member.name) > 0 : member.votes;
}

std::optional<Tally> Count(const Group& group) {
  const auto voters = group.Voters();
  if (!voters) return std::nullopt;
  // One that serves without a vote, such as an observer, is no voter that has gone missing. Nor is one that runs from
  // a new template, which the voters must restart with before a static member list can include it.
  const bool rolling =
      group.static_members && CountMembers(group, [](const Member& each) { return each.votes && each.Outdated(); }) > 0;
  const int stated = group.desired_voters.value_or(0);
  const int desired = stated - CountMembers(group, [&](const Member& each) {
                        const bool waits = rolling && each.pod && each.pod->ready && !each.Outdated();
                        return each.joining && (each.Healthy() || waits);
                      });
  Tally tally{.voters = *voters, .size = std::max(*voters, desired), .quorum = group.min_healthy.Of(*voters)};
  tally.needed = group.min_healthy.Of(tally.size);
  tally.healthy = CountMembers(group, [](const Member& each) { return each.votes && each.Healthy(); });
  // Where several owners make more pods than there should be, nothing tells which vote. So some that stay may not.
  const int surplus = tally.size - stated - CountMembers(group, [](const Member& each) { return each.scaled_away; });
  if (!group.actual_voters && surplus > 0 && !group.OneWorkload())
    tally.needed = std::max(tally.needed, group.min_healthy.Of(stated) + surplus);
  return tally;
}

std::vector<Need> NeedsOf(const Group& group) {
  const std::optional<Tally> tally = Count(group);
  std::vector<Need> needs;
  needs.reserve(group.needs.size() + 2);
  if (tally)
    needs.push_back(
        {group.assumed ? Kind::kAssumedQuorum : Kind::kQuorum, "voters", {}, 0, tally->size - tally->needed});
  std::ranges::copy_if(group.needs, std::back_inserter(needs), [&](const Need& need) { return tally || need.members; });
  if (const auto most = group.quorum.max_unavailable; tally && most)
    needs.push_back({Kind::kLimit, "maxUnavailable", {}, 0, *most});
  for (Need& need : needs) {
    if (!need.members) need.size = tally->size;
    need.spare = std::min(need.spare, need.size);
  }
  return needs;
}

std::vector<Spread> SpreadsOf(const Group& group, const Member& member) {
  std::vector<Spread> spreads;
  if (member.TakesSeat()) spreads.push_back({nullptr, group.PlannedVoters(), group.DomainCap()});
  for (const Need& need : group.needs) {
    if (TraitsOf(need.kind).spreads && need.spare > 0 && Includes(need, member))
      spreads.push_back({&need, need.size, need.spare});
  }
  return spreads;
}

std::vector<Need> Condense(std::vector<Need> needs) {
  constexpr std::size_t kMostNamed = 128;
  std::vector<Need> kept;
  std::vector<Need> rest;
  std::set<std::tuple<Kind, std::set<std::string>, int, int>> seen;
  for (Need& need : needs) {
    if (need.members &&
        !seen.insert({need.kind, {need.members->begin(), need.members->end()}, need.size, need.spare}).second)
      continue;
    (need.members && seen.size() > kMostNamed ? rest : kept).push_back(std::move(need));
  }
  if (!rest.empty()) kept.push_back(Fold(rest));
  return kept;
}

}  // namespace ballast::rules
