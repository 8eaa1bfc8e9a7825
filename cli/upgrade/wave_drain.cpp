#include "cli/upgrade/wave_drain.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/parallel.h"

namespace ballast::cli {

std::vector<kube::PodPtr> WaveDrain::PodsToGo(const ClusterView& cluster, const std::vector<rules::NodeId>& nodes) {
  const rules::Topology& topology = *cluster.Nodes();
  std::vector<kube::PodPtr> pods;
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>("")) {
    const auto node = topology.Find(pod->node);
    if (!node || !std::ranges::binary_search(nodes, *node) || !rules::DrainEvicts(*pod)) continue;
    // No kubelet would end a pod on a node that is away.
    if (pod->phase == kube::Pod::Phase::kFinished || (pod->deleting && !topology.At(*node).ready)) continue;
    // One may have been on its way as the node was cordoned. If more come, they tolerate the cordon.
    if (!looked_ || (!known_.contains(pod->uid) &&
                     returned_.insert(fmt::format("{}/{}/{}", pod->node, pod->ns, pod->owner_name.View())).second))
      known_.insert(pod->uid);
    if (known_.contains(pod->uid)) pods.push_back(pod);
  }
  looked_ = true;
  return pods;
}

Result<std::vector<kube::PodPtr>> WaveDrain::EvictAll(const kube::Client& api, const std::vector<kube::PodPtr>& pods,
                                                      Obstacles& obstacles) {
  constexpr std::size_t kEvictionsAtOnce = 8;
  std::vector<Status> answers(pods.size());
  InParallel(pods.size(), kEvictionsAtOnce, [&](std::size_t i) { answers[i] = api.Evict(*pods[i]); });
  std::vector<kube::PodPtr> staying;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (answers[i]) continue;
    const Error error = answers[i].error().Within(fmt::format("{} on {}", pods[i]->Key(), pods[i]->node));
    // Kubernetes also answers 403 in a namespace that is being deleted, and so do some webhooks.
    if (error.Forbidden() && error.message.find("cannot create resource") != std::string::npos) return error;
    obstacles.push_back(error.message);
    staying.push_back(pods[i]);
  }
  return staying;
}

Result<Obstacles> WaveDrain::Advance(const ClusterView& cluster, const rules::DrainLimits& limits,
                                     const std::vector<rules::NodeId>& nodes) {
  using enum rules::DrainLimit::Kind;
  Obstacles obstacles;
  std::set<std::string> held;
  std::multimap<std::string, std::string> standbys;  // by the UID of their primary, if that is on these nodes too
  for (const rules::DrainLimit& limit : limits.Limits()) {
    if (limit.kind == kControlPlane) {
      for (const rules::Blocker& blocker : limits.Blockers()) {
        if (blocker.subject == limit.subject && std::ranges::binary_search(nodes, blocker.node))
          return Obstacles{blocker.refusal.message};
      }
    }
    if (limit.kind != kGroup) continue;
    const rules::Objection objection = limit.Against(nodes);
    if (objection) obstacles.push_back(objection->message);
    const std::vector<const rules::Member*> members = limit.MembersOn(nodes);
    const auto primary = std::ranges::find_if(members, &rules::Member::primary);
    for (const rules::Member* member : members) {
      if (objection) held.insert(member->pod->uid);
      if (primary != members.end()) standbys.emplace((*primary)->pod->uid, member->pod->uid);
    }
  }

  const std::vector<kube::PodPtr> pods = PodsToGo(cluster, nodes);
  // A switchover needs a whole group, so the primaries are asked first, and their standbys wait for them.
  for (const bool primaries : {true, false}) {
    std::vector<kube::PodPtr> due;
    std::ranges::copy_if(pods, std::back_inserter(due), [&](const kube::PodPtr& pod) {
      return !pod->deleting && !held.contains(pod->uid) && standbys.contains(pod->uid) == primaries;
    });
    const auto staying = EvictAll(cluster.Api(), due, obstacles);
    if (!staying) return staying.error();
    for (const kube::PodPtr& pod : *staying) {
      for (auto [entry, end] = standbys.equal_range(pod->uid); entry != end; ++entry) held.insert(entry->second);
    }
  }
  if (!obstacles.empty()) return obstacles;
  for (const kube::PodPtr& pod : pods) obstacles.push_back(fmt::format("{} on {} is stopping", pod->Key(), pod->node));
  return obstacles;
}

}  // namespace ballast::cli
