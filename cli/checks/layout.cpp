#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/checks.h"
#include "cli/checks/findings.h"
#include "common/base/text.h"
#include "common/rules/quorum/placement/way_back.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

// Finding a move takes a look at every pair of members.
constexpr std::size_t kMostMembersToMove = 64;

MoveRow RowFor(const rules::Topology& topology, const rules::Move& move) {
  const kube::Node& to = topology.At(move.to);
  MoveRow row{move.member, topology.At(move.from).name, to.name, std::string(to.labels.Get(kube::kZoneLabel)),
              move.pinned_by};
  if (!move.pinned_by.empty()) {
    row.warning = fmt::format("{} can move only onto a new volume, which discards the data in {}. Take a backup first",
                              move.member, Join(move.pinned_by));
  }
  return row;
}

std::string Words(const GroupView& view, const MoveRow& move, bool pins_known) {
  const std::string zone = move.to_zone.empty() ? "" : " in zone " + move.to_zone;
  const std::string words = fmt::format("move {} from {} to {}{}", move.member, move.from, move.to, zone);
  if (move.pinned_by.empty())
    return words + (pins_known ? " (no volume pins it)" : " (whether a volume pins it is not known)");
  return fmt::format("{} (it is pinned by its volume {}, so the move discards that data): {}", words,
                     Join(move.pinned_by), HowToReplace(view, move.member));
}

std::string LossOf(const rules::Violation& violation) {
  if (violation.need.Needed() > 1 || violation.need.kind != rules::Need::Kind::kQuorum) return violation.Describe();
  return fmt::format("losing {}={} ({}) would leave it no member", violation.key, violation.domain,
                     JoinSome(violation.voters));
}

// Copies that need no majority are at risk only when all are in one place.
Finding CopiesTogether(const rules::Group& group, const std::vector<rules::Violation>& crowding) {
  const auto on_node = std::ranges::find(crowding, kube::kHostnameLabel, &rules::Violation::key);
  const rules::Violation& worst = on_node != crowding.end() ? *on_node : crowding.front();
  return {on_node != crowding.end() ? Level::kWarning : Level::kInfo, "CopiesTogether", group.Key(),
          fmt::format("all of its copies ({}) are in {}={}, and stop with it", JoinSome(worst.voters), worst.key,
                      worst.domain)};
}

Finding MostlyTogether(const rules::Group& group, const rules::Violation& most) {
  return {Level::kInfo, "CopiesTogether", group.Key(),
          fmt::format("half or more of its members ({}) are in {}={}, so all copies of a shard may be there",
                      JoinSome(most.voters), most.key, most.domain),
          "have the application keep each shard's copies apart, or spread its members"};
}

// Whether the member's next pod could run where this one does, if its siblings left it room.
bool SuitsItsNode(const rules::Group& group, const rules::Member& member, const rules::VolumeAffinities& volumes) {
  const kube::Node& node = *member.node;
  const auto own = rules::Successor(member).pod->node_rules;
  return (!own || (own->required.Matches(node.name, node.labels) && own->ToleratesAll(node.taints))) &&
         (!group.scheduling_class || group.scheduling_class->Admits(node)) &&
         rules::Pins(member, node, volumes).empty();
}

}  // namespace

