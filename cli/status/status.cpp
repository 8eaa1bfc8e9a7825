#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/findings.h"
#include "cli/checks/full_volumes.h"
#include "cli/commands.h"
#include "common/rules/quorum/holds.h"

namespace ballast::cli {
namespace {

GroupRow Describe(ClusterView& cluster, const GroupView& view, const MemberVolumes& volumes) {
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

}  // namespace

Result<std::vector<GroupRow>> GroupStatus(ClusterView& cluster, const std::string& ns,
                                          const std::vector<std::string>& names) {
  cluster.Prefetch({kube::kReplicaGroups, kube::kPods, kube::kStatefulSets, kube::kNodes}, ns);
  std::vector<GroupView> views;
  for (const api::GroupPtr& group : cluster.Groups(ns)) {
    if (names.empty() || std::ranges::count(names, group->name) > 0) views.push_back(Assess(cluster, group));
  }
  const MemberVolumes volumes(cluster, views);
  std::vector<GroupRow> rows;
  rows.reserve(views.size());
  for (const GroupView& view : views) rows.push_back(Describe(cluster, view, volumes));
  for (const std::string& name : names) {
    if (std::ranges::count(rows, name, &GroupRow::name) == 0) {
      return Error{"there is no ReplicaGroup " + kube::Key(ns, name)};
    }
  }
  return rows;
}

}  // namespace ballast::cli
