#include "common/gate/signals.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/override.h"
#include "common/rules/quorum/placement/way_back.h"

namespace ballast::gate {

bool KeepsAutoscalersOff(const rules::Topology& topology, const rules::Group& group, const rules::Member& member,
                         const rules::VolumeAffinities& volumes, WallTime now) {
  if (group.quorum.signal_autoscalers != true || !member.node || member.pod->deleting) return false;
  // An eviction would be allowed in both cases, and the annotations must not refuse it in our place.
  if (group.quorum.OnlyWarns() || rules::ReadOverride(*member.pod, member.node.get(), now).active) return false;
  if (rules::MayDisrupt(group, member)) return true;
  const rules::WayBack way = rules::FindWayBack(topology, group, member, volumes);
  // An autoscaler adds the node that is missing. But Karpenter overlooks that a local volume cannot follow.
  return way.none ||
         (way.waits_for && rules::PinnedDomain(topology, member, volumes, std::string(kube::kHostnameLabel)));
}

std::map<std::string, std::optional<std::string>> SignalChanges(const kube::Pod& pod, bool keep_off) {
  std::map<std::string, std::optional<std::string>> changes;
  const std::vector<std::string> ours = Split(pod.annotations.Get(api::kSignalsAnnotation), ',');
  std::vector<std::string> ours_after;
  for (const auto& [key, value] : kube::kKeepOffAnnotations) {
    const auto present = pod.annotations.Find(key);
    // A value that a person has changed since is theirs.
    const bool is_ours = present == value && std::ranges::count(ours, key) > 0;
    if (keep_off && !present) changes[std::string(key)] = value;
    if (keep_off && (is_ours || !present)) ours_after.emplace_back(key);
    if (!keep_off && is_ours) changes[std::string(key)] = std::nullopt;
  }
  if (ours_after != ours)
    changes[std::string(api::kSignalsAnnotation)] =
        ours_after.empty() ? std::nullopt : std::optional(Join(ours_after, ","));
  return changes;
}

}  // namespace ballast::gate
