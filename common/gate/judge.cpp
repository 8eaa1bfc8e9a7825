#include "common/gate/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/rules/primary/switchover.h"
#include "common/rules/quorum/budgets.h"
#include "common/rules/quorum/holds.h"
#include "common/rules/quorum/placement/way_back.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/wording.h"

namespace ballast::gate {
namespace {

using Kind = Disruption::Kind;

bool Leaves(const Disruption& disruption, const kube::Pod& pod) {
  if (disruption.kind != Kind::kScaleDown)
    return std::ranges::any_of(disruption.pods, [&](const PodRef& ref) { return ref.Names(pod); });
  const kube::StatefulSet& set = *disruption.scaled;
  if (pod.ns != set.ns || !pod.BelongsTo(set.name)) return false;
  const std::optional<int> ordinal = pod.Ordinal();
  return ordinal && (*ordinal < set.first_ordinal || *ordinal - set.first_ordinal >= set.replicas);
}

api::Hold::Purpose PurposeOf(Kind kind) {
  using enum api::Hold::Purpose;
  return kind == Kind::kEviction ? kEviction : kind == Kind::kPreemption ? kPreemption : kDelete;
}

// Puts one disruption to one group after another, and collects what they say.
class Hearing {
 public:
  Hearing(const Disruption& disruption, const EvictionContext& context, WallTime now)
      : disruption_(disruption),
        context_(context),
        now_(now),
        deletes_(PurposeOf(disruption.kind) == api::Hold::Purpose::kDelete) {}

  void Ask(rules::Group& group) {
    if (deletes_ && group.quorum.OnDelete() == api::Deletes::kAllow) return;
    std::vector<const rules::Member*> leaving;
    for (const rules::Member& member : group.members) {
      if (member.pod && Leaves(disruption_, *member.pod)) leaving.push_back(&member);
    }
    if (leaving.empty()) return;
    std::vector<const rules::Member*> together = leaving;
    for (const rules::Member& member : group.members) {
      if (context_.evicted != nullptr && member.pod && context_.evicted->contains(member.pod->uid))
        together.push_back(&member);
    }
    const bool refused = Note(group, *leaving.back(), rules::MayLeave(group, disruption_.kind, together));
    if (!refused && disruption_.kind == Kind::kScaleDown && group.desired_voters) {
      if (Problem listed = rules::StillListed(group, *group.desired_voters - static_cast<int>(leaving.size())))
        verdict_.cautions.push_back(*std::move(listed));
    }
    for (const rules::Member* member : leaving) {
      if (!refused && disruption_.kind == Kind::kEviction) AskAboutEviction(group, *member);
      if (!refused && disruption_.kind != Kind::kEviction) AwaitsSwitchover(group, *member);
      if (Problem outage = refused ? std::nullopt : rules::OutageWithout(group, *member))
        verdict_.outages.push_back(*std::move(outage));
      if (!rules::NeedsHold(*member)) continue;
      before_.try_emplace(&group, group.holds);
      rules::SetHold(group.holds,
                     {member->pod->uid, member->pod->name, PurposeOf(disruption_.kind), "", now_ + api::kHoldLifetime});
    }
  }

  Verdict Close() && {
    const auto stops = [](const GroupRefusal& each) {
      return each.Stands() || each.refusal.reason == rules::Reason::kBudgetWouldRefuse;
    };
    if (disruption_.dry_run || std::ranges::any_of(verdict_.refusals, stops)) {
      for (auto& [group, holds] : before_) group->holds = std::move(holds);
    }
    return std::move(verdict_);
  }

 private:
  // Returns whether there was an objection.
  bool Note(const rules::Group& group, const rules::Member& member, rules::Objection objection) {
    if (!objection) return false;
    if (context_.topology) rules::NameRootCauses(*context_.topology, group, context_.volumes, *objection);
    GroupRefusal& noted = verdict_.refusals.emplace_back(GroupRefusal{group.Key(), *std::move(objection)});
    noted.only_warns = OnlyWarns(group);
    noted.one_workload = group.OneWorkload();
    // The annotation is a person's word, and gives the scheduler no leave.
    if (disruption_.kind == Kind::kScaleDown)
      noted.override = rules::ReadOverride(*disruption_.scaled, nullptr, now_, "StatefulSet");
    if (disruption_.claim) noted.override = rules::ReadOverride(*disruption_.claim, nullptr, now_, "PVC");
    if (disruption_.kind != Kind::kPreemption && !noted.override.active && !noted.override.ignored)
      noted.override = rules::ReadOverride(*member.pod, member.node.get(), now_);
    return true;
  }

  // What an eviction must pass beyond the needs.
  void AskAboutEviction(const rules::Group& group, const rules::Member& member) {
    if (context_.topology && member.Healthy()) {
      rules::WayBack way = rules::FindWayBack(*context_.topology, group, member, context_.volumes);
      if (Note(group, member, std::move(way.none))) return;
      if (way.waits_for) {
        verdict_.cautions.push_back(
            fmt::format("no other node can take {} now, so group {} is a member short until {} takes pods again: {}",
                        member.name, group.Key(), *way.waits_for, way.why_no_other));
      }
    }
    if (const rules::Member* earlier = rules::AwaitedPredecessor(group, member)) {
      verdict_.cautions.push_back(fmt::format(
          "{} is not made again until {} is Ready, since its StatefulSet's podManagementPolicy is OrderedReady",
          member.name, earlier->name));
    }
    // Before the budget, since an operator's budget may refuse the primary for as long as it is the primary.
    if (!AwaitsSwitchover(group, member) && rules::NeedsHold(member))
      Note(group, member, rules::BudgetObjection(*member.pod, context_.budgets));
  }

  bool AwaitsSwitchover(const rules::Group& group, const rules::Member& member) {
    if (OnlyWarns(group)) return false;
    if (Note(group, member, rules::AwaitsSwitchover(group, member, now_, disruption_.kind))) {
      verdict_.refusals.back().switchover = rules::IsToBeRequested(group, member, now_)
                                                ? GroupRefusal::Switchover::kToBeRequested
                                                : GroupRefusal::Switchover::kRequested;
      return true;
    }
    if (auto ending = rules::HowSwitchoverEnded(group, member, now_)) verdict_.cautions.push_back(*std::move(ending));
    return false;
  }

  bool OnlyWarns(const rules::Group& group) const {
    return deletes_ ? group.quorum.OnDelete() == api::Deletes::kWarn : group.quorum.OnlyWarns();
  }

  const Disruption& disruption_;
  const EvictionContext& context_;
  const WallTime now_;
  const bool deletes_;  // whether quorum.deletes governs it
  Verdict verdict_;
  std::map<rules::Group*, std::vector<api::Hold>> before_;
};

}  // namespace

const GroupRefusal* Verdict::Standing() const {
  // No primary is moved for an eviction that another group would refuse anyway.
  const GroupRefusal* standing = nullptr;
  for (const GroupRefusal& each : refusals) {
    if (each.Stands() && (standing == nullptr || standing->switchover != GroupRefusal::Switchover::kNone))
      standing = &each;
  }
  return standing;
}

Verdict Judge(const Disruption& disruption, std::span<rules::Group> groups, const EvictionContext& context,
              WallTime now) {
  Hearing hearing(disruption, context, now);
  for (rules::Group& group : groups) hearing.Ask(group);
  return std::move(hearing).Close();
}

}  // namespace ballast::gate
