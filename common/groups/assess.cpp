#include "common/groups/assess.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/limits.h"
#include "common/groups/roster.h"
#include "common/profiles/pod_sets/pod_set.h"
#include "common/profiles/profile.h"
#include "common/profiles/readings.h"
#include "common/rules/quorum/report.h"

namespace ballast::groups {
namespace {

using profiles::Facts;
using rules::Health;
using rules::Member;
using rules::Objection;
using rules::ProbeState;

// The value of `key` that a StatefulSet's own node rules allow, if they allow only one.
std::optional<std::string> FixedDomain(const kube::StatefulSet& set, const std::string& key) {
  std::set<std::string> values;
  for (const kube::NodeSelectorTerm& term : set.node_rules.required.terms) {
    const auto pin = std::ranges::find_if(term.labels, [&](const kube::Requirement& each) {
      return each.key == key && each.op == kube::Requirement::Operator::kIn;
    });
    if (pin == term.labels.end()) return std::nullopt;
    values.insert(pin->values.begin(), pin->values.end());
  }
  return values.size() == 1 ? std::optional(*values.begin()) : std::nullopt;
}

// For quorum.oneDomainAtATime. A member that has no node counts where it must go, or else where it last was.
std::optional<std::string> DomainOf(const Facts& facts, const Member& member, const std::string& key) {
  if (member.node) return std::optional<std::string>(member.node->labels.Find(key));
  if (auto fixed = member.stateful_set ? FixedDomain(*member.stateful_set, key) : std::nullopt) return fixed;
  const std::vector<api::MemberStatus>& known = facts.group->status.members;
  const auto last = std::ranges::find(known, member.name, &api::MemberStatus::name);
  if (last == known.end() || !last->domains.contains(key)) return std::nullopt;
  return last->domains.at(key);
}

// When a healthy member will have been so for long enough; none if it has.
std::optional<WallTime> Settles(const Facts& facts, const rules::Group& group, const Member& member) {
  const Duration needed = group.quorum.settle_time.value_or(member.stateful_set ? member.stateful_set->min_ready : 0s);
  if (!member.Healthy() || needed == 0s) return std::nullopt;
  const profiles::MemberReport* report = facts.report ? facts.report->Of(member.pod->uid) : nullptr;
  const WallTime settles =
      std::max(member.pod->ready_since, report != nullptr ? report->healthy_since : WallTime()) + needed;
  return facts.now < settles ? std::optional(settles) : std::nullopt;
}

Objection Unusable(const Facts& facts, const rules::Group& group) {
  const api::GroupSpec& spec = facts.group->spec;
  if (facts.profile == nullptr) {
    return rules::Refusal{rules::Reason::kGroupUnusable,
                          fmt::format("the quorum of {} is not known, because Ballast has no profile {}. Create that "
                                      "ApplicationProfile, or name another in spec.profile or in the annotation {}",
                                      group.Key(), spec.profile, api::kProfileAnnotation)};
  }
  if (const Problem& problem = facts.group->problem) {
    return rules::Refusal{
        rules::Reason::kGroupUnusable,
        fmt::format("the quorum of {} is not known until its ReplicaGroup is corrected ({})", group.Key(), *problem)};
  }
  if (group.unusable) return group.unusable;
  if (Objection objection =
          spec.class_name.empty() ? std::nullopt : ClassObjection(spec.class_name, facts.scheduling_class))
    return objection;
  if (facts.stored) return std::nullopt;
  return rules::Refusal{rules::Reason::kGroupMissing,
                        fmt::format("the quorum of {} is not known until Ballast has made its ReplicaGroup. If that "
                                    "takes more than a moment, see the events of its workload",
                                    group.Key())};
}

// A mistyped value pauses too.
std::optional<std::string> PausedBy(const Facts& facts) {
  std::vector<std::pair<std::string_view, const kube::Object*>> objects{
      {kube::kReplicaGroups.kind, facts.group.get()}, {kube::kSchedulingClasses.kind, facts.scheduling_class.get()}};
  if (const auto& owner = facts.operator_object) objects.emplace_back(owner->kind.kind, owner.get());
  for (const kube::StatefulSetPtr& set : facts.sets) objects.emplace_back(kube::kStatefulSets.kind, set.get());
  for (const auto& [kind, object] : objects) {
    if (object != nullptr && object->annotations.Find(api::kPauseAnnotation).value_or("false") != "false")
      return fmt::format("{} {}", kind, object->name);
  }
  return std::nullopt;
}

// Once a member has answered as the application, the answers decide, whatever they let go.
std::optional<ProbeState> ProbeStateOf(const Facts& facts) {
  using enum ProbeState::Kind;
  if (!profiles::NeedsAnswers(facts)) return std::nullopt;
  const std::string& profile = facts.profile->name;
  if (facts.group->status.answered_as == profile || (facts.report && facts.report->answered_as == profile))
    return ProbeState{kAnswered, profile};
  if (!facts.report || !facts.report->unknown) return ProbeState{kSilent, profile, "no member has been asked yet"};
  const auto names_it = [&](const auto& set) { return Trim(set->annotations.Get(api::kProfileAnnotation)) == profile; };
  const bool named = (facts.group->StatefulSets().empty() && facts.pod_sets.empty()) ||
                     std::ranges::any_of(facts.sets, names_it) || std::ranges::any_of(facts.pod_sets, names_it);
  return ProbeState{named ? kSilent : kGuessed, profile, *facts.report->unknown};
}

rules::Reading Read(const Facts& facts, bool by_guess) {
  const api::GroupSpec& spec = facts.group->spec;
  rules::Reading reading = ByKubernetes(facts);
  if (spec.replicas) reading.desired_voters = spec.replicas;
  if (by_guess) {
    profiles::DescribeByReadiness(facts, reading);
    reading.needs.push_back(rules::OneAtATime(fmt::format(
        "It looks like {} but has never answered as such, so Ballast goes by readiness. The group's condition {} says "
        "how to mend that",
        facts.profile->name, rules::kConfirmedCondition)));
    reading.handover.unsupported = fmt::format("its members have never answered as {}", facts.profile->name);
  } else if (facts.profile != nullptr) {
    profiles::Describe(*facts.profile, facts, reading);
  }
  const bool by_label = spec.primary_selector && reading.Primary() == nullptr;
  for (Member& member : reading.members) {
    if (by_label)
      member.primary = member.pod && !member.pod->deleting && spec.primary_selector->Matches(member.pod->labels);
    // A Job's pod never votes, unless the profile knows that it prepares a member and holds its place.
    if (member.pod && member.pod->owner_kind == "Job" && member.health != Health::kSettingUp)
      member.votes = member.joining = member.primary = member.electable = false;
    if (reading.unknown) member.MarkUnknown("is in an unknown state");
  }
  reading.stopping |= facts.operator_object ? facts.operator_object->deleting : !spec.target_name.empty();
  reading.stopping |= reading.OneWorkload() && std::ranges::any_of(reading.members, [](const Member& member) {
                        return member.Outdated() && member.stateful_set->recreates;
                      });
  if (spec.replicas) reading.desired_voters = spec.replicas;
  if (facts.sets.empty()) AddRemembered(facts, reading);
  // Shorter names first, so that db-10 follows db-9.
  std::ranges::sort(reading.members, {}, [](const Member& member) {
    return std::tuple(member.name.size(), std::string_view(member.name), member.health,
                      member.pod ? std::string_view(member.pod->name) : "");
  });
  return reading;
}

rules::Group AssessAs(const Facts& facts, std::optional<ProbeState> probe) {
  const api::GroupSpec& spec = facts.group->spec;
  rules::Group group{Read(facts, probe && probe->kind == ProbeState::Kind::kGuessed),
                     facts.group->ns,
                     facts.group->name,
                     facts.scheduling_class ? spec.quorum.Over(facts.scheduling_class->quorum) : spec.quorum,
                     facts.scheduling_class,
                     facts.holds,
                     facts.one_set_at_a_time};
  group.found_by_namespace = facts.group->labels.Get(api::kFoundByLabel) == api::kFoundByNamespace;
  group.probe = std::move(probe);
  group.switchover = facts.group->switchover;
  group.operations = facts.group->operations;
  group.run_by_operator = facts.operator_object || !spec.target_name.empty();
  group.paused_by = PausedBy(facts);
  ApplyLimits(facts, group);
  if (!group.quorum.one_domain_at_a_time && facts.profile != nullptr && !group.GoesByGuess())
    group.quorum.one_domain_at_a_time = facts.profile->one_domain_at_a_time;
  const std::string domain_key = group.quorum.one_domain_at_a_time.value_or("");
  for (Member& member : group.members) {
    member.settles = Settles(facts, group, member);
    if (!domain_key.empty()) member.domain = DomainOf(facts, member, domain_key);
  }
  group.unusable = Unusable(facts, group);
  return group;
}

// `told` is null for a member that the status lacks.
void Recall(const api::QuorumStatus& status, const api::MemberStatus* told, WallTime now, Member& member) {
  if (member.health == Health::kUnknown && !member.terminating_claim) member.health = Health::kHealthy;
  if (told == nullptr || (member.pod && told->uid != member.pod->uid))
    member.MarkUnknown("is newer than what the extender read at " + FormatTime(status.observed_at));
  if (told == nullptr) return;
  member.votes = told->voter;
  member.joining = !told->voter && !member.scaled_away;
  member.primary = member.pod && status.primary == member.name;
  if (told->settles > now) member.settles = told->settles;
  if (!told->healthy) told->unknown ? member.MarkUnknown(told->problem) : member.MarkUnhealthy(told->problem);
}

}  // namespace

rules::Objection ClassObjection(const std::string& name, const api::ClassPtr& scheduling_class) {
  if (!scheduling_class) {
    return rules::Refusal{rules::Reason::kClassUnusable,
                          fmt::format("the quorum rules are not known until SchedulingClass {} exists", name)};
  }
  if (!scheduling_class->problem) return std::nullopt;
  return rules::Refusal{rules::Reason::kClassUnusable,
                        fmt::format("the quorum rules are not known until SchedulingClass {} is corrected ({})", name,
                                    *scheduling_class->problem)};
}

rules::Group Assess(const Facts& facts) { return AssessAs(facts, ProbeStateOf(facts)); }

rules::Group AssessUnasked(const Facts& facts) {
  return AssessAs(facts, ProbeState{ProbeState::Kind::kGuessed, facts.profile->name, "nobody has asked its members"});
}

rules::Group AssessStored(const Facts& facts) {
  const api::QuorumStatus& status = facts.group->status;
  const api::Condition* confirmed = facts.group->FindCondition(rules::kConfirmedCondition);
  if (profiles::AsksMembers(facts) && confirmed != nullptr && confirmed->reason == rules::kGuessedReason)
    return AssessUnasked(facts);
  rules::Group group = Assess(facts);
  if (!facts.stored || !profiles::AsksMembers(facts)) return group;
  if (status.observed_generation < facts.group->generation || !status.healthy_voters || status.needs.empty()) {
    if (facts.profile->probe.optional) return group;
    group.unknown = "the extender has stored no reading of its members";
    for (Member& member : group.members) member.MarkUnknown("is in an unknown state");
    return group;
  }
  group.unknown.reset();
  group.actual_voters = status.voters;
  if (!status.no_switchover.empty()) group.handover.unsupported = status.no_switchover;
  group.min_healthy = {status.needs.front().Needed()};
  group.assumed = status.needs.front().kind == rules::Need::Kind::kAssumedQuorum;
  group.needs.assign(status.needs.begin() + 1, status.needs.end());
  std::erase_if(group.needs, [](const rules::Need& need) { return need.kind == rules::Need::Kind::kLimit; });
  for (Member& member : group.members) {
    const auto told = std::ranges::find(status.members, member.name, &api::MemberStatus::name);
    Recall(status, told == status.members.end() ? nullptr : &*told, facts.now, member);
    if (!member.settles) member.settles = Settles(facts, group, member);
  }
  return group;
}

}  // namespace ballast::groups
