#include "common/rules/primary/primary.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "common/kube/quantity.h"

namespace ballast::rules {
namespace {

// Revisions can stay mixed for good, under a partition or OnDelete. An update that has paused this long is over.
constexpr Duration kRolloutPause = 10min;

template <class Test>
std::vector<const Member*> Standbys(const Group& group, const Test& test) {
  std::vector<const Member*> found;
  for (const Member& member : group.members) {
    if (!member.primary && member.electable && member.node && test(*member.node)) found.push_back(&member);
  }
  return found;
}

// Only the fullest domains give primaries away. Any move to an emptier domain is a gain, but one from a domain that
// holds its fair share would have to be made up for by another.
bool Overfull(const PrimaryCounts& others, int own) {
  int total = 1;
  int fullest = own;
  for (const auto& [domain, count] : others) {
    total += count;
    fullest = std::max(fullest, count);
  }
  const int domains = std::max(1, static_cast<int>(others.size()));
  return own == fullest || own > (total + domains - 1) / domains;
}

std::optional<SwitchoverGoal> WishToBalance(const Group& group, const PrimaryCounts& counts) {
  const api::PrimaryPolicy& policy = *group.PrimaryPolicy();
  const Member& primary = *group.Primary();
  const auto domain = primary.node->labels.Find(policy.spread_by);
  if (!domain) return std::nullopt;
  const int here = PrimariesNear(policy, counts, *primary.node);
  const Fit fit = FitOf(policy.affinity, *primary.node);
  auto better = Standbys(group, [&](const kube::Node& node) {
    return !node.draining && !node.outdated && FitOf(policy.affinity, node) == fit &&
           PrimariesNear(policy, counts, node) < here;
  });
  if (better.empty() || !Overfull(counts, here + 1)) return std::nullopt;
  return SwitchoverGoal{
      api::SwitchoverCause::kBalance,
      fmt::format("the primary {} is in {}={}, which has more than its share of the class's primaries", primary.name,
                  policy.spread_by, *domain),
      std::move(better)};
}

// Lower lasts longer. Tools and scripts mark the nodes that they have yet to drain with any PreferNoSchedule taint.
int Transience(const kube::Node& node) {
  if (node.draining) return 3;
  if (node.outdated) return 2;
  return std::ranges::count(node.taints, kube::Taint::Effect::kPreferNoSchedule, &kube::Taint::effect) > 0 ? 1 : 0;
}

bool RollingUpdate(const Group& group, WallTime now) {
  std::map<std::string_view, std::string_view> revisions;  // by StatefulSet
  bool mixed = false;
  WallTime newest;
  for (const Member& member : group.members) {
    const auto revision = member.pod->labels.Find("controller-revision-hash");
    if (!revision) continue;
    mixed = revisions.try_emplace(member.pod->owner_name.View(), *revision).first->second != *revision || mixed;
    newest = std::max(newest, member.pod->created);
  }
  return mixed && now < newest + kRolloutPause;
}

}  // namespace

Fit FitOf(const kube::NodeAffinity& affinity, const kube::Node& node) {
  if (!affinity.required.Matches(node.name, node.labels)) return {};
  return {true, affinity.Weight(node.name, node.labels)};
}

int PrimariesNear(const api::PrimaryPolicy& policy, const PrimaryCounts& counts, const kube::Node& node) {
  if (policy.spread_by.empty()) return 0;
  const auto domain = node.labels.Find(policy.spread_by);
  if (!domain) return INT_MAX;
  const auto found = counts.find(*domain);
  return found == counts.end() ? 0 : found->second;
}

std::string SeatOfPrimary(const Group& group) {
  // The record changes in one step with the intent, whereas what the members show may lag behind it.
  if (group.switchover.intent) return group.switchover.intent->node;
  if (!group.switchover.node.empty()) return group.switchover.node;
  const bool has_primary = group.Primary() != nullptr;
  const auto holder = std::ranges::find_if(group.members, [&](const Member& member) {
    return member.node && (has_primary ? member.primary : member.likely_primary);
  });
  return holder == group.members.end() ? "" : holder->node->name;
}

std::optional<SwitchoverGoal> GoalFor(const Group& group, const PrimaryCounts& counts) {
  const kube::NodeAffinity& affinity = group.PrimaryPolicy()->affinity;
  const Member& primary = *group.Primary();
  const Fit fit = FitOf(affinity, *primary.node);
  auto better = Standbys(group, [&](const kube::Node& node) { return FitOf(affinity, node) > fit; });
  const auto goal = [&](const char* fault) {
    return SwitchoverGoal{api::SwitchoverCause::kAffinity,
                          fmt::format("the primary {} is on {}, {}", primary.name, primary.node->name, fault),
                          std::move(better)};
  };
  if (!fit.required) return goal("which does not match the class's primary.nodeAffinity");
  if (!better.empty()) return goal("and the class prefers other nodes");
  if (auto balance = WishToBalance(group, counts)) return balance;
  if (fit.weight == 0 && affinity.required.terms.empty() && !affinity.preferred.empty())
    return goal("which meets none of the class's preferences");
  return std::nullopt;
}

std::optional<SwitchoverGoal> GoalOffOutdatedNode(const Group& group,
                                                  const std::function<bool(const std::string&)>& holds_a_primary) {
  const kube::Node& own = *group.Primary()->node;
  if (!own.outdated) return std::nullopt;
  auto better = Standbys(group, [](const kube::Node& node) { return !node.outdated && !node.draining; });
  // Nodes that each hold a primary would wait for each other for ever. So the first of them by name gives way.
  const auto goes_by_itself = [&](const kube::Node& node) { return node.draining || !holds_a_primary(node.name); };
  if (better.empty() && Standbys(group, goes_by_itself).empty())
    better = Standbys(group, [&](const kube::Node& node) { return node.name > own.name; });
  if (better.empty()) return std::nullopt;
  return SwitchoverGoal{
      api::SwitchoverCause::kOutdatedNode,
      fmt::format("the primary {} is on {}, which is to be replaced", group.Primary()->name, own.name),
      std::move(better)};
}

SwitchoverGoal GoalToEvict(const Group& group, api::SwitchoverCause cause) {
  return {cause, fmt::format("the primary {} is to be evicted", group.Primary()->name),
          Standbys(group, [](const kube::Node&) { return true; })};
}

const api::PrimaryPolicy& PolicyOrDefault(const Group& group) {
  static const api::PrimaryPolicy kDefaults;
  return group.PrimaryPolicy() != nullptr ? *group.PrimaryPolicy() : kDefaults;
}

Problem Unsettled(const Group& group, WallTime now, api::SwitchoverCause cause) {
  if (const auto& operation = group.operations.current)
    return fmt::format("a {} is under way", api::Noun(operation->kind));
  if (group.unknown) return group.unknown;
  if (group.handover.unsettled) return group.handover.unsettled;
  // The primary is about to go either way, and a switchover costs less than a failover.
  const bool pressing = cause == api::SwitchoverCause::kDrain && !group.handover.by_operator;
  for (const Member& member : group.members) {
    if (!member.Healthy() && (!pressing || member.primary)) return member.name + " " + member.State();
    if (group.DisruptionHold(member) != nullptr) return member.name + " was just cleared for eviction";
    if (member.scaled_away && !pressing) return member.name + " is being scaled away";
    if (member.settles && !pressing) return member.name + " is within its settleTime";
  }
  if (std::ranges::count(group.members, true, &Member::primary) > 1) return "several members claim to be the primary";
  if (pressing) return std::nullopt;
  const auto voters = std::ranges::count(group.members, true, &Member::votes);
  if (const int wanted = group.Voters().value_or(0); voters < wanted)
    return fmt::format("only {} of its {} voters have a pod", voters, wanted);
  const bool to_evict = cause == api::SwitchoverCause::kRollout || cause == api::SwitchoverCause::kDrain;
  if (!to_evict && RollingUpdate(group, now)) return "a rolling update is under way";
  return std::nullopt;
}

Problem Unpromotable(const Group& group, const Member& member, api::SwitchoverCause cause) {
  using enum api::SwitchoverCause;
  if (!member.votes) return "has no vote";
  if (!member.Healthy() || member.scaled_away) return member.Healthy() ? "is being scaled away" : member.State();
  // An operator would move it off a cordoned node again.
  if (cause == kDrain && !group.handover.by_operator ? member.node->leaving : member.node->draining)
    return "is on a node that is cordoned or draining";
  if ((cause == kAffinity || cause == kBalance) && member.node->outdated) return "is on a node that is to be replaced";
  return member.unfit;
}

Problem Lagging(const api::SwitchoverPolicy& policy, const Lag& lag) {
  // The limit is named and not the lag, so that the status is not rewritten with each measurement.
  if (lag.bytes && *lag.bytes > policy.max_lag_bytes)
    return fmt::format("is more than {} behind (maxLagBytes)", kube::FormatQuantity(policy.max_lag_bytes));
  if (lag.time && *lag.time > policy.max_lag_time)
    return fmt::format("is more than {} behind (maxLagTime)", FormatDuration(policy.max_lag_time));
  return std::nullopt;
}

const Member& BestCandidate(const Group& group, const PrimaryCounts& counts,
                            const std::vector<const Member*>& candidates) {
  const api::PrimaryPolicy& policy = PolicyOrDefault(group);
  const api::SwitchoverStatus& status = group.switchover;
  return **std::ranges::min_element(candidates, {}, [&](const Member* member) {
    const bool just_failed = status.failures > 0 && status.last_attempt && status.last_attempt->to == member->name;
    const Fit fit = FitOf(policy.affinity, *member->node);
    // Less than a MiB or a second is noise, and would make the choice differ from one look to the next.
    const Lag lag = member->lag.value_or(Lag());
    // A rollout replaces the lowest ordinal last.
    const int rolled = member->Outdated() ? 1 + member->pod->Ordinal().value_or(0) : 0;
    return std::tuple(just_failed, Transience(*member->node), rolled, !fit.required, -fit.weight,
                      PrimariesNear(policy, counts, *member->node), lag.bytes.value_or(Bytes()).count / MiB(1).count,
                      lag.time.value_or(0s) / 1s, member->pod->ready_since, std::string_view(member->name));
  });
}

}  // namespace ballast::rules
