#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"

namespace ballast {
class JsonView;
}

// What a ReplicaGroup remembers of its operations: status.switchover, and status.operations for the evictions of
// repairs and rollouts. At most one of them has something under way. They are stored, so their names never change.
namespace ballast::api {

enum class SwitchoverCause { kAffinity, kBalance, kDrain, kRepair, kRollout, kOutdatedNode };
enum class SwitchoverResult { kSucceeded, kRefused, kOvertaken, kTimedOut, kAborted, kReverted };

// A switchover under way. It is written before the application is asked.
struct Intent {
  enum class Phase {
    kRequesting,  // the request may or may not have been sent
    kRequested,
    kAborting,
    kStuck,
  };

  std::string from;
  std::string to;
  std::string node;  // of `to`
  SwitchoverCause cause = SwitchoverCause::kAffinity;
  Phase phase = Phase::kRequesting;
  WallTime started;
  WallTime deadline;

  bool operator==(const Intent&) const = default;
};

struct Attempt {
  std::string from;
  std::string to;
  SwitchoverCause cause = SwitchoverCause::kAffinity;
  SwitchoverResult result = SwitchoverResult::kSucceeded;
  std::string message;
  WallTime finished;

  bool operator==(const Attempt&) const = default;
};

// The removal of the primary, by a drain or by its StatefulSet's rollout, waits for a switchover.
struct DrainRequest {
  std::string uid;
  WallTime since;
  bool declined = false;
  std::string obstacle;  // what was last in the way

  bool operator==(const DrainRequest&) const = default;
};

struct SwitchoverStatus {
  std::string primary;
  std::string node;
  std::optional<WallTime> primary_since;
  std::optional<WallTime> last_switchover;
  std::optional<Intent> intent;
  std::optional<Attempt> last_attempt;
  int failures = 0;   // in a row
  int reversals = 0;  // switchovers that were aborted or did not last
  std::optional<DrainRequest> drain;

  bool operator==(const SwitchoverStatus&) const = default;
};

enum class OperationKind { kRepair, kRollout };
enum class OperationResult {
  kSucceeded,
  kRefused,    // no pod was evicted
  kOvertaken,  // the template changed again before the new pods were healthy
  kFruitless,  // the new pod went to a node that is no better
  kTimedOut,
};

// A pod as it was before its eviction.
struct Replaced {
  std::string name;
  std::string uid;
  std::string node;

  bool operator==(const Replaced&) const = default;
};

// One move of a repair, or one step of a rollout. It is written before the evictions, and lasts until the new pods are
// healthy.
struct Operation {
  OperationKind kind = OperationKind::kRepair;
  std::vector<Replaced> pods;
  WallTime started;
  WallTime deadline;

  std::vector<std::string> Names() const;
  bool operator==(const Operation&) const = default;
};

struct EndedOperation {
  OperationKind kind = OperationKind::kRepair;
  std::vector<std::string> members;
  OperationResult result = OperationResult::kSucceeded;
  std::string message;
  WallTime finished;

  bool operator==(const EndedOperation&) const = default;
};

struct OperationStatus {
  std::optional<Operation> current;
  std::optional<EndedOperation> last;
  std::optional<WallTime> movable_since;  // the start of a repair's observation window
  int refusals = 0;                       // in a row
  int failed_moves = 0;                   // likewise

  bool operator==(const OperationStatus&) const = default;
};

std::string_view Name(SwitchoverCause cause);
std::string_view Name(SwitchoverResult result);
std::string_view Name(OperationKind kind);
std::string_view Name(OperationResult result);
// "repair" or "rollout", for sentences.
std::string_view Noun(OperationKind kind);

SwitchoverStatus ParseSwitchoverStatus(JsonView json);
OperationStatus ParseOperationStatus(JsonView json);
// As merge patches that replace every field.
std::string SwitchoverJson(const SwitchoverStatus& status);
std::string OperationsJson(const OperationStatus& status);
// A merge patch for a group's status that sets the request alone.
std::string DrainRequestPatch(const DrainRequest& request);

}  // namespace ballast::api
