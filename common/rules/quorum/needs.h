#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/rules/quorum/group.h"

// A group's needs, and what each kind of need is about. The rule for disruptions and the rules for a layout both read
// these, and nothing else of an application.
namespace ballast::rules {

// A group's quorum in figures.
struct Tally {
  int voters = 0;
  int size = 0;     // the voters, or the desired size if that is larger
  int quorum = 0;   // the healthy voters that the application needs today
  int needed = 0;   // M: the quorum of `size`, so that a membership that shrinks does not lower the bar
  int healthy = 0;  // before holds are deducted

  bool Fragile() const { return voters <= needed; }
};

// Nothing when the group's size is not known.
std::optional<Tally> Count(const Group& group);

// The quorum, then the reading's other needs, then quorum.maxUnavailable, each with its size. Without a known size,
// only those that name their members.
std::vector<Need> NeedsOf(const Group& group);

// The same in a form that is small enough to store. It never lets more go.
std::vector<Need> Condense(std::vector<Need> needs);

bool Includes(const Need& need, const Member& member);

struct NeedTraits {
  Reason reason;
  bool paces = false;    // it only slows disruptions down, so it has no hold on a member that is down already
  bool layout = false;   // a failure domain must not be able to break it
  bool spreads = false;  // its members stay the same when roles change, so that placing them can mend it
};
const NeedTraits& TraitsOf(Need::Kind kind);

// Members of which one failure domain may hold only so many.
struct Spread {
  const Need* need = nullptr;  // null for the voters, and those that are to become voters
  int size = 0;
  int cap = 0;

  bool Has(const Member& member) const { return need != nullptr ? Includes(*need, member) : member.TakesSeat(); }
};
// Those that the member is in: the voters first, and then each shard. They point into the group.
std::vector<Spread> SpreadsOf(const Group& group, const Member& member);

// Makers of the needs that several profiles have.
inline Need FewCopies(int spare) {
  return {.kind = Need::Kind::kCopies,
          .name = "copies",
          .spare = spare,
          .why =
              "It may keep the copies of some data on any two members. To let more go, say where they are with "
              "quorum.oneDomainAtATime or quorum.shardBy, or set quorum.maxUnavailable on the group itself"};
}
inline Need OneAtATime(std::string why) {
  return {.kind = Need::Kind::kCaution, .name = "one at a time", .spare = 1, .why = std::move(why)};
}
inline Need OwnWord(const std::string& member, std::string why) {
  return {Need::Kind::kObjection, member, std::vector{member}, 1, 0, std::move(why)};
}

}  // namespace ballast::rules
