#include "common/rules/quorum/placement/way_back.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/rules/quorum/placement/destinations.h"

namespace ballast::rules {
namespace {

// The rule that keeps it from the node which comes closest to taking it.
std::string WhyNoOther(const Placement& placement, NodeId own) {
  const Topology& topology = placement.Nodes();
  bool any = false;
  bool reachable = false;
  for (NodeId node = 0; node < topology.Nodes().size(); ++node) {
    if (node == own || !TakesPods(topology.At(node))) continue;
    any = true;
    if (!placement.ReachesVolumes(node)) continue;
    reachable = true;
    const auto obstacle = placement.Check(node);
    if (obstacle && obstacle->reason == Reason::kDomainFull && placement.MeetsOwnRules(node))
      return fmt::format("every other {} that it could use holds as many voters as one may",
                         placement.KeyOf(*obstacle));
  }
  if (!any) return "every other node is cordoned, not Ready or under pressure";
  if (reachable) return "no other node that takes pods meets its class, node rules and tolerations";
  return fmt::format("no other node that takes pods can use its volumes ({})", JoinSome(placement.Placed().claims));
}

}  // namespace

Member Successor(const Member& member) {
  kube::Pod pod = *member.pod;
  pod.node.clear();
  pod.phase = kube::Pod::Phase::kPending;
  pod.annotations = {};
  if (member.stateful_set) {
    kube::NodeRules rules = member.stateful_set->node_rules;
    // Of an earlier template, all that is known is that it allowed the pod's own node.
    if (member.stateful_set->HoldsBack(pod)) {
      rules = {};
      rules.required.terms = {{.fields = {{"metadata.name", kube::Requirement::Operator::kIn, {member.pod->node}}}}};
    }
    if (pod.tolerations)
      rules.tolerations.insert(rules.tolerations.end(), pod.tolerations->begin(), pod.tolerations->end());
    pod.node_rules = std::make_shared<const kube::NodeRules>(std::move(rules));
  }
  Member next = member;
  next.pod = std::make_shared<const kube::Pod>(std::move(pod));
  next.node = nullptr;
  std::erase_if(next.claims, [&](const std::string& claim) { return member.pod->IsEphemeral(claim); });
  return next;
}

bool IsMadeAnew(const Member& member) {
  if (!member.pod || member.scaled_away || (member.stateful_set && member.stateful_set->names_node)) return false;
  return !member.pod->owner_kind.View().empty() && member.pod->owner_kind != "DaemonSet" &&
         !member.pod->annotations.Has("kubernetes.io/config.mirror");
}

const Member* AwaitedPredecessor(const Group& group, const Member& member) {
  if (!member.stateful_set || !member.stateful_set->ordered || member.scaled_away) return nullptr;
  // The members are in the order of their ordinals.
  for (const Member* earlier = group.members.data(); earlier != &member; ++earlier) {
    if (earlier->stateful_set == member.stateful_set && !earlier->scaled_away &&
        (!earlier->pod || !earlier->pod->ready))
      return earlier;
  }
  return nullptr;
}

WayBack FindWayBack(const Topology& topology, const Group& group, const Member& member,
                    const VolumeAffinities& affinity_of) {
  const auto own = member.pod ? topology.Find(member.pod->node) : std::nullopt;
  if (!own || !IsMadeAnew(member)) return {};
  const Member next = Successor(member);
  const Placement placement(topology, group, next, affinity_of);
  const auto legal = [&](NodeId node) {
    return !placement.Check(node) && placement.MeetsOwnRules(node) && placement.ReachesVolumes(node);
  };
  std::optional<NodeId> awaited = legal(*own) ? own : std::nullopt;
  for (NodeId node = 0; node < topology.Nodes().size(); ++node) {
    if (node == *own || !legal(node)) continue;
    if (TakesPods(topology.At(node))) return {};
    if (!awaited) awaited = node;
  }
  if (awaited) return {.waits_for = topology.At(*awaited).name, .why_no_other = WhyNoOther(placement, *own)};

  std::string cause = "its volumes cannot be used on any node that its other rules allow";
  if (Problem problem = NoNodeSuits(topology, group)) {
    cause = *std::move(problem);
  } else if (const auto obstacle = placement.Check(*own)) {
    cause = "its own node is among the " + placement.Explain(*obstacle).message;
  } else if (!placement.MeetsOwnRules(*own)) {
    cause = "its own node no longer meets its class, or its pod template's node selector, node affinity or tolerations";
  }
  return {
      Refusal{Reason::kNoWayBack,
              fmt::format("no node could take it back into group {}, not even {} once uncordoned: {}. Correct that, or "
                          "add a node that suits it",
                          group.Key(), member.pod->node, cause)}};
}

Problem NoNodeSuits(const Topology& topology, const Group& group) {
  const auto admitted = [&](const kube::NodePtr& node) {
    return !group.scheduling_class || group.scheduling_class->Admits(*node);
  };
  if (topology.Nodes().empty()) return std::nullopt;
  if (std::ranges::none_of(topology.Nodes(), admitted))
    return fmt::format("no node matches the nodeSelector and nodeAffinity of SchedulingClass {}",
                       group.scheduling_class->name);
  for (const std::string& key : group.quorum.TopologyKeys()) {
    if (topology.Along(key).names.empty())
      return fmt::format("no node has the label {}, which quorum.topologyKeys names", key);
  }
  return std::nullopt;
}

}  // namespace ballast::rules
