#pragma once

#include <set>
#include <string>
#include <string_view>

namespace ballast::agent {

// One claim; without a name, its whole namespace; without either, the cluster.
struct WatchRange {
  std::string ns;
  std::string name;

  bool Covers(std::string_view claim_key) const;
  auto operator<=>(const WatchRange&) const = default;
};

// Claims cannot be selected by node, and each watch costs a connection. So each claim has its own while `most` allows,
// and after that the namespaces with the most claims here are watched whole.
std::set<WatchRange> PlanWatches(const std::set<std::string>& claim_keys, std::size_t most);

}  // namespace ballast::agent
