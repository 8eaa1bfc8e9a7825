#include "cli/checks/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/checks/checks.h"
#include "cli/checks/findings.h"
#include "cli/checks/full_volumes.h"
#include "cli/output/shell.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/quorum/override.h"
#include "common/rules/quorum/report.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

// A pod that has waited less may simply be new.
constexpr Duration kPatience = 1min;

void CheckHealth(const ClusterView& cluster, const LayoutCheck& layout, const GroupView& view, bool crowded,
                 Findings& findings) {
  const rules::Group& group = view.group;
  const auto tally = rules::Count(group);
  const bool whole = tally && tally->healthy >= tally->voters;
  for (Finding& finding : GroupFindings(cluster, view)) {
    // Other checks say these better.
    if (finding.reason == "Fragile" || (finding.reason == "DomainTooImportant" && (crowded || !whole))) continue;
    if (finding.reason == "Degraded" && !whole) {
      if (const auto weak = layout.WeakPoint(group)) {
        finding.level = Level::kProblem;
        finding.message += ". Meanwhile, " + weak->Describe();
      }
    }
    if (finding.reason == "Degraded" || finding.reason == "TooFewHealthy") {
      finding.fix = rules::StillListed(group, group.desired_voters)
                        .value_or("bring those members back before any drain or rollout");
      // With nobody left, it makes no difference what it needs.
      if (tally->healthy > 0 || finding.reason == "Degraded") finding = Qualified(view, std::move(finding));
    }
    findings.push_back(std::move(finding));
  }
}

// For a primary whose standbys are in another StatefulSet. Returns whether it is one.
bool CheckStandbys(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  const std::vector<kube::PodPtr> standbys = StandbysBeside(cluster, view);
  if (standbys.empty() || view.group.members.size() != 1) return false;
  const rules::Member& primary = view.group.members.front();
  if (primary.node && std::ranges::count(standbys, primary.node->name, &kube::Pod::node) == std::ssize(standbys)) {
    findings.push_back(Qualified(view, {Level::kProblem, "DomainTooImportant", view.group.Key(),
                                        fmt::format("{} and all of its standbys are on node {}, and stop with it",
                                                    primary.name, primary.node->name),
                                        fmt::format("move {} to another node", standbys.front()->name)}));
  }
  return true;
}

void CheckSize(const GroupView& view, Findings& findings) {
  const auto tally = rules::Count(view.group);
  if (!tally || !tally->Fragile() || tally->voters == 0 || view.group.unusable) return;
  Finding finding{Level::kInfo, "Fragile", view.group.Key(), "it has a single member, which stops with its node",
                  "if it must stay up, and the application can replicate, run three members or more"};
  if (tally->voters > 1) {
    finding = Qualified(view, std::move(finding));
    finding.level = finding.hunch ? Level::kInfo : Level::kWarning;
    finding.message = fmt::format("it needs all of its {} voters, so it stops with any of their nodes", tally->voters);
  }
  findings.push_back(std::move(finding));
}

void CheckStuckMembers(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  int explained = 0;
  for (const rules::Member& member : view.group.members) {
    // Without a pod, only Ballast's own group knows where a member may go.
    if (member.Healthy() || (!member.pod && view.assumed) || ++explained > kMostMembersExplained) continue;
    if (auto stranded = WhyStuck(cluster, view, member)) {
      findings.push_back(*std::move(stranded));
    } else if (member.pod && member.pod->AwaitsNode() &&
               (member.pod->unschedulable || cluster.Now() - member.pod->created > kPatience)) {
      findings.push_back(
          {Level::kProblem, "Stranded", member.pod->Key(),
           fmt::format("it is waiting for {} to find it a node", member.pod->scheduler_name.View()),
           fmt::format("kubectl ballast explain -n {} {}", ShellWord(view.group.ns), ShellWord(member.pod->name))});
    }
  }
}

void CheckExemptions(const ClusterView& cluster, const rules::Group& group, Findings& findings) {
  if (const std::vector<std::string> missed = rules::MissedAdmission(group); !missed.empty()) {
    findings.push_back(
        {Level::kWarning, "MissedWebhook", group.Key(),
         "these were created without Ballast's pod webhook, so their class did not place them: " + JoinSome(missed),
         "nothing while the layout is sound; each is placed by its class when it is next created"});
  }
  std::vector<std::string> overridden;
  for (const rules::Member& member : group.members) {
    if (member.pod && !member.pod->deleting &&
        rules::ReadOverride(*member.pod, member.node.get(), cluster.Now()).active)
      overridden.push_back(member.pod->name);
  }
  if (overridden.empty()) return;
  findings.push_back({Level::kWarning, "OverrideInForce", group.Key(),
                      "these may be evicted whatever that costs: " + JoinSome(overridden),
                      fmt::format("remove the annotation {} from them or their nodes", api::kOverrideAnnotation)});
}

}  // namespace

Result<Fleet> ExamineFleet(const ClusterView& cluster, const std::string& ns) {
  auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  Fleet fleet{*std::move(survey)};
  std::vector<GroupView>& views = fleet.survey.groups;
  for (GroupView& view : views) view = AsMostLikely(std::move(view));
  if (auto control_plane = ControlPlaneView(cluster, ns)) views.push_back(*std::move(control_plane));

  Findings of_budgets;
  const std::map<const GroupView*, bool> budgets_hold = CheckBudgets(cluster, fleet.survey, of_budgets);
  const MemberVolumes volumes(cluster, views);
  fleet.unread_volumes = volumes.Errors();
  LayoutCheck layout(cluster);
  for (const GroupView& view : views) {
    const std::vector<rules::Violation> crowding = layout.Crowding(view.group);
    GroupRow& row = fleet.rows.emplace_back(Tabulate(cluster, view, crowding));
    row.protection = ProtectionOf(cluster, view, budgets_hold.contains(&view) && budgets_hold.at(&view));
    if (view.group.stopping && view.facts.operator_object) continue;

    Findings findings;
    layout.Examine(view, crowding, findings);
    CheckHealth(cluster, layout, view, !crowding.empty(), findings);
    CheckStuckMembers(cluster, view, findings);
    if (!CheckStandbys(cluster, view, findings)) CheckSize(view, findings);
    CheckClaims(cluster, view, findings);
    if (!view.assumed) CheckExemptions(cluster, view.group, findings);
    for (const rules::Member& member : view.group.members)
      std::ranges::move(volumes.Of(view.group, member), std::back_inserter(findings));
    for (Finding& finding : findings) {
      finding.group = view.group.Key();
      fleet.findings.push_back(std::move(finding));
    }
  }
  std::ranges::move(of_budgets, std::back_inserter(fleet.findings));
  return fleet;
}

}  // namespace ballast::cli
