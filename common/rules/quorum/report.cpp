#include "common/rules/quorum/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/quorum/placement/layout.h"
#include "common/rules/quorum/wording.h"

namespace ballast::rules {
namespace {

// Keeps the status of a selector that matches far too much within the API server's size limit.
constexpr std::size_t kMostListed = 256;

api::Condition Make(std::string_view type, std::optional<bool> status, std::string_view reason, std::string message) {
  return {std::string(type), status, std::string(reason), std::move(message)};
}

Objection Unjudgeable(const Group& group) {
  if (group.unusable) return group.unusable;
  if (!group.Voters()) return Refusal{Reason::kSizeUnknown, "no StatefulSet gives the group's size; set spec.replicas"};
  return std::nullopt;
}

api::Condition Quorate(const Group& group, const Tally& tally) {
  if (group.unknown) return Make(kQuorateCondition, std::nullopt, Name(Reason::kStateUnknown), *group.unknown);
  if (tally.voters == 0) return Make(kQuorateCondition, false, "NoVoters", "the group has no voters");
  const std::string down = DescribeUnavailable(group);
  std::string count = fmt::format("{} of {} voters are healthy and quorum needs {}{}", tally.healthy, tally.voters,
                                  tally.quorum, down.empty() ? "" : "; " + down);
  std::vector<Need> needs{{.size = tally.quorum}};
  std::ranges::copy_if(group.needs, std::back_inserter(needs),
                       [](const Need& need) { return need.kind == Need::Kind::kShard; });
  // A member in an unknown state may well be serving. A quick rollout, for one, outruns the background probes.
  for (const bool surely : {false, true}) {
    const auto unmet = std::ranges::find_if(needs, [&](const Need& need) {
      return need.Needed() > std::ranges::count_if(group.members, [&](const Member& each) {
               return (surely ? each.Healthy() : !each.Down()) && Includes(need, each);
             });
    });
    if (unmet == needs.end()) continue;
    if (unmet->members) count += fmt::format("; {} has too few copies", unmet->name);
    return surely ? Make(kQuorateCondition, std::nullopt, Name(Reason::kStateUnknown), std::move(count))
                  : Make(kQuorateCondition, false, "TooFewHealthy", std::move(count));
  }
  return Make(kQuorateCondition, true, "EnoughHealthy", std::move(count));
}

api::Condition Fragile(const Tally& tally) {
  if (!tally.Fragile())
    return Make(kFragileCondition, false, "HasSpareVoters",
                fmt::format("the group can lose {} of {} voters", tally.voters - tally.needed, tally.voters));
  return Make(kFragileCondition, true, Name(Reason::kFragile),
              fmt::format("the group is fragile: quorum needs {} of {} voters, so it can lose none", tally.needed,
                          tally.voters));
}

api::Condition Tolerant(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                        const Tally& tally) {
  if (tally.Fragile()) return Make(kTolerantCondition, false, Name(Reason::kFragile), Fragile(tally).message);
  if (Problem weakest = WeakestDomain(topology, group, affinity_of))
    return Make(kTolerantCondition, false, "DomainTooImportant", *std::move(weakest));
  return Make(kTolerantCondition, true, "Spread",
              "quorum survives the loss of any one " + Join(group.quorum.TopologyKeys(), " or "));
}

api::Condition Guarded(const Group& group, WebhookCoverage coverage) {
  if (coverage == WebhookCoverage::kUnknown)
    return Make(kGuardedCondition, std::nullopt, Name(Reason::kStateUnknown),
                "Ballast cannot read the webhook configurations");
  if (coverage == WebhookCoverage::kNoWebhook)
    return Make(
        kGuardedCondition, false, "NoWebhook",
        "drains are not checked: Ballast's eviction webhook is not registered. Run helm upgrade to bring it back");
  if (coverage == WebhookCoverage::kNamespaceNotSelected) {
    return Make(kGuardedCondition, false, "NamespaceNotEnabled",
                fmt::format("drains are not checked; run: kubectl label namespace {} {}=true ballast.dev/suspended-",
                            group.ns, api::kEnabledLabel));
  }
  if (group.quorum.OnlyWarns())
    return Make(kGuardedCondition, false, "WarnOnly", "quorum.enforcement is Warn, so every eviction is allowed");
  return Make(kGuardedCondition, true, "Enforced", "evictions that would cost the group its quorum are refused");
}

api::Condition DeletesGuarded(const Group& group, WebhookCoverage coverage) {
  if (coverage == WebhookCoverage::kUnknown)
    return Make(kDeletesCondition, std::nullopt, Name(Reason::kStateUnknown),
                "Ballast cannot read the webhook configurations");
  if (coverage == WebhookCoverage::kNoWebhook)
    return Make(kDeletesCondition, false, "NoWebhook",
                "deletes and rollouts are not checked: Ballast's delete webhook is not registered. Run helm upgrade to "
                "bring it back");
  if (coverage == WebhookCoverage::kNamespaceNotSelected)
    return Make(kDeletesCondition, false, "NamespaceNotEnabled",
                "deletes and rollouts are not checked: Ballast's delete webhook does not cover this namespace");
  if (group.quorum.OnDelete() == api::Deletes::kAllow)
    return Make(kDeletesCondition, false, "Allowed", "quorum.deletes is Allow");
  if (group.quorum.OnDelete() == api::Deletes::kWarn)
    return Make(kDeletesCondition, false, "WarnOnly",
                "deletes and rollouts only get a warning; to refuse them, remove Warn from quorum.deletes and "
                "quorum.enforcement");
  return Make(kDeletesCondition, true, "Enforced",
              "deletes, rollouts and scale-downs that would cost the group its quorum are refused");
}

api::Condition ClaimsKept(const Group& group) {
  std::vector<std::string> claims;
  for (const Member& member : group.members) {
    if (member.terminating_claim) claims.push_back(fmt::format("{} of {}", *member.terminating_claim, member.name));
  }
  if (claims.empty()) return Make(kClaimsCondition, true, "NoneDeleted", "no member's claim has been deleted");
  return Make(kClaimsCondition, false, "ClaimTerminating",
              fmt::format("these claims were deleted, and each goes when its pod does: {}. To keep the data, set "
                          "persistentVolumeReclaimPolicy: Retain on the PersistentVolume",
                          JoinSome(claims)));
}

api::Condition Admitted(const Group& group) {
  const std::vector<std::string> missed = MissedAdmission(group);
  if (missed.empty())
    return Make(kAdmittedCondition, true, "NoneMissed", "no member was created without its class's rules");
  return Make(kAdmittedCondition, false, "MissedWebhook",
              fmt::format("created without the rules of SchedulingClass {}, which they get with their next pod: {}",
                          group.scheduling_class->name, Join(missed)));
}

api::Condition Expected(const Group& group) {
  std::vector<std::string> voters;
  std::vector<std::string> outsiders;
  for (const Member& member : group.members) {
    if (!member.votes || !member.pod || member.pod->deleting || member.scaled_away ||
        member.health == Health::kSettingUp)
      continue;
    voters.push_back(member.name);
    if (!member.stateful_set) outsiders.push_back(member.name);
  }
  if (!group.desired_voters || std::ssize(voters) <= *group.desired_voters)
    return Make(kExpectedCondition, true, "NoSurplus", "the group has no more voters than it should have");
  return Make(
      kExpectedCondition, false, "TooManyVoters",
      fmt::format("the selector matches {} voters, but the group should have {}. A pod that does not really vote "
                  "lets too many go, so narrow the selector or correct spec.replicas. See: {}",
                  voters.size(), *group.desired_voters, JoinSome(outsiders.empty() ? voters : outsiders)));
}

api::Condition Confirmed(const ProbeState& probe) {
  if (probe.kind == ProbeState::Kind::kAnswered)
    return Make(kConfirmedCondition, true, "Answered", fmt::format("its members have answered as {}", probe.profile));
  if (probe.kind == ProbeState::Kind::kSilent) return Make(kConfirmedCondition, false, "NeverAnswered", probe.silence);
  return Make(kConfirmedCondition, false, kGuessedReason,
              fmt::format("it looks like {}, but has never answered as such, so Ballast goes by readiness and releases "
                          "one member at a time: {}",
                          probe.profile, probe.silence));
}

api::MemberStatus StatusOf(const Group& group, const Member& member) {
  api::MemberStatus shown{.name = member.name,
                          .node = member.pod ? member.pod->node : "",
                          .voter = member.votes,
                          .healthy = member.Healthy(),
                          .problem = member.Healthy() ? "" : member.State(),
                          .claims = member.claims,
                          .shard = member.shard.value_or(""),
                          .unknown = member.health == Health::kUnknown,
                          .settles = member.settles};
  if (member.pod) shown.uid = member.pod->uid;
  if (member.pod && !member.stateful_set) shown.owner_kind = member.pod->owner_kind.View();
  for (const Need& need : group.needs) {
    if (need.kind == Need::Kind::kObjection && need.name == member.name) shown.veto = need.why;
  }
  return shown;
}

}  // namespace

std::vector<std::string> MissedAdmission(const Group& group) {
  std::vector<std::string> names;
  for (const Member& member : group.members) {
    if (group.scheduling_class && member.pod && !member.pod->annotations.Has(api::kAppliedClassAnnotation) &&
        names.size() < kMostListed) {
      names.push_back(member.pod->name);
    }
  }
  return names;
}

api::QuorumStatus Summarise(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of) {
  api::QuorumStatus status{.max_per_domain = group.DomainCap()};
  if (const auto tally = Count(group)) {
    status.voters = tally->voters;
    status.min_healthy = tally->needed;
    if (!group.unknown) status.healthy_voters = tally->healthy;
    status.disruptions_allowed = Margin(group).MayGo();
    status.needs = Condense(NeedsOf(group));
  }
  if (group.probe && group.probe->kind == ProbeState::Kind::kAnswered) status.answered_as = group.probe->profile;
  if (const Member* primary = group.Primary()) status.primary = primary->name;
  if (group.probe && !status.primary.empty()) status.no_switchover = group.handover.unsupported.value_or("");
  std::vector<std::string> keys = group.quorum.TopologyKeys();
  if (const auto& key = group.quorum.one_domain_at_a_time; key && !key->empty()) keys.push_back(*key);
  for (const Member& member : group.members) {
    if (status.members.size() == kMostListed) break;
    if (!status.members.empty() && status.members.back().name == member.name) continue;
    api::MemberStatus shown = StatusOf(group, member);
    if (member.domain) shown.domains[*group.quorum.one_domain_at_a_time] = *member.domain;
    for (const std::string& key : keys) {
      if (auto domain = DomainOf(topology, member, affinity_of, key)) shown.domains[key] = *std::move(domain);
    }
    status.members.push_back(std::move(shown));
  }
  return status;
}

std::vector<api::Condition> QuorumConditions(const Topology& topology, const Group& group,
                                             const VolumeAffinities& affinity_of, Coverage coverage) {
  std::vector<api::Condition> conditions;
  if (const Objection why = Unjudgeable(group)) {
    for (const std::string_view type : {kQuorateCondition, kTolerantCondition, kFragileCondition}) {
      conditions.push_back(Make(type, std::nullopt, Name(why->reason), why->message));
    }
  } else {
    const Tally tally = *Count(group);
    conditions = {Quorate(group, tally), Tolerant(topology, group, affinity_of, tally), Fragile(tally)};
  }
  conditions.push_back(Guarded(group, coverage.evictions));
  conditions.push_back(ClaimsKept(group));
  const Problem unplaceable = NoNodeSuits(topology, group);
  conditions.insert(conditions.begin() + 1, unplaceable ? Make(kPlaceableCondition, false, "NoNodeSuits", *unplaceable)
                                                        : Make(kPlaceableCondition, true, "NodesExist",
                                                               "its class and topology keys match some node"));

  const auto failing = std::ranges::find_if(
      conditions, [](const api::Condition& each) { return each.type != kFragileCondition && each.status != true; });
  conditions.push_back(failing == conditions.end()
                           ? Make(kReadyCondition, true, "Protected", "quorate, spread and guarded")
                           : Make(kReadyCondition, false, failing->reason, failing->message));
  conditions.push_back(DeletesGuarded(group, coverage.deletes));
  conditions.push_back(Admitted(group));
  conditions.push_back(Expected(group));
  if (group.probe) conditions.push_back(Confirmed(*group.probe));
  return conditions;
}

bool IsRoutineChange(const api::ReplicaGroup& stored, api::QuorumStatus status,
                     const std::vector<api::Condition>& conditions) {
  for (std::size_t i = 0; i < std::min(status.members.size(), stored.status.members.size()); ++i) {
    const api::MemberStatus& before = stored.status.members[i];
    api::MemberStatus& member = status.members[i];
    std::tie(member.node, member.domains, member.problem, member.uid) =
        std::tie(before.node, before.domains, before.problem, before.uid);
  }
  const auto no_worse = [](const api::Condition& before, const api::Condition& after) {
    return before.status == after.status || after.status == (after.type != kFragileCondition);
  };
  return status == stored.status && std::ranges::equal(stored.conditions, conditions, no_worse);
}

}  // namespace ballast::rules
