#include "cli/audit/audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/audit/parts.h"
#include "cli/checks/budget_edit.h"
#include "cli/checks/checks.h"
#include "cli/checks/findings.h"
#include "cli/checks/fleet.h"
#include "cli/cluster/assume.h"
#include "cli/output/shell.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

Finding NotCovered(const ClusterView& cluster, const GroupView& view) {
  Finding finding{Level::kWarning, "NotCovered", view.group.Key(),
                  "it has no ReplicaGroup, so Ballast neither places nor guards it",
                  "name a class on it; kubectl ballast audit --adopt prints the commands"};
  if (view.group.scheduling_class) {
    finding.fix = "it names a class already, so check that the extender runs: kubectl ballast doctor";
  } else if (cluster.CoverageOf(view.group.ns).evictions == rules::WebhookCoverage::kNamespaceNotSelected) {
    finding.message += ", and its namespace is not enabled";
  }
  return finding;
}

// Sets of one member have no finding about a budget until they are joined, so the advice to join them brings one.
std::optional<std::string> BudgetForJoined(const ClusterView& cluster, const Survey& survey, const GroupView& view) {
  const auto covers_a_member = [&](const BudgetView& budget) {
    return std::ranges::find_first_of(budget.pods, view.facts.pods) != budget.pods.end();
  };
  if (survey.installed || cluster.Lacks(kube::kBudgets) || view.group.members.size() > view.facts.sets.size() ||
      std::ranges::any_of(survey.budgets, covers_a_member))
    return std::nullopt;
  return NewBudgetCommand(cluster, survey, view, 1);
}

Finding Lookalike(const LayoutCheck& layout, const GroupView& view) {
  const std::vector<std::string> sets = view.facts.group->StatefulSets();
  Finding finding{
      Level::kWarning, "LooksLikeOneQuorum", kube::Key(view.group.ns, sets.front()),
      fmt::format("the StatefulSets {} look like one quorum. Counted apart, they could all be evicted at once",
                  Join(sets)),
      fmt::format("if they are one, give them the same {}; if not, give each its own", api::kGroupAnnotation)};
  if (const auto crowding = layout.Crowding(view.group); !crowding.empty()) {
    if (!MajorityIsAHunch(view)) finding.level = Level::kProblem;
    finding.message += ". Counted together, " + crowding.front().Describe();
  }
  finding.guess = "they have like names, run the same images, and share a Service or their application's labels";
  for (const std::string& set : sets) {
    finding.commands.push_back(KubectlOn(view.group.ns, "annotate", "statefulset", set) + " " +
                               ShellWord(fmt::format("{}={}", api::kGroupAnnotation, view.group.name)));
  }
  return finding;
}

void AuditNodes(const ClusterView& cluster, AuditReport& report) {
  std::vector<std::string> nameless;
  for (const kube::NodePtr& node : cluster.Nodes()->Nodes()) {
    ++report.zones[std::string(node->labels.Get(kube::kZoneLabel))];
    if (!node->labels.Has(kube::kHostnameLabel)) nameless.push_back(node->name);
  }
  const auto replicated = [](const GroupRow& group) { return group.members.size() > 1; };
  if (std::ranges::none_of(report.groups, replicated)) return;
  if (report.zones.size() == 1) {
    const std::string& zone = report.zones.begin()->first;
    report.findings.push_back(
        {Level::kWarning, "SingleZone", "nodes",
         zone.empty() ? fmt::format("none has the label {}, so the loss of a zone was not judged", kube::kZoneLabel)
                      : fmt::format("all are in zone {}, so its loss would end every quorum", zone),
         zone.empty() ? "label each node with its zone, room or rack"
                      : "if that matters, add nodes in two more zones"});
  } else if (report.zones.contains("")) {
    report.findings.push_back(
        {Level::kWarning, "TopologyLabelMissing", "nodes",
         fmt::format("{} lack the label {}, so their members count in no zone", report.zones[""], kube::kZoneLabel),
         "label each node with its zone"});
  }
  if (nameless.empty()) return;
  report.findings.push_back({Level::kWarning, "TopologyLabelMissing", "nodes",
                             fmt::format("the loss of these was not judged, since they lack the label {}: {}",
                                         kube::kHostnameLabel, JoinSome(nameless)),
                             "label each with its name"});
}

}  // namespace

Result<AuditReport> Audit(const ClusterView& cluster, const std::string& ns) {
  auto fleet = ExamineFleet(cluster, ns);
  if (!fleet) return fleet.error();
  const Survey& survey = fleet->survey;
  AuditReport report{.time = cluster.Now(),
                     .ns = ns,
                     .nodes = cluster.Nodes()->Nodes().size(),
                     .groups = std::move(fleet->rows),
                     .findings = survey.gaps};
  Findings& findings = report.findings;
  // A gap that is about a group comes again with its other findings.
  std::erase_if(findings, [](const Finding& gap) { return !gap.group.empty(); });
  for (Finding& finding : fleet->findings) {
    // An audit lists by group.
    if (!finding.group.empty() && finding.subject != finding.group)
      finding.message = kube::SplitKey(std::exchange(finding.subject, finding.group)).second + ": " + finding.message;
    findings.push_back(std::move(finding));
  }
  for (const GroupView& view : survey.groups) {
    if (survey.installed && view.assumed && !view.control_plane && !cluster.Lacks(kube::kReplicaGroups))
      findings.push_back(NotCovered(cluster, view));
  }
  const LayoutCheck layout(cluster);
  for (const GroupView& view : survey.lookalikes) {
    // Copies and standbys have no quorum to share.
    if (view.facts.needs > profiles::Needs::kUnknown) continue;
    Finding& finding = findings.emplace_back(Lookalike(layout, view));
    if (auto budget = BudgetForJoined(cluster, survey, view)) finding.commands.push_back(*std::move(budget));
  }
  ListClaimHolders(cluster, survey, ns, findings);
  AuditPrimaries(survey, findings);
  AuditNodes(cluster, report);
  std::ranges::move(FindSlips(cluster, ns), std::back_inserter(findings));
  return report;
}

}  // namespace ballast::cli
