#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/findings.h"
#include "cli/checks/full_volumes.h"
#include "cli/commands.h"
#include "common/rules/quorum/holds.h"

namespace ballast::cli {
namespace {

GroupRow Describe(const ClusterView& cluster, const GroupView& view, const MemberVolumes& volumes) {
  const rules::Group& group = view.group;
  GroupRow row = Tabulate(cluster, view);
  for (const Finding& finding : GroupFindings(cluster, view)) row.notes.push_back(finding.message);
  for (const rules::Member& member : group.members) {
    Findings findings = volumes.Of(group, member);
    if (auto stuck = WhyStuck(cluster, view, member)) findings.push_back(*std::move(stuck));
    for (const Finding& finding : findings)
      row.notes.push_back(fmt::format("{}: {}. Fix: {}", member.name, finding.message, finding.fix));
  }
  for (const api::Hold& hold : rules::OutstandingHolds(group)) {
    if (hold.purpose == api::Hold::Purpose::kBinding) continue;
    row.notes.push_back(hold.pod + " was cleared to go, and counts as gone until " + FormatTime(hold.expires));
  }
  return row;
}

struct StatusOptions {
  std::vector<std::string> groups;

  void Declare(Flags& flags) { flags.Add("group", groups, "Default: every group"); }
};

Result<Exit> RunStatus(const StatusOptions& options, Session& session) {
  const ClusterView cluster = session.View();
  const std::string ns = session.NamespaceOrContexts();
  cluster.Prefetch({kube::kReplicaGroups, kube::kPods, kube::kStatefulSets, kube::kNodes}, ns);
  const std::vector<GroupView> views = AssessGroups(cluster, ns, options.groups);
  const MemberVolumes volumes(cluster, views);
  std::vector<GroupRow> rows;
  rows.reserve(views.size());
  for (const GroupView& view : views) rows.push_back(Describe(cluster, view, volumes));
  for (const std::string& name : options.groups) {
    if (std::ranges::count(rows, name, &GroupRow::name) == 0)
      return Error{"there is no ReplicaGroup " + kube::Key(ns, name)};
  }
  return session.Print(rows);
}

}  // namespace

Subcommand StatusCommand() {
  return MakeCommand("status", "Each group's members by zone and node, its primary, and how many may go", RunStatus);
}

}  // namespace ballast::cli
