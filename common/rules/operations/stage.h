#pragma once

#include <optional>
#include <string>

#include "common/api/replica_group.h"

// Why a switchover, a repair or a rollout takes no step now. Each of the three says so in a condition of its own.
namespace ballast::rules {

inline constexpr std::string_view kPrimaryPlacedCondition = "PrimaryPlaced";
inline constexpr std::string_view kMembersPlacedCondition = "MembersPlaced";
inline constexpr std::string_view kRolledOutCondition = "RolledOut";

// The reasons of those conditions. The section that one is in decides the status and the events.
enum class Stage {
  // Nothing is left to do
  kPlaced,
  kUpToDate,
  // Ballast cannot tell
  kNoPrimary,
  kClassUnusable,
  kStateUnknown,
  // It passes, or somebody wants it so
  kReportOnly,
  kPaused,
  kNotManaged,
  kNodeDraining,
  kUnsettled,
  kCannotSpare,
  kObservationWindow,
  kCooldown,
  kBackingOff,
  kQueued,
  kAwaitingSwitchover,
  kSwitchingOver,
  kReplacing,
  // It takes a person
  kNoMatchingNode,
  kDisjointRules,
  kNoCandidate,
  kUnsupported,
  kKeepsBeingUndone,
  kLagUnknown,
  kLagging,
  kStuck,
  kNoBetterNode,
  kPinned,
  kNoRoom,
  kCannotJudge,
  kMovesDoNotHelp,
  kHalted,
};

std::string_view Name(Stage stage);
// Whether a condition's reason is one of those that take a person.
bool TakesAPerson(std::string_view reason);

// When to plan again even if nothing in the group changes. Lag, nodes, budgets and other groups change unannounced.
inline constexpr Duration kWhileMoving = 500ms;
inline constexpr Duration kWhileQueued = 1s;
inline constexpr Duration kWhileHindered = 5s;
inline constexpr Duration kWhileIdle = 30s;

struct Wait {
  Stage stage = Stage::kPlaced;
  std::string message;
  std::optional<Duration> look_again;

  // Without its time and generation, which the writer adds.
  api::Condition AsCondition(std::string_view type) const;
};

}  // namespace ballast::rules
