#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ballast::api {

// What must stay: so many of some members must be serving.
struct Need {
  enum class Kind {
    kQuorum,         // the voters that the application is known to need
    kAssumedQuorum,  // a majority, since nothing better is known
    kSuccessor,      // the primary, or one that would be promoted now
    kShard,          // the copies of one part of the data
    kFailover,       // those that decide whether a shard gets a new primary
    kObjection,      // a member's own word that it must not stop
    kCopies,         // few at a time, since any two members may hold the same data
    kCaution,        // one at a time, since part of the application cannot be seen
    kLimit,          // quorum.maxUnavailable
    kWrites,         // those that must hold a write before it is acknowledged
    kCopySet,        // the copies of some shards, which the application itself places. `why` warns of any departure
    kOtherShards,    // in the status, for those that it has no room to name
  };

  Kind kind = Kind::kQuorum;
  std::string name;
  std::optional<std::vector<std::string>> members;  // by name; none for all the voters
  int size = 0;   // how many it has when all is well, named or not. For all the voters, the rules fill it in
  int spare = 0;  // how many of those it can do without
  std::string why;

  int Needed() const { return size - spare; }
  bool operator==(const Need&) const = default;
};

}  // namespace ballast::api
