#include "common/groups/roster.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "common/groups/pod_sets/pod_sets.h"

namespace ballast::groups {
namespace {

using profiles::Facts;
using rules::Health;
using rules::Member;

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

void AddPods(const Facts& facts, rules::Reading& reading) {
  reading.members.reserve(facts.pods.size());
  for (const kube::PodPtr& pod : facts.pods) {
    if (pod->phase == kube::Pod::Phase::kFinished) continue;
    const auto found = facts.nodes.find(pod->node);
    const kube::NodePtr node = found == facts.nodes.end() ? nullptr : found->second;
    const kube::StatefulSetPtr set = SetOf(*pod, facts);
    const std::optional<int> ordinal = pod->Ordinal();
    const int first = set != nullptr ? set->first_ordinal : 0;
    reading.members.push_back(
        {.name = pod->name,
         .pod = pod,
         .node = node,
         .health = HealthOf(*pod, node.get(), facts.now),
         .likely_primary = ordinal == first,
         .scaled_away = set != nullptr && ordinal && (*ordinal < first || *ordinal - first >= set->replicas),
         .claims = pod->claims,
         .stateful_set = set});
    const auto claim = std::ranges::find_first_of(pod->claims, facts.terminating_claims);
    if (claim == pod->claims.end() || pod->deleting) continue;
    reading.members.back().terminating_claim = *claim;
    reading.members.back().MarkUnknown(fmt::format("loses its data with its pod, as its claim {} was deleted", *claim));
  }
}

void AddStatefulSets(const Facts& facts, rules::Reading& reading) {
  std::unordered_set<std::string_view> present;
  for (const Member& member : reading.members) present.insert(member.pod->name);
  for (const kube::StatefulSetPtr& set : facts.sets) {
    reading.desired_voters = reading.desired_voters.value_or(0) + std::min(set->replicas, 1'000'000);
    for (int i = 0; i < std::min(set->replicas, kMostAbsentMembers); ++i) {
      std::string name = fmt::format("{}-{}", set->name, std::int64_t{set->first_ordinal} + i);
      if (present.contains(name)) continue;
      Member member{.name = std::move(name), .health = Health::kAbsent, .likely_primary = i == 0, .stateful_set = set};
      for (const std::string& claim : set->claim_templates) member.claims.push_back(claim + "-" + member.name);
      reading.members.push_back(std::move(member));
    }
  }
  // One that was deleted without its pods took its share of the size with it.
  if (facts.group->StatefulSets().size() > facts.sets.size()) reading.desired_voters.reset();
}

}  // namespace

rules::Reading ByKubernetes(const Facts& facts) {
  rules::Reading reading;
  AddPods(facts, reading);
  AddStatefulSets(facts, reading);
  for (const profiles::PodSetPtr& set : facts.pod_sets) set->Enrol(facts, reading);
  // All that made its pods is gone, or is going.
  reading.stopping |= facts.group->annotations.Has(kPodSetsAnnotation) && !facts.operator_object;
  return reading;
}

void AddRemembered(const Facts& facts, rules::Reading& reading) {
  std::set<std::string> voters;
  std::set<std::string> claims_in_use;
  for (const Member& member : reading.members) {
    if (member.votes) voters.insert(member.name);
    claims_in_use.insert(member.claims.begin(), member.claims.end());
  }
  // With more pods than voters, one that has gone may have been a voter, and must not just make the group look smaller.
  const bool surplus = !reading.actual_voters && std::ssize(voters) > reading.desired_voters.value_or(INT32_MAX);
  for (const api::MemberStatus& known : facts.group->status.members) {
    if (!surplus && std::ssize(voters) >= reading.desired_voters.value_or(0)) return;
    const auto in_use = [&](const std::string& claim) { return claims_in_use.contains(claim); };
    const bool replaced =
        surplus ? known.owner_kind == kube::kReplicaSets.kind : std::ranges::all_of(known.claims, in_use);
    if (known.voter && !replaced && voters.insert(known.name).second)
      reading.members.push_back({.name = known.name, .health = Health::kAbsent, .claims = known.claims});
  }
}

}  // namespace ballast::groups
