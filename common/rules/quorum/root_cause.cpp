#include "common/rules/quorum/root_cause.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/wording.h"

namespace ballast::rules {
namespace {

constexpr std::size_t kMostCauses = 3;

// As every real node's is. One from a file may hold what a shell would run.
bool IsPlainName(std::string_view name) {
  return !name.starts_with('-') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

RootCause NoNodeAtAll(const Topology& topology, const Member& member, const VolumeAffinities& affinity_of) {
  const auto host = PinnedDomain(topology, member, affinity_of, std::string(kube::kHostnameLabel));
  if (!host || topology.Along(std::string(kube::kHostnameLabel)).Find(*host) != kNoDomain) {
    return {"has no node that its volumes, its node rules and its group's spread all allow",
            "add a node that suits it; kubectl ballast explain has the details"};
  }
  return {fmt::format("has its volume on node {}, which no longer exists", *host),
          fmt::format("bring that node back, or run kubectl ballast replace {}, which discards {} and rebuilds the "
                      "member from its peers",
                      member.name, JoinSome(member.claims))};
}

std::optional<RootCause> WhyUnscheduled(const Topology& topology, const Group& group, const Member& member,
                                        const VolumeAffinities& affinity_of) {
  const Placement placement(topology, group, member, affinity_of);
  std::vector<std::string> cordoned;
  std::vector<std::string> unready;
  for (NodeId node = 0; node < topology.Nodes().size(); ++node) {
    const auto obstacle = placement.Check(node);
    const bool refused = obstacle && obstacle->reason != Reason::kSiblingInFlight && !group.quorum.OnlyWarns();
    if (refused || !placement.MeetsOwnRules(node) || !placement.ReachesVolumes(node)) continue;
    if (topology.At(node).ready && !topology.Draining(node)) return std::nullopt;
    (topology.At(node).ready ? cordoned : unready).push_back(topology.At(node).name);
  }
  if (!cordoned.empty()) {
    return RootCause{
        fmt::format("can run only on {}, which {} cordoned", JoinSome(cordoned), cordoned.size() == 1 ? "is" : "are"),
        IsPlainName(cordoned.front()) ? "kubectl uncordon " + cordoned.front() : "uncordon it"};
  }
  if (unready.empty()) return NoNodeAtAll(topology, member, affinity_of);
  return RootCause{
      fmt::format("can run only on {}, which {} not Ready", JoinSome(unready), unready.size() == 1 ? "is" : "are"),
      "repair " + unready.front()};
}

}  // namespace

std::optional<RootCause> FindRootCause(const Topology& topology, const Group& group, const Member& member,
                                       const VolumeAffinities& affinity_of) {
  if (!member.pod || member.Healthy() || member.scaled_away) return std::nullopt;
  if (member.health == Health::kUnscheduled && !group.unusable)
    return WhyUnscheduled(topology, group, member, affinity_of);
  if (member.health == Health::kNodeGone) {
    return RootCause{fmt::format("is on node {}, which no longer exists", member.pod->node),
                     "once Kubernetes has replaced the pod, see whether its volumes let it run elsewhere"};
  }
  // Of a last copy, the refusal and the condition ClaimsKept say how to save it.
  if (member.terminating_claim && !MayDisrupt(group, member, Departure::kDelete)) {
    return RootCause{
        fmt::format("does not count while it runs on the deleted claim {}", *member.terminating_claim),
        fmt::format("run kubectl ballast replace {}, or delete its pod if its peers can rebuild it", member.name)};
  }
  if (!member.pod->cannot_pull || member.pod->deleting) return std::nullopt;
  return RootCause{"cannot pull its image", "correct the image's name or the pull secret, and delete the pod"};
}

void NameRootCauses(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                    Refusal& refusal) {
  const std::size_t promise = refusal.message.find(kResumesByItself);
  if (promise == std::string::npos) return;
  std::vector<std::string> causes;
  for (const Member& member : group.members) {
    if (!member.votes || causes.size() == kMostCauses) continue;
    if (const auto root = FindRootCause(topology, group, member, affinity_of))
      causes.push_back(fmt::format("{} {} ({})", member.name, root->cause, root->remedy));
  }
  if (!causes.empty())
    refusal.message.replace(promise, kResumesByItself.size(), "Waiting alone will not help: " + Join(causes, "; "));
}

}  // namespace ballast::rules
