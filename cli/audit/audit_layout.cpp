#include <fmt/core.h>

#include <algorithm>

#include "cli/audit/audit_checks.h"
#include "cli/cluster/assume.h"
#include "common/base/text.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

MoveRow RowFor(const rules::Topology& topology, const rules::Move& move) {
  const kube::Node& to = topology.At(move.to);
  MoveRow row{move.member, topology.At(move.from).name, to.name, std::string(to.labels.Get(kube::kZoneLabel)),
              move.pinned_by};
  if (!move.pinned_by.empty()) {
    row.warning = fmt::format(
        "{} can move only onto a new volume, which discards the data in {}. Use the application's own way to replace "
        "a member, after a backup",
        move.member, Join(move.pinned_by));
  }
  return row;
}

std::string Words(const MoveRow& move, bool pins_known) {
  const std::string zone = move.to_zone.empty() ? "" : " in zone " + move.to_zone;
  std::string pins = pins_known ? "no volume pins it" : "whether a volume pins it is not known";
  if (!move.pinned_by.empty())
    pins = fmt::format("it is pinned by its volume {}, so the move discards that data", Join(move.pinned_by));
  return fmt::format("move {} from {} to {}{} ({})", move.member, move.from, move.to, zone, pins);
}

}  // namespace

// In a cluster that has a single zone, nothing can be done about it, and the audit says so once.
std::vector<std::string> LayoutAudit::KeysFor(const rules::Group& group) const {
  std::vector<std::string> keys = group.scheduling_class ? group.quorum.TopologyKeys() : std::vector<std::string>();
  for (const std::string_view label : {kube::kZoneLabel, kube::kHostnameLabel}) {
    const std::string key(label);
    const bool matters = label == kube::kHostnameLabel || cluster_.Nodes()->Along(key).names.size() > 1;
    if (matters && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

std::vector<rules::Violation> LayoutAudit::Crowding(const rules::Group& group) const {
  std::vector<rules::Violation> all;
  if (group.unusable) return all;
  for (const std::string& key : KeysFor(group))
    std::ranges::move(rules::FindCrowding(*cluster_.Nodes(), group, cluster_.VolumesIn(group.ns), key),
                      std::back_inserter(all));
  return all;
}

std::optional<rules::Violation> LayoutAudit::WeakPoint(const rules::Group& group) const {
  rules::Group healthy = group;
  healthy.actual_voters = group.Voters();
  std::erase_if(healthy.members, [](const rules::Member& member) { return !member.Healthy(); });
  for (const std::string& key : KeysFor(group)) {
    const auto violations = rules::FindViolations(*cluster_.Nodes(), healthy, cluster_.VolumesIn(group.ns), key);
    if (!violations.empty()) return violations.front();
  }
  return std::nullopt;
}

void LayoutAudit::SuggestMoves(const GroupView& view, Finding& finding) {
  const rules::Group& group = view.group;
  const rules::VolumeAffinities volumes = cluster_.VolumesIn(group.ns);
  const rules::Mending mending = rules::PlanMoves(destinations_, group, volumes, KeysFor(group));
  std::vector<std::string> steps;
  if (const std::string down = rules::DescribeUnavailable(group); !down.empty() && !mending.moves.empty())
    steps.push_back(fmt::format("wait until the group is whole ({})", down));
  for (const rules::Move& move : mending.moves) {
    const auto member = std::ranges::find(group.members, move.member, &rules::Member::name);
    const bool pins_known =
        std::ranges::all_of(member->claims, [&](const std::string& claim) { return volumes(claim).has_value(); });
    if (member->primary) steps.push_back("switch the primary away from " + move.member);
    steps.push_back(Words(finding.moves.emplace_back(RowFor(*cluster_.Nodes(), move)), pins_known));
  }
  if (!mending.remaining.empty()) {
    const rules::Violation& left = mending.remaining.front();
    steps.push_back(fmt::format("add a node with another {} that {} may run on, since none is free for them now",
                                left.key, Join(left.voters, " or ")));
  }
  finding.fix = Join(steps, "; then ");
}

void LayoutAudit::Examine(const GroupView& view, Findings& findings) {
  const rules::Group& group = view.group;
  if (const std::vector<rules::Violation> crowding = Crowding(group); !crowding.empty()) {
    std::vector<std::string> losses(crowding.size());
    std::ranges::transform(crowding, losses.begin(), &rules::Violation::Describe);
    Finding finding{Level::kProblem, "DomainTooImportant", group.Key(), Join(losses, "; ")};
    finding.guess = GuessBehind(view);
    SuggestMoves(view, finding);
    findings.push_back(std::move(finding));
  }
  for (const rules::Member& member : group.members) {
    const rules::Objection none = member.Healthy() && !group.unusable
                                      ? destinations_.NoWayBack(group, member, cluster_.VolumesIn(group.ns))
                                      : std::nullopt;
    if (!none) continue;
    findings.push_back({Level::kProblem, std::string(Name(none->reason)), group.Key(),
                        fmt::format("{} runs now, but once its pod is gone, {}", member.name, none->message),
                        fmt::format("until then, do not drain {} or restart {}", member.pod->node, member.name)});
  }
}

}  // namespace ballast::cli
