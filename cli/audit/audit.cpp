#include "cli/audit/audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/audit/audit_checks.h"
#include "cli/checks/findings.h"
#include "cli/cluster/assume.h"
#include "cli/output/shell.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

void AuditHealth(const ClusterView& cluster, const LayoutAudit& layout, const GroupView& view, Findings& findings) {
  const rules::Group& group = view.group;
  for (Finding& finding : GroupFindings(cluster, view, Checks::kHealthOnly)) {
    const bool short_of_voters = finding.reason == "Degraded" || finding.reason == "TooFewHealthy";
    const auto tally = rules::Count(group);
    if (finding.reason == "Degraded" && tally->healthy < tally->voters) {
      if (const auto weak = layout.WeakPoint(group)) {
        finding.level = Level::kProblem;
        finding.message += ". Meanwhile, " + weak->Describe();
      }
    }
    if (short_of_voters) {
      finding.guess = GuessBehind(view);
      finding.fix = "bring those members back before any drain or rollout";
    }
    findings.push_back(std::move(finding));
  }
  for (const rules::Member& member : group.members) {
    if (auto stranded = member.pod ? WhyStuck(cluster, view, member) : std::nullopt) {
      stranded->subject = group.Key();
      stranded->message = member.name + ": " + stranded->message;
      findings.push_back(*std::move(stranded));
    }
  }
}

void AuditSize(const GroupView& view, Findings& findings) {
  const auto tally = rules::Count(view.group);
  if (!tally || !tally->Fragile() || tally->voters == 0 || view.group.unusable) return;
  const bool single = tally->voters == 1;
  findings.push_back(
      {single ? Level::kInfo : Level::kWarning, "Fragile", view.group.Key(),
       single ? "it has a single member, which stops with its node"
              : fmt::format("it needs all of its {} voters, so it stops with any of their nodes", tally->voters),
       "if it must stay up, and the application can replicate, run three members or more"});
  findings.back().guess = single ? "" : GuessBehind(view);
}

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

Finding Lookalike(const LayoutAudit& layout, const GroupView& view) {
  const std::vector<std::string> sets = view.facts.group->StatefulSets();
  Finding finding{
      Level::kWarning, "LooksLikeOneQuorum", kube::Key(view.group.ns, sets.front()),
      fmt::format("the StatefulSets {} look like one quorum. Counted apart, they could all be evicted at once",
                  Join(sets)),
      fmt::format("if they are one, give them the same {}; if not, give each its own", api::kGroupAnnotation)};
  if (const auto crowding = layout.Crowding(view.group); !crowding.empty()) {
    finding.level = Level::kProblem;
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
  if (report.groups.empty()) return;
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
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  AuditReport report{
      .time = cluster.Now(), .ns = ns, .nodes = cluster.Nodes()->Nodes().size(), .findings = survey->gaps};
  Findings& findings = report.findings;
  LayoutAudit layout(cluster);
  for (const GroupView& view : survey->groups) {
    AuditReport::Entry entry{Tabulate(cluster, view), view.assumed};
    for (const rules::Violation& violation : layout.Crowding(view.group))
      std::ranges::copy(violation.voters, std::back_inserter(entry.crowded));
    report.groups.push_back(std::move(entry));
    if (view.group.stopping && view.facts.operator_object) continue;
    layout.Examine(view, findings);
    AuditHealth(cluster, layout, view, findings);
    AuditSize(view, findings);
    AuditClaims(cluster, view, findings);
    if (survey->installed && view.assumed && !cluster.Lacks(kube::kReplicaGroups))
      findings.push_back(NotCovered(cluster, view));
  }
  for (const GroupView& view : survey->lookalikes) findings.push_back(Lookalike(layout, view));
  AuditBudgets(cluster, *survey, findings);
  AuditPrimaries(*survey, findings);
  AuditNodes(cluster, report);
  std::ranges::move(FindSlips(cluster, ns), std::back_inserter(findings));
  return report;
}

}  // namespace ballast::cli
