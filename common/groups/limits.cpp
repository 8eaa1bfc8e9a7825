#include "common/groups/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ballast::groups {
namespace {

using profiles::Facts;
using rules::Member;
using rules::Need;

// For a member whose pod is away: the label that its next pod will have, or else the one that its last had.
std::optional<std::string> ShardLabelOf(const Facts& facts, const Member& member, const std::string& key) {
  if (member.pod) return std::optional<std::string>(member.pod->labels.Find(key));
  if (member.stateful_set && key == "apps.kubernetes.io/pod-index")
    return member.name.substr(member.name.rfind('-') + 1);
  if (member.stateful_set && member.stateful_set->pod_labels.Has(key))
    return std::string(member.stateful_set->pod_labels.Get(key));
  const std::vector<api::MemberStatus>& known = facts.group->status.members;
  const auto last = std::ranges::find(known, member.name, &api::MemberStatus::name);
  return last == known.end() || last->shard.empty() ? std::nullopt : std::optional(last->shard);
}

// Returns whether every voter's shard is known. Any other may be a copy of any shard.
bool AddShards(const Facts& facts, const std::string& key, rules::Group& group) {
  std::map<std::string, std::vector<std::string>> shards;
  int placed = 0;
  for (Member& member : group.members) {
    const auto shard = member.votes ? ShardLabelOf(facts, member, key) : std::nullopt;
    if (!shard) continue;
    if (!member.shard) member.shard = shard;
    shards[*shard].push_back(member.name);
    ++placed;
  }
  for (auto& [value, names] : shards) {
    const int size = static_cast<int>(names.size());
    group.needs.push_back(
        {Need::Kind::kShard, fmt::format("shard {}", value), std::move(names), size, size > 1 ? 1 : 0});
  }
  if (placed >= group.Voters().value_or(INT32_MAX)) return true;
  group.needs.push_back(rules::OneAtATime(fmt::format("Not every member has the label {} of quorum.shardBy", key)));
  return false;
}

}  // namespace

void ApplyLimits(const Facts& facts, rules::Group& group) {
  const api::GroupSpec& spec = facts.group->spec;
  const std::string shard_label = group.quorum.shard_by.value_or("");
  const bool sharded = !shard_label.empty() && AddShards(facts, shard_label, group);
  if (sharded && group.assumed) group.min_healthy = {0};

  const auto of_copies = [](const Need& need) { return need.kind == Need::Kind::kCopies; };
  if (sharded || !group.quorum.one_domain_at_a_time.value_or("").empty() || (spec.min_healthy && group.assumed))
    std::erase_if(group.needs, of_copies);
  for (Need& need : group.needs) {
    if (of_copies(need)) need.spare = spec.quorum.max_unavailable.value_or(need.spare);
  }

  if (spec.min_healthy) {
    group.min_healthy = *spec.min_healthy;
  } else if (facts.scheduling_class && facts.scheduling_class->min_healthy) {
    // One class serves groups of every size, and cannot ask for more voters than one has.
    api::MinHealthy asked = *facts.scheduling_class->min_healthy;
    if (asked.count) asked.count = std::min(*asked.count, std::max(1, group.PlannedVoters()));
    group.min_healthy = group.assumed ? asked : group.min_healthy.AndAlso(asked);
  }
}

}  // namespace ballast::groups
