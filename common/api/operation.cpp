#include "common/api/operation.h"

#include <algorithm>
#include <array>

#include "common/api/or_null.h"
#include "common/api/quorum_settings.h"
#include "common/api/stored_fields.h"

namespace ballast::api {
namespace {

constexpr std::array<std::string_view, 6> kCauses{"Affinity", "Balance", "Drain", "Repair", "Rollout", "OutdatedNode"};
constexpr std::array<std::string_view, 6> kResults{"Succeeded", "Refused", "Overtaken",
                                                   "TimedOut",  "Aborted", "Reverted"};
constexpr std::array<std::string_view, 4> kPhases{"Requesting", "Requested", "Aborting", "Stuck"};
constexpr std::array<std::string_view, 2> kOperationKinds{"Repair", "Rollout"};
constexpr std::array<std::string_view, 5> kOperationResults{"Succeeded", "Refused", "Overtaken", "Fruitless",
                                                            "TimedOut"};

Json NullIfZero(int count) { return count == 0 ? Json() : Json(count); }

Json Encode(WallTime time) { return FormatMicroTime(time); }

Json Encode(const Intent& intent) {
  return {{"from", intent.from},
          {"to", intent.to},
          {"node", intent.node},
          {"cause", Name(intent.cause)},
          {"phase", kPhases.at(static_cast<int>(intent.phase))},
          {"started", Encode(intent.started)},
          {"deadline", Encode(intent.deadline)}};
}

Json Encode(const Attempt& attempt) {
  return {{"from", attempt.from},           {"to", attempt.to},           {"cause", Name(attempt.cause)},
          {"result", Name(attempt.result)}, {"message", attempt.message}, {"finished", Encode(attempt.finished)}};
}

Json Encode(const DrainRequest& request) {
  return {{"uid", request.uid},
          {"since", Encode(request.since)},
          {"declined", request.declined},
          {"obstacle", OrNull(request.obstacle)}};
}

Json Encode(const Operation& operation) {
  Json pods = Json::array();
  for (const Replaced& pod : operation.pods) pods.push_back({{"name", pod.name}, {"uid", pod.uid}, {"node", pod.node}});
  return {{"kind", Name(operation.kind)},
          {"pods", std::move(pods)},
          {"started", Encode(operation.started)},
          {"deadline", Encode(operation.deadline)}};
}

Json Encode(const EndedOperation& ended) {
  return {{"kind", Name(ended.kind)},
          {"members", ended.members},
          {"result", Name(ended.result)},
          {"message", ended.message},
          {"finished", Encode(ended.finished)}};
}

template <class T>
Json EncodeOrNull(const std::optional<T>& value) {
  return value ? Encode(*value) : Json();
}

}  // namespace

std::vector<std::string> Operation::Names() const {
  std::vector<std::string> names(pods.size());
  std::ranges::transform(pods, names.begin(), &Replaced::name);
  return names;
}

std::string_view Name(SwitchoverCause cause) { return kCauses.at(static_cast<int>(cause)); }
std::string_view Name(SwitchoverResult result) { return kResults.at(static_cast<int>(result)); }
std::string_view Name(OperationKind kind) { return kOperationKinds.at(static_cast<int>(kind)); }
std::string_view Name(OperationResult result) { return kOperationResults.at(static_cast<int>(result)); }
std::string_view Noun(OperationKind kind) { return kind == OperationKind::kRepair ? "repair" : "rollout"; }

SwitchoverStatus ParseSwitchoverStatus(JsonView json) {
  SwitchoverStatus status{.primary = json["primary"].String(),
                          .node = json["node"].String(),
                          .primary_since = ParseTime(json["primarySince"].Text()),
                          .last_switchover = ParseTime(json["lastSwitchover"].Text()),
                          .failures = ParseCount(json["failures"]).value_or(0),
                          .reversals = ParseCount(json["reversals"]).value_or(0)};
  if (const JsonView intent = json["intent"]) {
    status.intent = {intent["from"].String(),
                     intent["to"].String(),
                     intent["node"].String(),
                     ParseName(kCauses, intent["cause"], SwitchoverCause::kAffinity),
                     ParseName(kPhases, intent["phase"], Intent::Phase::kRequested),
                     TimeOf(intent["started"]),
                     TimeOf(intent["deadline"])};
  }
  if (const JsonView attempt = json["lastAttempt"]) {
    status.last_attempt = {attempt["from"].String(),
                           attempt["to"].String(),
                           ParseName(kCauses, attempt["cause"], SwitchoverCause::kAffinity),
                           ParseName(kResults, attempt["result"], SwitchoverResult::kRefused),
                           attempt["message"].String(),
                           TimeOf(attempt["finished"])};
  }
  if (const JsonView drain = json["drain"])
    status.drain = {drain["uid"].String(), TimeOf(drain["since"]), drain["declined"].IsTrue(),
                    drain["obstacle"].String()};
  return status;
}

OperationStatus ParseOperationStatus(JsonView json) {
  OperationStatus status{.movable_since = ParseTime(json["movableSince"].Text()),
                         .refusals = ParseCount(json["refusals"]).value_or(0),
                         .failed_moves = ParseCount(json["failedMoves"]).value_or(0)};
  if (const JsonView current = json["current"]) {
    status.current = {ParseName(kOperationKinds, current["kind"], OperationKind::kRollout),
                      {},
                      TimeOf(current["started"]),
                      TimeOf(current["deadline"])};
    for (const JsonView pod : current["pods"].Items())
      status.current->pods.push_back({pod["name"].String(), pod["uid"].String(), pod["node"].String()});
  }
  if (const JsonView last = json["last"]) {
    status.last = {ParseName(kOperationKinds, last["kind"], OperationKind::kRollout), last["members"].Strings(),
                   ParseName(kOperationResults, last["result"], OperationResult::kRefused), last["message"].String(),
                   TimeOf(last["finished"])};
  }
  return status;
}

std::string SwitchoverJson(const SwitchoverStatus& status) {
  if (status == SwitchoverStatus()) return "null";
  return Dump({{"primary", OrNull(status.primary)},
               {"node", OrNull(status.node)},
               {"primarySince", EncodeOrNull(status.primary_since)},
               {"lastSwitchover", EncodeOrNull(status.last_switchover)},
               {"intent", EncodeOrNull(status.intent)},
               {"lastAttempt", EncodeOrNull(status.last_attempt)},
               {"failures", NullIfZero(status.failures)},
               {"reversals", NullIfZero(status.reversals)},
               {"drain", EncodeOrNull(status.drain)}});
}

std::string OperationsJson(const OperationStatus& status) {
  if (status == OperationStatus()) return "null";
  return Dump({{"current", EncodeOrNull(status.current)},
               {"last", EncodeOrNull(status.last)},
               {"movableSince", EncodeOrNull(status.movable_since)},
               {"refusals", NullIfZero(status.refusals)},
               {"failedMoves", NullIfZero(status.failed_moves)}});
}

std::string DrainRequestPatch(const DrainRequest& request) {
  return Dump({{"status", {{"switchover", {{"drain", Encode(request)}}}}}});
}

}  // namespace ballast::api
