#include "cli/replace/safety.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/destinations.h"
#include "common/rules/quorum/placement/way_back.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

constexpr const char* kByOtherMeans = "Use the application's own way to replace a member, after a backup";

// The applications whose primary holds all of the data, and copies it to a member that returns empty.
constexpr std::array kRebuildsMembers{"etcd", "mongodb", "patroni", "valkey", "zookeeper"};

// The members that could be promoted but for how far behind they are, as far as the needs tell.
const rules::Need* ShortOfSuccessors(const rules::Group& group) {
  const auto need = std::ranges::find(group.needs, rules::Need::Kind::kSuccessor, &rules::Need::kind);
  return need != group.needs.end() && need->members && need->size > std::ssize(*need->members) ? &*need : nullptr;
}

Problem PeersFallShort(const rules::Group& group, const rules::Member& member) {
  if (const std::string away = rules::DescribeUnavailable(group, std::array{&member}); !away.empty())
    return fmt::format("group {} is not whole: {}. Repair or replace that member first", group.Key(), away);
  const rules::Need* need = ShortOfSuccessors(group);
  if (need == nullptr || (need->size - std::ssize(*need->members) == 1 && !rules::Includes(*need, member)))
    return std::nullopt;
  return fmt::format("not every other member of group {} is up to date{}. Wait until they have caught up", group.Key(),
                     need->why.empty() ? "" : " (" + need->why + ")");
}

}  // namespace

std::vector<std::string> OwnClaims(const rules::Member& member) {
  std::vector<std::string> claims;
  if (!member.stateful_set) return claims;
  claims.reserve(member.stateful_set->claim_templates.size());
  for (const std::string& stem : member.stateful_set->claim_templates) claims.push_back(stem + "-" + member.name);
  return claims;
}

Problem NotReplaceable(const rules::Group& group, const rules::Member& member) {
  if (group.members.size() < 2)
    return fmt::format("it has the only copy of the data of group {}. Add a member first, or move the data yourself",
                       group.Key());
  const kube::StatefulSetPtr& set = member.stateful_set;
  if (group.run_by_operator || (set && (!set->owner.empty() || set->ManagedByOperator())))
    return "an operator runs it, and its claims are that operator's. Use the operator's way to replace a member";
  if (OwnClaims(member).empty())
    return fmt::format("no StatefulSet's volumeClaimTemplates would give it a new claim. {}", kByOtherMeans);
  if (group.stopping || set->deleting || member.scaled_away) return "it is being removed, and would not come back";
  if (!member.pod) return "it has no pod. See its StatefulSet's events";
  if (member.health == rules::Health::kNodeNotReady) {
    return fmt::format(
        "its node {} is not Ready, so its pod could not end. Repair that node, or delete it if it is gone",
        member.pod->node);
  }
  if (const rules::Member* earlier = rules::AwaitedPredecessor(group, member)) {
    return fmt::format("its StatefulSet makes no new pod for it until {} is Ready. Repair or replace that member first",
                       earlier->name);
  }
  return std::nullopt;
}

Problem DataMustStay(const rules::Group& group, const rules::Member& member) {
  using enum rules::Need::Kind;
  if (!group.probe || group.probe->kind != rules::ProbeState::Kind::kAnswered) {
    return fmt::format(
        "the members of group {} have not answered Ballast, and readiness does not show that another has a full copy. "
        "See kubectl ballast doctor, or use the application's own way to replace a member",
        group.Key());
  }
  if (group.unknown) return fmt::format("the state of group {} is not known: {}", group.Key(), *group.unknown);
  const auto partial = std::ranges::find_if(group.needs, [](const rules::Need& need) {
    return need.kind == kShard || need.kind == kFailover || need.kind == kCopies || need.kind == kCaution;
  });
  if (partial != group.needs.end() || std::ranges::count(kRebuildsMembers, group.probe->profile) == 0) {
    return fmt::format("the answers of {} do not show that one member has all of the data{}. {}", group.probe->profile,
                       partial != group.needs.end() && partial->kind == kCaution ? " (" + partial->why + ")" : "",
                       kByOtherMeans);
  }
  const rules::Member* primary = group.Primary();
  if (primary == nullptr || !primary->Healthy() || (primary != &member && !group.Counts(*primary)) ||
      primary->claims.empty()) {
    return fmt::format(
        "group {} has no healthy primary on a volume, so no other member is known to have a full copy. Repair it first",
        group.Key());
  }
  if (Problem why = member.Down() ? std::nullopt : PeersFallShort(group, member)) return why;
  const rules::Objection objection = rules::MayDisrupt(group, member, rules::Departure::kClaimDelete);
  return objection ? Problem(objection->message) : std::nullopt;
}

Problem NowhereToGo(const rules::Topology& topology, const rules::Group& group, const rules::Member& member,
                    const api::Replacement& replacement, const rules::VolumeAffinities& affinity_of) {
  const bool steered =
      !group.quorum.OnlyWarns() && (group.scheduling_class || member.pod->scheduler_name != "default-scheduler");
  if (const auto left = topology.Find(replacement.leaves); left && rules::TakesPods(topology.At(*left)) && !steered) {
    return fmt::format("Ballast does not decide where group {} runs, so it might return to {}. Cordon that node first",
                       group.Key(), replacement.leaves);
  }
  rules::Member next = rules::Successor(member);
  std::erase_if(next.claims, [&](const std::string& claim) { return replacement.claims.contains(claim); });
  kube::StatefulSet set = *member.stateful_set;
  set.annotations.Set(api::kReplacingAnnotation, api::ReplacementJson(replacement));
  next.stateful_set = std::make_shared<const kube::StatefulSet>(std::move(set));
  const rules::Placement placement(topology, group, next, affinity_of);
  for (rules::NodeId node = 0; node < topology.Nodes().size(); ++node) {
    if (rules::TakesPods(topology.At(node)) && !placement.Check(node) && placement.MeetsOwnRules(node) &&
        placement.ReachesVolumes(node))
      return std::nullopt;
  }
  return fmt::format(
      "no node that takes pods suits its class, its node rules and the spread of group {}. Add one first", group.Key());
}

Problem NotCaughtUp(const rules::Group& group, const rules::Member& member) {
  if (!member.Healthy()) return member.State();
  if (member.settles) return "is within its settleTime";
  const rules::Need* need = ShortOfSuccessors(group);
  if (need != nullptr && member.votes && !rules::Includes(*need, member)) return "has not caught up yet";
  return std::nullopt;
}

}  // namespace ballast::cli
