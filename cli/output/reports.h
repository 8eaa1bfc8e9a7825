#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/time.h"
#include "common/rules/quorum/disruption.h"

// What the commands find, before it is shown as text or as JSON. A figure that is not known is absent.
namespace ballast::cli {

struct MemberRow {
  std::string name;
  std::string zone;
  std::string node;
  bool primary = false;
  bool votes = true;
  Problem problem;
  bool crowded = false;  // its node or zone holds too many
};

// What stands between an application and one kind of harm.
enum class Cover { kNotNeeded, kUnknown, kNothing, kWarning, kBudget, kOperator, kToLimit, kBallast };

struct Protection {
  Cover drains = Cover::kNotNeeded;
  Cover deletes = Cover::kNotNeeded;
  Cover claims = Cover::kNotNeeded;
  Cover primary = Cover::kNotNeeded;  // who moves it before a drain
  Cover growth = Cover::kNotNeeded;

  // With their names, in the order in which they are shown.
  std::array<std::pair<const char*, Cover>, 5> All() const {
    return {{{"drains", drains}, {"deletes", deletes}, {"claims", claims}, {"primary", primary}, {"growth", growth}}};
  }
};

struct GroupRow {
  std::string ns;
  std::string name;
  std::string profile;
  std::string class_name;
  std::optional<rules::Tally> tally;
  int may_go = 0;
  bool health_known = true;
  std::string primary;
  std::vector<MemberRow> members;
  std::vector<std::string> notes;
  std::string application;  // empty if it is not known
  bool assumed = false;     // it has no ReplicaGroup
  bool hunch = false;       // nothing says that it needs the majority in `tally`
  Protection protection;
};

// One member's move to another node, as part of a fix.
struct MoveRow {
  std::string member;
  std::string from;
  std::string to;
  std::string to_zone;
  std::vector<std::string> pinned_by;  // claims
  std::string warning;                 // set when the move discards data
};

struct Finding {
  enum class Level { kOk, kInfo, kWarning, kProblem };

  Level level = Level::kOk;
  std::string reason;   // CamelCase, for scripts
  std::string subject;  // "extender", "shop/db", "shop/db-0"
  std::string message;
  std::string fix;
  std::string pod_spec;  // JSON: fields that the fix adds to the pods' spec
  std::string guess;     // what it takes for granted, where Ballast has not been told
  std::vector<MoveRow> moves;
  std::vector<std::string> commands;  // of a fix that moves nobody
  std::vector<std::string> subjects;  // of all the findings that were folded into this one
  std::string group;                  // namespace/name of the one that it is about, if any
  bool hunch = false;                 // it holds only if an unknown workload votes
};
using Level = Finding::Level;
using Findings = std::vector<Finding>;

struct EvictionRow {
  // kUnsafe: the rules object, but nothing would stop the eviction.
  enum class Verdict { kAllowed, kRefused, kUnsafe };

  std::string node;
  std::string ns;
  std::string pod;
  std::string group;
  Verdict verdict = Verdict::kAllowed;
  std::string reason;
  std::string message;
  std::string waits_for;  // the node without which the pod cannot come back
};

struct DrainReport {
  std::vector<std::string> nodes;
  std::string ns;  // the only one that was looked at; empty for all
  std::vector<EvictionRow> evictions;

  bool Clear() const;
};

struct AuditReport {
  WallTime time;
  std::string ns;  // empty for all
  std::size_t nodes = 0;
  std::map<std::string, int> zones;  // with their numbers of nodes; an empty name for those that have none
  std::vector<GroupRow> groups;
  Findings findings;
};

struct PlanReport {
  struct Blocked {
    std::string node;
    std::string subject;
    std::string reason;
    std::string message;
    std::vector<std::string> others;  // the other groups and budgets that object
  };
  struct Demand {
    std::string subject;
    bool budget = false;
    int waves = 0;
    std::string message;
  };

  std::string ns;
  std::vector<std::vector<std::string>> waves;
  std::vector<Blocked> blocked;
  int lower_bound = 0;
  int max_nodes = 0;
  std::vector<Demand> limited_by;
  Findings findings;  // what the plan could not take into account
};

struct WaitReport {
  std::vector<std::string> nodes;
  std::vector<std::string> obstacles;  // none once it is safe
};

struct ClaimRow {
  std::string ns;
  std::string name;
  std::optional<Bytes> capacity;
  std::optional<Bytes> used;
  std::optional<Bytes> available;
  std::optional<Bytes> limit;
  std::optional<std::int64_t> inodes;
  std::optional<std::int64_t> inodes_used;
  std::optional<Duration> until_full;   // of bytes or of inodes, whichever comes first
  std::optional<Duration> until_limit;  // until it is full at its limit
  std::string resize_state;
  std::string note;
  bool measurable = true;  // false if it is not mounted, or is a block device

  // Rounded up, as df does.
  std::optional<int> PercentOfBytes() const;
  std::optional<int> PercentOfInodes() const;
  // The greater of the two; none without that of the bytes.
  std::optional<int> PercentUsed() const {
    return PercentOfBytes() ? std::max(PercentOfBytes(), PercentOfInodes()) : std::nullopt;
  }
};

struct UsageReport {
  std::vector<ClaimRow> claims;
  std::vector<std::string> errors;  // one for each agent that could not be read
};

std::string_view Name(Finding::Level level);
std::string_view Name(Cover cover);
std::string_view Name(EvictionRow::Verdict verdict);

}  // namespace ballast::cli