// In a cluster that has a single zone, nothing can be done about it, and the audit says so once.
std::vector<std::string> LayoutCheck::KeysFor(const rules::Group& group) const {
  std::vector<std::string> keys = group.scheduling_class ? group.quorum.TopologyKeys() : std::vector<std::string>();
  for (const std::string_view label : {kube::kZoneLabel, kube::kHostnameLabel}) {
    const std::string key(label);
    const bool matters = label == kube::kHostnameLabel || cluster_.Nodes()->Along(key).names.size() > 1;
    if (matters && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

std::vector<rules::Violation> LayoutCheck::Crowding(const rules::Group& group) const {
  std::vector<rules::Violation> all;
  if (group.unusable) return all;
  for (const std::string& key : KeysFor(group))
    std::ranges::move(rules::FindCrowding(*cluster_.Nodes(), group, cluster_.VolumesIn(group.ns), key),
                      std::back_inserter(all));
  return all;
}

std::optional<rules::Violation> LayoutCheck::WeakPoint(const rules::Group& group) const {
  rules::Group healthy = group;
  healthy.actual_voters = group.Voters();
  std::erase_if(healthy.members, [](const rules::Member& member) { return !member.Healthy(); });
  for (const std::string& key : KeysFor(group)) {
    const auto violations = rules::FindViolations(*cluster_.Nodes(), healthy, cluster_.VolumesIn(group.ns), key);
    if (!violations.empty()) return violations.front();
  }
  return std::nullopt;
}

void LayoutCheck::SuggestMoves(const GroupView& view, Finding& finding) {
  const rules::Group& group = view.group;
  if (view.control_plane || group.members.size() > kMostMembersToMove) {
    finding.fix =
        view.control_plane
            ? "add a control-plane node elsewhere, and once it has joined, remove one of these"
            : fmt::format("move members, one at a time, until no such domain holds more than {}", group.DomainCap());
    return;
  }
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
    steps.push_back(Words(view, finding.moves.emplace_back(RowFor(*cluster_.Nodes(), move)), pins_known));
  }
  if (!mending.remaining.empty()) {
    const rules::Violation& left = mending.remaining.front();
    steps.push_back(fmt::format("add a node with another {} that {} may run on, since none is free for them now",
                                left.key, Join(left.voters, " or ")));
  }
  finding.fix = Join(steps, "; then ");
}

// The full answer takes a look at every sibling. In a large group it is asked only for members that give cause.
void LayoutCheck::CheckWaysBack(const rules::Group& group, Findings& findings) {
  const rules::VolumeAffinities volumes = cluster_.VolumesIn(group.ns);
  std::vector<const rules::Member*> doubtful;
  std::vector<const rules::Member*> others;
  for (const rules::Member& member : group.members) {
    if (member.Healthy() && member.node && rules::IsMadeAnew(member))
      (SuitsItsNode(group, member, volumes) ? others : doubtful).push_back(&member);
  }
  doubtful.insert(doubtful.end(), others.begin(), others.end());
  doubtful.resize(std::min<std::size_t>(doubtful.size(), kMostMembersExplained));
  for (const rules::Member* member : doubtful) {
    const rules::Objection none = destinations_.NoWayBack(group, *member, volumes);
    if (!none) continue;
    findings.push_back({Level::kProblem, std::string(Name(none->reason)), group.Key(),
                        fmt::format("{} runs now, but once its pod is gone, {}", member->name, none->message),
                        fmt::format("until then, do not drain {} or restart {}", member->pod->node, member->name)});
  }
}

void LayoutCheck::Examine(const GroupView& view, const std::vector<rules::Violation>& crowding, Findings& findings) {
  if (!crowding.empty()) {
    std::vector<std::string> losses(crowding.size());
    std::ranges::transform(crowding, losses.begin(), LossOf);
    Finding finding =
        NotesOf(view).minor && view.group.min_healthy.Of(view.group.PlannedVoters()) <= 1
            ? CopiesTogether(view.group, crowding)
            : Qualified(view, {Level::kProblem, "DomainTooImportant", view.group.Key(), Join(losses, "; ")});
    SuggestMoves(view, finding);
    findings.push_back(std::move(finding));
  } else if (ShardsWithoutVote(view) && view.group.members.size() > 2) {
    rules::Group by_majority = view.group;
    by_majority.min_healthy = {};
    if (const std::vector<rules::Violation> most = Crowding(by_majority); !most.empty())
      findings.push_back(Qualified(view, MostlyTogether(view.group, most.front())));
  }
  if (!view.group.unusable) CheckWaysBack(view.group, findings);
}

}  // namespace ballast::cli
