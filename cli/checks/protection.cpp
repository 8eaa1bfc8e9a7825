#include <algorithm>

#include "cli/checks/checks.h"
#include "common/profiles/profile.h"
#include "common/rules/primary/switchover.h"

namespace ballast::cli {
namespace {

using rules::WebhookCoverage;

Cover CoverByWebhook(const GroupView& view, WebhookCoverage coverage, bool refuses, bool warns) {
  if (view.assumed) return Cover::kNothing;
  if (coverage == WebhookCoverage::kUnknown) return Cover::kUnknown;
  if (coverage != WebhookCoverage::kAsked) return Cover::kNothing;
  return refuses ? Cover::kBallast : warns ? Cover::kWarning : Cover::kNothing;
}

Cover CoverOfPrimary(const GroupView& view, bool drains_guarded) {
  const rules::Group& group = view.group;
  if (group.Primary() == nullptr || group.members.size() < 2) return Cover::kNotNeeded;
  if (view.facts.group->spec.profile == "cnpg") return Cover::kOperator;
  const bool moves = drains_guarded && !view.stale && !rules::NoSwitchover(group);
  return moves ? Cover::kBallast : Cover::kNothing;
}

Cover CoverOfGrowth(const ClusterView& cluster, const rules::Group& group) {
  if (cluster.Lacks(kube::kClaims)) return Cover::kUnknown;
  for (const rules::Member& member : group.members) {
    for (const std::string& name : member.claims) {
      const auto claim = cluster.Find<DetailedClaim>(group.ns, name);
      if (!claim) continue;
      if (!claim->limit || claim->capacity >= claim->limit) return Cover::kNothing;
      if (cluster.Lacks(kube::kStorageClasses)) return Cover::kUnknown;
      const auto storage = cluster.Find<StorageClass>("", claim->storage_class);
      if (!storage || !storage->expandable) return Cover::kNothing;
    }
  }
  return Cover::kToLimit;
}

}  // namespace

bool GuardsDrains(const ClusterView& cluster, const GroupView& view) {
  return !view.assumed && !view.group.quorum.OnlyWarns() &&
         cluster.CoverageOf(view.group.ns).evictions == WebhookCoverage::kAsked;
}

Protection ProtectionOf(const ClusterView& cluster, const GroupView& view, bool budgets_hold) {
  const rules::Group& group = view.group;
  if (view.control_plane) return {.drains = budgets_hold ? Cover::kBudget : Cover::kNothing};
  const rules::Coverage coverage = view.assumed ? rules::Coverage() : cluster.CoverageOf(group.ns);
  const api::Deletes deletes = group.quorum.OnDelete();
  Protection protection{.drains = CoverByWebhook(view, coverage.evictions, !group.quorum.OnlyWarns(), true),
                        .deletes = CoverByWebhook(view, coverage.deletes, deletes == api::Deletes::kRefuse,
                                                  deletes == api::Deletes::kWarn)};
  protection.primary = CoverOfPrimary(view, protection.drains == Cover::kBallast);
  if (std::ranges::any_of(group.members, [](const rules::Member& member) { return !member.claims.empty(); })) {
    const bool deleted = std::ranges::any_of(
        group.members, [](const rules::Member& member) { return member.terminating_claim.has_value(); });
    protection.claims = deleted ? Cover::kNothing : protection.deletes;
    protection.growth = CoverOfGrowth(cluster, group);
  }
  // Ballast lets a single member go unless it is told not to.
  if (group.PlannedVoters() == 1 && group.quorum.allow_fragile_drain != false)
    protection.drains = protection.deletes = Cover::kNothing;
  if (protection.drains != Cover::kBallast && budgets_hold) protection.drains = Cover::kBudget;
  if (protection.drains == Cover::kNothing && cluster.Lacks(kube::kBudgets)) protection.drains = Cover::kUnknown;
  return protection;
}

}  // namespace ballast::cli
