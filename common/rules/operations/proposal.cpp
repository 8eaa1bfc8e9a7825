#include "common/rules/operations/proposal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/rules/primary/primary.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/budgets.h"

namespace ballast::rules {

std::string_view Name(Stage stage) {
  constexpr std::array<std::string_view, 20> kNames{
      "Placed", "UpToDate",    "StateUnknown",       "ReportOnly",     "Paused",     "Unsettled",    "CannotSpare",
      "Queued", "BackingOff",  "AwaitingSwitchover", "SwitchingOver",  "Replacing",  "NoBetterNode", "Pinned",
      "NoRoom", "CannotJudge", "ObservationWindow",  "MovesDoNotHelp", "NotManaged", "Halted"};
  static_assert(kNames.size() == static_cast<std::size_t>(Stage::kHalted) + 1);
  return kNames.at(static_cast<std::size_t>(stage));
}

api::Condition Progress::AsCondition(std::string_view type) const {
  const bool done = stage == Stage::kPlaced || stage == Stage::kUpToDate;
  return {std::string(type), stage == Stage::kStateUnknown ? std::nullopt : std::optional(done),
          std::string(Name(stage)), message};
}

Problem Departures::Take(const Member& member) {
  const Member& own = *group_.FindPod(member.pod->uid);
  if (group_.DisruptionHold(own) != nullptr) return member.name + " was just cleared for eviction or deletion";
  Objection objection = MayDisrupt(group_, own);
  if (!objection) objection = BudgetObjection(*own.pod, budgets_);
  if (objection) return fmt::format("{} cannot go now: {}", member.name, objection->message);
  group_.holds.push_back({own.pod->uid, own.pod->name});
  for (kube::BudgetPtr& budget : budgets_) {
    if (!own.pod->ready || !budget->selector || !budget->selector->Matches(own.pod->labels)) continue;
    kube::Budget spent = *budget;
    --spent.disruptions_allowed;
    budget = std::make_shared<const kube::Budget>(std::move(spent));
  }
  return std::nullopt;
}

bool Leads(const Member& member) { return member.primary || member.leads_shard; }

bool CanHandOver(const Group& group, const Member& member) {
  const auto votes = [](const Member* other) { return other->votes; };
  return &member == group.Primary() && !group.handover.unsupported &&
         std::ranges::any_of(GoalToEvict(group).better, votes);
}

}  // namespace ballast::rules
