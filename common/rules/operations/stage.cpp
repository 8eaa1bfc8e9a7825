#include "common/rules/operations/stage.h"

#include <algorithm>
#include <array>

namespace ballast::rules {
namespace {

constexpr auto kStageNames =
    std::to_array<std::string_view>({"Placed",        "UpToDate",    "NoPrimary",        "ClassUnusable",
                                     "StateUnknown",  "ReportOnly",  "Paused",           "NotManaged",
                                     "NodeDraining",  "Unsettled",   "CannotSpare",      "ObservationWindow",
                                     "Cooldown",      "BackingOff",  "Queued",           "AwaitingSwitchover",
                                     "SwitchingOver", "Replacing",   "NoMatchingNode",   "DisjointRules",
                                     "NoCandidate",   "Unsupported", "KeepsBeingUndone", "LagUnknown",
                                     "Lagging",       "Stuck",       "NoBetterNode",     "Pinned",
                                     "NoRoom",        "CannotJudge", "MovesDoNotHelp",   "Halted"});
static_assert(kStageNames.size() == static_cast<std::size_t>(Stage::kHalted) + 1);

}  // namespace

std::string_view Name(Stage stage) { return kStageNames.at(static_cast<std::size_t>(stage)); }

bool TakesAPerson(std::string_view reason) {
  return std::count(kStageNames.begin() + static_cast<int>(Stage::kNoMatchingNode), kStageNames.end(), reason) > 0;
}

api::Condition Wait::AsCondition(std::string_view type) const {
  const bool done = stage <= Stage::kUpToDate;
  const bool unknown = !done && stage <= Stage::kStateUnknown;
  return {std::string(type), unknown ? std::nullopt : std::optional(done), std::string(Name(stage)), message};
}

}  // namespace ballast::rules
