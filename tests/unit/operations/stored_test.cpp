#include <gtest/gtest.h>

#include "common/api/operation.h"
#include "common/base/json.h"

// What users have stored reads whole, and is written back the same.
namespace ballast::api {
namespace {

TEST(StoredOperations, ASwitchoverKeepsEveryField) {
  const auto stored = JsonDocument::Parse(R"({
    "primary": "db-0", "node": "a1", "failures": 1, "reversals": 2,
    "primarySince": "2026-01-01T00:00:01.000001Z", "lastSwitchover": "2026-01-01T00:00:02.000001Z",
    "intent": {"from": "db-0", "to": "db-1", "node": "b1", "cause": "Drain", "phase": "Stuck",
               "started": "2026-01-01T00:00:03.000001Z", "deadline": "2026-01-01T00:00:04.000001Z"},
    "lastAttempt": {"from": "db-0", "to": "db-2", "cause": "Balance", "result": "Aborted", "message": "late",
                    "finished": "2026-01-01T00:00:05.000001Z"},
    "drain": {"uid": "7", "since": "2026-01-01T00:00:06.000001Z", "declined": true, "obstacle": "lag"}})");
  EXPECT_EQ(SwitchoverJson(ParseSwitchoverStatus(stored->Root())), Dump(ToJson(stored->Root())));
}

TEST(StoredOperations, EvictionsKeepEveryField) {
  const auto stored = JsonDocument::Parse(R"({
    "movableSince": "2026-01-01T00:00:01.000001Z", "refusals": 1, "failedMoves": 2,
    "current": {"kind": "Rollout", "pods": [{"name": "db-1", "uid": "7", "node": "b1"}],
                "started": "2026-01-01T00:00:02.000001Z", "deadline": "2026-01-01T00:00:03.000001Z"},
    "last": {"kind": "Repair", "members": ["db-2"], "result": "Fruitless", "message": "no better",
             "finished": "2026-01-01T00:00:04.000001Z"}})");
  EXPECT_EQ(OperationsJson(ParseOperationStatus(stored->Root())), Dump(ToJson(stored->Root())));
}

}  // namespace
}  // namespace ballast::api
