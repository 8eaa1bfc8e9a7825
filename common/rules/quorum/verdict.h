#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The form that every "no" takes: a reason for programs, and a message for people with the cause and a way out.
namespace ballast::rules {

// Why Ballast says no. Scheduler replies, events, conditions, metrics and the plugin all use these names.
enum class Reason : std::uint8_t {
  // Anything
  kGroupMissing,
  kClassUnusable,
  kGroupUnusable,
  kStateUnknown,
  // Placement
  kDomainFull,
  kSiblingInFlight,
  kTopologyLabelMissing,
  kNodeUnknown,
  kOutsideClass,
  // Disruption
  kSizeUnknown,
  kQuorumWouldBeLost,
  kMaxUnavailableReached,
  kOtherDomainUnavailable,
  kFragile,
  kNoSuccessor,
  kNeededForRecovery,
  kSwitchoverInProgress,
  kBudgetWouldRefuse,
  kOfferNotTaken,
  kNoWayBack,
  kApplicationObjects,
  kShardWouldBeLost,
  kLastCopy,
};

// "QuorumWouldBeLost" and so on.
std::string_view Name(Reason reason);

struct Refusal {
  Reason reason;
  std::string message;

  bool operator==(const Refusal&) const = default;
};

// Empty means yes.
using Objection = std::optional<Refusal>;

}  // namespace ballast::rules
