#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/profiles/facts.h"
#include "common/profiles/http/reply_reader.h"

// From the replies that say where each shard's copies are, to a group's needs.
namespace ballast::profiles {

// One way in which a shard is laid out. Many shards usually share it.
struct CopySet {
  struct Holder {
    std::string id;
    std::string name;  // its id, unless the reply gives another
    auto operator<=>(const Holder&) const = default;
  };

  std::vector<Holder> holders;  // of the copies that count, sorted
  int size = 0;                 // with those that do not
  int needed = 0;
  bool voters = false;
  bool fixed = false;

  auto operator<=>(const CopySet&) const = default;
};
// Each with the name of the first shard that has it.
using CopySets = std::map<CopySet, std::string>;

// Adds the sets in one reply of the member `self`.
Status ReadCopySets(const api::ShardReading& reading, const ReplyReader& reply, const std::string& self,
                    const Credentials& credentials, CopySets& sets);

// Adds one need for each distinct set. `pods` are the names of the pods that answered, by their own ids. Returns
// whether some shard has several copies, and all copies are in the group.
bool NeedCopySets(const Facts& facts, const std::map<std::string, std::string>& pods, const CopySets& sets,
                  Report& report);

}  // namespace ballast::profiles
