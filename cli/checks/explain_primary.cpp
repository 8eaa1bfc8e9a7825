#include "cli/checks/explain_primary.h"

#include <algorithm>
#include <array>

#include "common/rules/operations/stage.h"

namespace ballast::cli {
namespace {

using enum rules::Stage;

struct Advice {
  rules::Stage state;
  Level level;
  const char* fix = "";
};

// A state that is not listed is a warning whose message says it all.
constexpr auto kAdvice = std::to_array<Advice>({
    {kPlaced, Level::kOk},
    {kObservationWindow, Level::kInfo},
    {kCooldown, Level::kInfo},
    {kQueued, Level::kInfo},
    {kSwitchingOver, Level::kInfo},
    {kNoMatchingNode, Level::kWarning, "add such a node, or correct the class"},
    {kDisjointRules, Level::kWarning, "correct the class so that the two overlap"},
    {kNoCandidate, Level::kWarning,
     "get a healthy standby onto a matching node: evict one whose volume can follow it, and its new pod is drawn "
     "there"},
    {kUnsupported, Level::kWarning, "switch over with the application's own tools"},
    {kPaused, Level::kWarning, "remove that annotation"},
    {kNodeDraining, Level::kWarning, "drain or uncordon the node, or set primary.switchoverPolicy.beforeDrain"},
    {kUnsettled, Level::kWarning, "get every member healthy"},
    {kLagging, Level::kWarning, "let the standby catch up"},
    {kLagUnknown, Level::kWarning, "check that the extender can reach the members (spec.probe, NetworkPolicies)"},
    {kReportOnly, Level::kWarning, "set primary.switchoverPolicy.enabled: true on the class"},
    {kKeepsBeingUndone, Level::kProblem},
    {kStuck, Level::kProblem},
});

}  // namespace

std::optional<Finding> ExplainPrimary(const GroupView& view) {
  if (view.group.PrimaryPolicy() == nullptr || view.group.unusable || view.stale) return std::nullopt;
  const api::ReplicaGroup& stored = *view.facts.group;
  const auto told = std::ranges::find(stored.conditions, rules::kPrimaryPlacedCondition, &api::Condition::type);
  if (told == stored.conditions.end() || told->observed_generation < stored.generation) {
    return Finding{Level::kWarning, "NotReported", stored.Key(), "the extender has not reported on its primary",
                   "check that the extender runs"};
  }
  const auto* advice = std::ranges::find(kAdvice, told->reason, [](const Advice& each) { return Name(each.state); });
  const bool listed = advice != kAdvice.end();
  return Finding{listed ? advice->level : Level::kWarning, told->reason, stored.Key(), told->message,
                 listed ? advice->fix : ""};
}

}  // namespace ballast::cli
