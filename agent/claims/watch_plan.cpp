#include "agent/claims/watch_plan.h"

#include <algorithm>
#include <map>
#include <vector>

#include "common/kube/object.h"

namespace ballast::agent {

bool WatchRange::Covers(std::string_view claim_key) const {
  const auto [claim_ns, claim_name] = kube::SplitKey(claim_key);
  return (ns.empty() || ns == claim_ns) && (name.empty() || name == claim_name);
}

std::set<WatchRange> PlanWatches(const std::set<std::string>& claim_keys, std::size_t most) {
  std::map<std::string, std::vector<std::string>> by_namespace;
  for (const std::string& key : claim_keys) {
    auto [ns, name] = kube::SplitKey(key);
    by_namespace[ns].push_back(std::move(name));
  }
  if (by_namespace.size() > most) return {WatchRange{}};

  std::vector<std::pair<std::string, std::vector<std::string>>> fullest(by_namespace.begin(), by_namespace.end());
  std::ranges::sort(fullest, [](const auto& one, const auto& other) {
    return one.second.size() != other.second.size() ? one.second.size() > other.second.size() : one.first < other.first;
  });
  std::set<WatchRange> plan;
  std::size_t needed = claim_keys.size();
  for (const auto& [ns, names] : fullest) {
    if (needed > most) {
      plan.insert({ns});
      needed -= names.size() - 1;
    } else {
      for (const std::string& name : names) plan.insert({ns, name});
    }
  }
  return plan;
}

}  // namespace ballast::agent
