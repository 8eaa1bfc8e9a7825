#include "cli/plan/outages.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"

namespace ballast::cli {
namespace {

constexpr std::size_t kNoWave = SIZE_MAX;

class OutageFinder {
 public:
  OutageFinder(const rules::Topology& topology, const std::vector<std::vector<rules::NodeId>>& waves)
      : topology_(topology), wave_of_(topology.Nodes().size(), kNoWave), outages_(waves.size()) {
    for (std::size_t wave = 0; wave < waves.size(); ++wave) {
      for (const rules::NodeId node : waves[wave]) wave_of_[node] = wave;
    }
  }

  void InGroup(const rules::DrainLimit& limit) {
    std::vector<rules::Need> tight = rules::NeedsOf(*limit.group);
    std::erase_if(tight, [](const rules::Need& need) { return need.spare > 0 || rules::TraitsOf(need.kind).paces; });
    std::map<std::size_t, std::vector<std::string>> serving;  // by wave
    std::map<std::size_t, std::vector<std::string>> needed;
    for (const auto& [node, members] : limit.members) {
      for (const rules::Member* member : members) {
        if (member->Down()) continue;
        serving[wave_of_[node]].push_back(member->name);
        if (std::ranges::any_of(tight, [&](const rules::Need& need) { return rules::Includes(need, *member); }))
          needed[wave_of_[node]].push_back(member->name);
      }
    }
    if (serving.size() == 1) {
      const auto& [wave, names] = *serving.begin();
      return Add(wave, limit.subject, "has no member but " + JoinSome(names));
    }
    for (const auto& [wave, names] : needed) Add(wave, limit.subject, "cannot spare " + JoinSome(names));
  }

  void InControlPlane(const rules::DrainLimit& limit) {
    if (limit.weights.size() > 2) return;
    for (const auto& [node, weight] : limit.weights) {
      Add(wave_of_[node], limit.subject,
          limit.weights.size() == 1 ? "has no node but " + topology_.At(node).name
                                    : "has two nodes, and an etcd of two needs both");
    }
  }

  void AmongOthers(const rules::DrainLimits& limits, std::span<const kube::PodPtr> pods) {
    // By owner, and then by wave.
    std::map<std::string, std::map<std::size_t, const kube::Pod*>> holders;
    for (const kube::PodPtr& pod : pods) {
      const bool bare = pod->owner_kind.View().empty();
      if ((!bare && (pod->claims.size() <= (pod->has_ephemeral_volume ? 1U : 0U) || pod->owner_kind == "Job")) ||
          pod->deleting || pod->phase != kube::Pod::Phase::kRunning || !rules::DrainEvicts(*pod))
        continue;
      const auto node = topology_.Find(pod->node);
      if (!node || limits.IsMember(*pod)) continue;
      if (bare) {
        Add(wave_of_[*node], pod->Key(), "has no controller, so nothing makes it again");
      } else {
        holders[kube::Key(pod->ns, pod->owner_name.View())].try_emplace(wave_of_[*node], pod.get());
      }
    }
    for (const auto& [owner, by_wave] : holders) {
      const auto& [wave, pod] = *by_wave.begin();
      if (by_wave.size() == 1)
        Add(wave, pod->Key(),
            fmt::format("holds the claim {}, and has no replica outside the wave", pod->claims.front()));
    }
  }

  std::vector<std::vector<Outage>> Take() && { return std::move(outages_); }

 private:
  void Add(std::size_t wave, const std::string& subject, std::string message) {
    if (wave != kNoWave) outages_[wave].push_back({subject, std::move(message)});
  }

  const rules::Topology& topology_;
  std::vector<std::size_t> wave_of_;  // by NodeId
  std::vector<std::vector<Outage>> outages_;
};

}  // namespace

std::vector<std::vector<Outage>> FindOutages(const rules::Topology& topology, const rules::DrainLimits& limits,
                                             std::span<const kube::PodPtr> pods,
                                             const std::vector<std::vector<rules::NodeId>>& waves) {
  // A StatefulSet of one may be part of a larger quorum.
  std::set<const kube::Pod*> accompanied;
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (limit.group == nullptr || limit.group->members.size() < 2) continue;
    for (const rules::Member& member : limit.group->members) accompanied.insert(member.pod.get());
  }
  OutageFinder finder(topology, waves);
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (limit.group != nullptr &&
        (limit.group->members.size() != 1 || !accompanied.contains(limit.group->members.front().pod.get())))
      finder.InGroup(limit);
    if (limit.kind == rules::DrainLimit::Kind::kControlPlane) finder.InControlPlane(limit);
  }
  finder.AmongOthers(limits, pods);
  return std::move(finder).Take();
}

}  // namespace ballast::cli
