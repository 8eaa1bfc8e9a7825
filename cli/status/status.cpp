#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/checks/fleet.h"
#include "cli/commands.h"
#include "common/rules/quorum/holds.h"

namespace ballast::cli {
namespace {

std::string AsNote(const Finding& finding) {
  if (finding.subject == finding.group) return finding.message;
  return fmt::format("{}: {}. Fix: {}", kube::SplitKey(finding.subject).second, finding.message, finding.fix);
}

void NoteHolds(const rules::Group& group, GroupRow& row) {
  for (const api::Hold& hold : rules::OutstandingHolds(group)) {
    if (hold.purpose == api::Hold::Purpose::kBinding) continue;
    row.notes.push_back(hold.pod + " was cleared to go, and counts as gone until " + FormatTime(hold.expires));
  }
}

struct StatusOptions {
  std::vector<std::string> groups;

  void Declare(Flags& flags) { flags.Add("group", groups, "Default: every group"); }
};

Result<Exit> RunStatus(const StatusOptions& options, Session& session) {
  const ClusterView cluster = session.View();
  const std::string ns = session.NamespaceOrContexts();
  auto fleet = ExamineFleet(cluster, ns);
  if (!fleet) return fleet.error();
  if (const Problem lack = cluster.Lacks(kube::kReplicaGroups)) return Error{*lack};
  std::map<std::string, std::vector<std::string>> notes;
  for (const Finding& finding : fleet->findings) {
    if (finding.level >= Level::kWarning) notes[finding.group].push_back(AsNote(finding));
  }
  std::vector<GroupRow> rows;
  for (std::size_t i = 0; i < fleet->rows.size(); ++i) {
    const rules::Group& group = fleet->survey.groups[i].group;
    if (!options.groups.empty() && std::ranges::count(options.groups, group.name) == 0) continue;
    GroupRow& row = rows.emplace_back(std::move(fleet->rows[i]));
    row.notes = notes[group.Key()];
    NoteHolds(group, row);
  }
  for (const std::string& name : options.groups) {
    if (std::ranges::count(rows, name, &GroupRow::name) == 0)
      return Error{"there is no ReplicaGroup " + kube::Key(ns, name)};
  }
  return session.Print(rows);
}

}  // namespace

Subcommand StatusCommand() {
  return MakeCommand("status", "Each group's members by zone and node, how many may go, and what protects it",
                     RunStatus);
}

}  // namespace ballast::cli
