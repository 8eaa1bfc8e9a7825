#include "cli/explain_primary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/findings.h"

namespace ballast::cli {
namespace {

using Level = Finding::Level;

std::pair<bool, int> Fit(const kube::NodeAffinity& wish, const kube::Node& node) {
  return {wish.required.Matches(node.name, node.labels), wish.Weight(node.name, node.labels)};
}

Finding Place(const rules::Topology& nodes, const GroupView& view) {
  const rules::Group& group = view.group;
  const api::SchedulingClass& wishing = *group.scheduling_class;
  const kube::NodeAffinity& wish = wishing.primary->affinity;
  const bool generic = view.facts.group->spec.profile == "generic";
  const rules::Member* primary = group.Primary();
  if (primary == nullptr || !primary->node) {
    return {Level::kWarning, "PrimaryUnknown", group.Key(), "no primary is known",
            generic && !view.facts.group->spec.primary_selector ? "set spec.primarySelector on the ReplicaGroup" : ""};
  }
  const auto present = Fit(wish, *primary->node);
  const auto better = [&](const kube::NodePtr& node) { return node && Fit(wish, *node) > present; };
  const auto usable = [&](const kube::NodePtr& node) {
    return better(node) && Fit(wish, *node).first && wishing.Admits(*node);
  };
  const std::string where = fmt::format("the primary {} is on {}", primary->name, primary->node->name);
  const auto misplaced = [&](const std::string& cause, std::string fix) {
    return Finding{Level::kWarning, "PrimaryMisplaced", group.Key(),
                   fmt::format("{}, not where SchedulingClass {} wants it: {}", where, wishing.name, cause),
                   std::move(fix)};
  };
  if (std::ranges::none_of(nodes.Nodes(), usable)) {
    if (present.first)
      return {Level::kOk, "PrimaryPlaced", group.Key(), where + ", and no node suits its class better"};
    if (std::ranges::none_of(nodes.Nodes(), [&](const auto& node) { return Fit(wish, *node).first; })) {
      return misplaced("no node matches primary.nodeAffinity", "add such a node, or correct the class");
    }
    return misplaced("the class's rules for all members exclude every node that the primary may use",
                     "correct the class so that the two overlap");
  }
  std::vector<std::string> candidates;
  for (const rules::Member& member : group.members) {
    if (member.votes && usable(member.node)) candidates.push_back(member.name);
  }
  if (candidates.empty()) {
    return misplaced("no member runs on a better node",
                     "evict a standby whose volume can follow it; the new pod is drawn to such a node");
  }
  if (generic) {
    return misplaced("the generic profile cannot move a primary",
                     "use the application's own tools to switch over to " + Some(candidates));
  }
  if (!wishing.primary->switchover.enabled) {
    return misplaced(fmt::format("switchovers are off, though {} would suit", Some(candidates)),
                     "set primary.switchoverPolicy.enabled: true on the class");
  }
  return misplaced(Some(candidates) + " would suit, but no switchover has succeeded yet", "");
}

}  // namespace

Findings ExplainPrimary(const rules::Topology& nodes, const GroupView& view) {
  const api::ClassPtr& wishing = view.group.scheduling_class;
  if (!wishing || !wishing->primary) return {};
  Findings findings{Place(nodes, view)};
  // Lag, timers and attempts are known to the switchover controller alone, which reports them as conditions.
  constexpr std::array kAboutQuorum{rules::kReadyCondition,   rules::kQuorateCondition, rules::kTolerantCondition,
                                    rules::kGuardedCondition, rules::kFragileCondition, rules::kAdmittedCondition};
  for (const api::Condition& condition : view.facts.group->conditions) {
    if (std::ranges::count(kAboutQuorum, condition.type) > 0 || condition.message.empty()) continue;
    findings.push_back({Level::kInfo, condition.reason, view.group.Key(), "the extender says: " + condition.message});
  }
  return findings;
}

}  // namespace ballast::cli
