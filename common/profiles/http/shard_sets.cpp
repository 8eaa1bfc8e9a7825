#include "common/profiles/http/shard_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/profiles/member_list.h"

namespace ballast::profiles {
namespace {

using Kind = rules::Need::Kind;

// Every approval weighs each of them.
constexpr std::size_t kMostSets = 4096;
constexpr std::size_t kMostCopies = 256;

std::string NameOfHolder(const api::ShardReading& reading, const ReplyReader& reply, const std::string& id) {
  if (!reading.member_name) return id;
  api::Pointer pointer = *reading.member_name;
  std::ranges::replace(pointer.segments, std::string("*"), id);
  return reply.At(reply.Root()).Text(pointer).value_or(id);
}

std::vector<JsonView> CopiesIn(JsonView shard, const api::Pointer& pointer) {
  api::Pointer each = pointer;
  each.segments.emplace_back("*");
  return Reach(shard, each);
}

// Finds the pod of each holder, and notes it for the time when that pod is silent.
class Locator {
 public:
  Locator(const Facts& facts, const std::map<std::string, std::string>& pods, Report& report)
      : facts_(facts), pods_(pods), found_(report.pods_by_holder) {}

  const std::string* PodOf(const CopySet::Holder& holder) {
    if (const auto known = found_.find(holder.id); known != found_.end()) return &known->second;
    const auto pod = Find(holder);
    return pod ? &found_.emplace(holder.id, *pod).first->second : nullptr;
  }

 private:
  std::optional<std::string> Find(const CopySet::Holder& holder) const {
    if (const auto answered = pods_.find(holder.name); answered != pods_.end()) return answered->second;
    const ListedMember listed{holder.id, holder.name, HostsIn(holder.name)};
    for (const kube::PodPtr& pod : facts_.pods) {
      if (IsAbout(listed, *pod)) return pod->name;
    }
    if (!facts_.report || !facts_.report->pods_by_holder.contains(holder.id)) return std::nullopt;
    // A pod that answers under another id has lost what it held.
    const std::string& last = facts_.report->pods_by_holder.at(holder.id);
    const bool answers = std::ranges::any_of(pods_, [&](const auto& each) { return each.second == last; });
    return answers ? std::nullopt : std::optional(last);
  }

  const Facts& facts_;
  const std::map<std::string, std::string>& pods_;
  std::map<std::string, std::string>& found_;
};

rules::Need NeedOf(const CopySet& set, const std::string& name, const std::set<std::string>& pods) {
  const Kind kind = set.fixed ? Kind::kShard : Kind::kCopySet;
  rules::Need need{set.voters ? Kind::kQuorum : kind, name, std::vector(pods.begin(), pods.end()), set.size,
                   set.size - set.needed};
  // No waiting would help a shard that was made with nothing to spare. A pair of voters is fragile, as everywhere.
  if (need.spare > 0 || (set.voters && set.size > 1)) return need;
  need.kind = Kind::kCopySet;
  need.spare = 1;
  need.why = set.size == 1 ? fmt::format("it has the only {} of {}", set.voters ? "vote" : "copy", name)
                           : fmt::format("{} needs all its {} copies", name, set.size);
  return need;
}

}  // namespace

Status ReadCopySets(const api::ShardReading& reading, const ReplyReader& reply, const std::string& self,
                    const Credentials& credentials, CopySets& sets) {
  const std::vector<JsonView> shards = Reach(reply.Root(), reading.each);
  if (shards.empty() && std::ranges::count(reading.each.segments, "*") == 0)
    return Error{fmt::format("nothing is at \"{}\"", reading.each.text)};
  std::map<std::string, std::string> names;  // by id
  for (const JsonView each : shards) {
    ReplyReader shard = reply.At(each);
    if (shard.Failure(reading.when)) continue;
    const std::vector<JsonView> copies = CopiesIn(each, reading.copies);
    if (copies.size() > kMostCopies) return Error{fmt::format("a shard has more than {} copies", kMostCopies)};
    CopySet set{.size = static_cast<int>(copies.size()) + (reading.omits_self ? 1 : 0),
                .voters = reading.voters,
                .fixed = reading.fixed};
    set.needed = reading.voters ? api::MinHealthy().Of(set.size) : reading.min_healthy.Of(set.size);
    if (reading.omits_self) set.holders.push_back({self, self});
    for (const JsonView item : copies) {
      ReplyReader copy = reply.At(item);
      const std::optional<std::string> id = copy.Text(reading.member);
      if (!id || copy.Failure(reading.counts)) continue;
      if (!names.contains(*id)) names[*id] = NameOfHolder(reading, reply, *id);
      set.holders.push_back({*id, names[*id]});
    }
    if (set.holders.empty()) continue;
    std::ranges::sort(set.holders);
    std::string name = reading.title;
    if (const auto own = reading.name ? shard.Text(*reading.name) : std::nullopt) name += " " + credentials.Quote(*own);
    std::string& first = sets.try_emplace(std::move(set), name).first->second;
    first = std::min(first, name);
    if (sets.size() > kMostSets) return Error{fmt::format("it has more than {} different sets of copies", kMostSets)};
  }
  return {};
}

bool NeedCopySets(const Facts& facts, const std::map<std::string, std::string>& pods, const CopySets& sets,
                  Report& report) {
  // With no leader, nobody may list them for a while.
  if (sets.empty() && facts.report) report.pods_by_holder = facts.report->pods_by_holder;
  Locator locator(facts, pods, report);
  std::vector<rules::Need> needs;
  bool all_inside = true;
  for (const auto& [set, name] : sets) {
    std::set<std::string> inside;
    bool outside = false;
    for (const CopySet::Holder& holder : set.holders) {
      const std::string* pod = locator.PodOf(holder);
      if (pod != nullptr) inside.insert(*pod);
      outside = outside || pod == nullptr;
    }
    all_inside = all_inside && (!outside || set.voters);
    // A copy elsewhere may be the one that stays, though Ballast cannot hold it there.
    if (!inside.empty() && (!outside || set.needed > 1)) needs.push_back(NeedOf(set, name, inside));
  }
  // The status names only so many, so the voters, the warnings and the sets that lack a copy come first.
  std::ranges::sort(needs, {}, [](const rules::Need& need) {
    return std::tuple(need.kind, need.why.empty(), std::ssize(*need.members) >= need.size, *need.members, need.size,
                      need.spare, need.name);
  });
  std::ranges::move(needs, std::back_inserter(report.needs));
  // Single copies alone are also what a mistyped pointer gives.
  return all_inside &&
         std::ranges::any_of(sets, [](const auto& each) { return !each.first.voters && each.first.size > 1; });
}

}  // namespace ballast::profiles
