#include "cli/upgrade/schedule.h"

#include <fmt/core.h>

#include <algorithm>

namespace ballast::cli {

Remainder RemainderOf(const rules::Topology& topology, const std::vector<rules::NodeId>& chosen, WallTime now) {
  // What an abandoned upgrade left behind must not make the next one skip nodes.
  constexpr Duration kResumable = 7 * 24h;
  const auto recent = [&](const NodeMark& mark) { return mark.began && *mark.began + kResumable > now; };
  Remainder left{.began = now};
  for (const rules::NodeId id : chosen) {
    if (const NodeMark mark = MarkOn(topology.At(id)); recent(mark)) {
      left.began = std::min(left.began, *mark.began);
      left.resumed = true;
    }
  }
  for (const rules::NodeId id : chosen) {
    const kube::Node& node = topology.At(id);
    const NodeMark mark = MarkOn(node);
    const bool is_new = left.resumed && mark.step == NodeStep::kUnmarked && node.created > left.began;
    if (is_new || (mark.step == NodeStep::kDone && recent(mark))) {
      ++left.finished;
    } else {
      left.nodes[node.name] = node.uid;
    }
  }
  return left;
}

std::vector<rules::NodeId> Surviving(const rules::Topology& topology, const std::map<std::string, std::string>& nodes) {
  std::vector<rules::NodeId> ids;
  for (const auto& [name, uid] : nodes) {
    if (const auto id = topology.Find(name); id && topology.At(*id).uid == uid) ids.push_back(*id);
  }
  return ids;
}

rules::WavePlan ScheduleUpgrade(const rules::Topology& topology, const rules::DrainLimits& limits,
                                std::span<const kube::PodPtr> pods, const std::vector<rules::NodeId>& nodes,
                                int max_nodes) {
  std::map<std::string, const kube::Pod*> orphans;  // by node
  for (const kube::PodPtr& pod : pods) {
    if (pod->owner_kind.View().empty() && rules::DrainEvicts(*pod) && !pod->deleting &&
        pod->phase != kube::Pod::Phase::kFinished)
      orphans.try_emplace(pod->node, pod.get());
  }
  std::vector<rules::NodeId> begun;
  std::vector<rules::NodeId> rest;
  std::vector<rules::Blocker> blocked;
  for (const rules::NodeId id : nodes) {
    const auto orphan = orphans.find(topology.At(id).name);
    if (orphan == orphans.end()) {
      (MarkOn(topology.At(id)).InWave() ? begun : rest).push_back(id);
      continue;
    }
    const std::string pod = orphan->second->Key();
    blocked.push_back(
        {id,
         pod,
         {rules::Reason::kNoWayBack,
          fmt::format("{} has no controller, so nothing would make it again. Move or remove it first", pod)}});
  }
  rules::WavePlan plan = rules::PlanWaves(topology, limits, rest, {max_nodes, true});
  std::ranges::move(blocked, std::back_inserter(plan.blocked));

  const auto controls = [&](rules::NodeId id) { return rules::RunsControlPlane(topology.At(id)); };
  if (const auto stuck = std::ranges::find_if(plan.blocked, controls, &rules::Blocker::node);
      stuck != plan.blocked.end()) {
    const rules::Blocker first = *stuck;  // NOLINT(performance-unnecessary-copy-initialization): the list grows below
    for (; !plan.waves.empty() && !controls(plan.waves.back().front()); plan.waves.pop_back()) {
      for (const rules::NodeId id : plan.waves.back()) {
        plan.blocked.push_back({id,
                                first.subject,
                                {first.refusal.reason, fmt::format("the control plane goes first, and {} is blocked",
                                                                   topology.At(first.node).name)}});
      }
    }
    plan.demands.clear();
    plan.lower_bound = static_cast<int>(plan.waves.size());
  }
  if (!begun.empty()) {
    plan.waves.insert(plan.waves.begin(), std::move(begun));
    ++plan.lower_bound;
  }
  return plan;
}

}  // namespace ballast::cli
