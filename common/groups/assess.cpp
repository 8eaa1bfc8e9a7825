#include "common/groups/assess.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/probe_state.h"
#include "common/profiles/registry.h"
#include "common/rules/quorum/report.h"

namespace ballast::groups {
namespace {

using profiles::Facts;
using rules::Health;
using rules::Member;
using rules::Objection;

// Kubernetes clears a DisruptionTarget condition that led to nothing after this long.
constexpr Duration kDisruptionMarkLifetime = 2min;
// Bounds the work that a StatefulSet with an absurd size can cause.
constexpr int kMostAbsentMembers = 256;

Health HealthOf(const kube::Pod& pod, const kube::Node* node, WallTime now) {
  if (pod.deleting) return Health::kTerminating;
  if (pod.node.empty()) return Health::kUnscheduled;
  if (node == nullptr) return Health::kNodeGone;
  if (!node->ready) return Health::kNodeNotReady;
  if (pod.stopped) return Health::kStopped;
  if (pod.marked_for_disruption && now < *pod.marked_for_disruption + kDisruptionMarkLifetime)
    return Health::kMarkedForDisruption;
  return pod.ready ? Health::kHealthy : Health::kNotReady;
}

kube::StatefulSetPtr SetOf(const kube::Pod& pod, const Facts& facts) {
  const auto found =
      std::ranges::find_if(facts.sets, [&](const kube::StatefulSetPtr& set) { return pod.BelongsTo(set->name); });
  return found == facts.sets.end() ? nullptr : *found;
}

void AddPods(const Facts& facts, rules::Group& group) {
  group.members.reserve(facts.pods.size());
  for (const kube::PodPtr& pod : facts.pods) {
    if (pod->phase == kube::Pod::Phase::kFinished) continue;
    const auto found = facts.nodes.find(pod->node);
    const kube::NodePtr node = found == facts.nodes.end() ? nullptr : found->second;
    const kube::StatefulSetPtr set = SetOf(*pod, facts);
    const std::optional<int> ordinal = pod->Ordinal();
    const int first = set != nullptr ? set->first_ordinal : 0;
    group.members.push_back(
        {.name = pod->name,
         .pod = pod,
         .node = node,
         .health = HealthOf(*pod, node.get(), facts.now),
         .likely_primary = ordinal == first,
         .scaled_away = set != nullptr && ordinal && (*ordinal < first || *ordinal - first >= set->replicas),
         .claims = pod->claims,
         .stateful_set = set});
  }
}

void AddStatefulSets(const Facts& facts, rules::Group& group) {
  std::unordered_set<std::string_view> present;
  for (const Member& member : group.members) present.insert(member.pod->name);
  for (const kube::StatefulSetPtr& set : facts.sets) {
    group.desired_voters = group.desired_voters.value_or(0) + std::min(set->replicas, 1'000'000);
    for (int i = 0; i < std::min(set->replicas, kMostAbsentMembers); ++i) {
      std::string name = fmt::format("{}-{}", set->name, std::int64_t{set->first_ordinal} + i);
      if (present.contains(name)) continue;
      Member member{.name = std::move(name), .health = Health::kAbsent, .likely_primary = i == 0, .stateful_set = set};
      for (const std::string& claim : set->claim_templates) member.claims.push_back(claim + "-" + member.name);
      group.members.push_back(std::move(member));
    }
  }
  // One that was deleted without its pods took its share of the size with it.
  if (facts.group->StatefulSets().size() > facts.sets.size()) group.desired_voters.reset();
}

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

void ApplyProfile(const Facts& facts, rules::Group& group) {
  if (!group.GoesByGuess()) profiles::Describe(*facts.profile, facts, group);
  if (const auto& primary = facts.group->spec.primary_selector; primary && group.Primary() == nullptr) {
    for (Member& member : group.members)
      member.primary = member.pod && !member.pod->deleting && primary->Matches(member.pod->labels);
  }
  if (!group.GoesByGuess()) return;
  group.one_at_a_time = fmt::format(
      "It looks like {} but has never answered as such, so Ballast goes by readiness. "
      "The group's condition {} says how to mend that",
      facts.profile->name, rules::kConfirmedCondition);
  group.handover.unsupported = fmt::format("its members have never answered as {}", facts.profile->name);
}

void ApplyMinHealthy(const Facts& facts, rules::Group& group) {
  const api::GroupSpec& spec = facts.group->spec;
  if (spec.min_healthy) {
    group.min_healthy = *spec.min_healthy;
  } else if (facts.scheduling_class && facts.scheduling_class->min_healthy) {
    api::MinHealthy asked = *facts.scheduling_class->min_healthy;
    // One class serves groups of every size and kind. It cannot ask for more voters than one has, nor for fewer than
    // its application is known to need.
    if (asked.count) asked.count = std::min(*asked.count, std::max(1, group.PlannedVoters()));
    const bool needs_nothing_known =
        spec.profile == api::GroupSpec().profile ||
        (facts.profile != nullptr && facts.profile->newer &&
         (group.GoesByGuess() || (!group.probe && group.min_healthy == api::MinHealthy())));
    group.min_healthy = needs_nothing_known ? asked : group.min_healthy.AndAlso(asked);
  }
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
  return rules::Refusal{
      rules::Reason::kGroupMissing,
      fmt::format("the quorum of {} is not known until Ballast has made its ReplicaGroup", group.Key())};
}

// Without a StatefulSet, only the status remembers which claims belong to a member whose pod is away.
void AddRemembered(const Facts& facts, rules::Group& group) {
  std::set<std::string> voters;
  std::set<std::string> claims_in_use;
  for (const Member& member : group.members) {
    if (member.votes) voters.insert(member.name);
    claims_in_use.insert(member.claims.begin(), member.claims.end());
  }
  for (const api::MemberStatus& known : facts.group->status.members) {
    if (std::ssize(voters) >= group.desired_voters.value_or(0)) return;
    const auto in_use = [&](const std::string& claim) { return claims_in_use.contains(claim); };
    if (!known.voter || std::ranges::all_of(known.claims, in_use) || !voters.insert(known.name).second) continue;
    group.members.push_back({.name = known.name, .health = Health::kAbsent, .claims = known.claims});
  }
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

rules::Group AssessAs(const Facts& facts, std::optional<rules::ProbeState> probe) {
  const api::GroupSpec& spec = facts.group->spec;
  rules::Group group{.ns = facts.group->ns,
                     .name = facts.group->name,
                     .quorum = facts.scheduling_class ? spec.quorum.Over(facts.scheduling_class->quorum) : spec.quorum,
                     .scheduling_class = facts.scheduling_class,
                     .holds = facts.holds,
                     .found_by_namespace = facts.group->labels.Get(api::kFoundByLabel) == api::kFoundByNamespace};
  group.probe = std::move(probe);
  group.switchover = facts.group->switchover;
  // An overdue one may still take effect. The controller ends every intent in time.
  group.switching_over = group.switchover.intent.has_value();
  group.operations = facts.group->operations;
  group.run_by_operator = facts.operator_object || !spec.target_name.empty();
  group.paused_by = PausedBy(facts);
  AddPods(facts, group);
  AddStatefulSets(facts, group);

  group.one_set_at_a_time = facts.one_set_at_a_time;

  if (facts.profile != nullptr) ApplyProfile(facts, group);
  for (Member& member : group.members) {
    // A Job's pod never votes, unless the profile knows that it prepares a member and holds its place.
    if (member.pod && member.pod->owner_kind == "Job" && member.health != Health::kSettingUp)
      member.votes = member.joining = member.primary = member.electable = false;
  }
  for (Member& member : group.members) member.settles = Settles(facts, group, member);
  group.stopping =
      group.stopping || (facts.operator_object ? facts.operator_object->deleting : !spec.target_name.empty());
  if (spec.replicas) group.desired_voters = spec.replicas;
  ApplyMinHealthy(facts, group);
  if (facts.sets.empty()) AddRemembered(facts, group);
  if (const auto& key = group.quorum.one_domain_at_a_time; key && !key->empty()) {
    for (Member& member : group.members) member.domain = DomainOf(facts, member, *key);
  }
  // Shorter names first, so that db-10 follows db-9.
  std::ranges::sort(group.members, {}, [](const Member& member) {
    return std::tuple(member.name.size(), std::string_view(member.name), member.health,
                      member.pod ? std::string_view(member.pod->name) : "");
  });
  group.unusable = Unusable(facts, group);
  return group;
}

}  // namespace ballast::groups
