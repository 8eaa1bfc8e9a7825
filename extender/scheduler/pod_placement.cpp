#include "extender/scheduler/pod_placement.h"

#include "common/api/names.h"
#include "common/groups/assess.h"
#include "extender/cluster/read_through.h"

namespace ballast::extender {

Result<PodPlacement> PodPlacement::Of(const View& view, const kube::Client& api, const kube::PodPtr& pod,
                                      const std::vector<OfferPtr>& offers,
                                      std::shared_ptr<const rules::Topology> topology) {
  auto groups = GroupsWith(view, api, pod, PodsOf(offers));
  if (!groups) return groups.error();
  // A pod of no group that was created before its class still waits for that class, and keeps to its nodes.
  if (const std::string awaited(pod->annotations.Get(api::kAwaitedClassAnnotation));
      groups->empty() && !awaited.empty()) {
    const api::ClassPtr scheduling_class = view.Class(awaited);
    const rules::Reading alone{.members = {{.name = pod->name, .pod = pod, .votes = false}},
                               .unusable = groups::ClassObjection(awaited, scheduling_class)};
    groups->push_back({alone, pod->ns, pod->name, {}, scheduling_class});
  }
  const rules::InFlight in_flight = InFlightOn(*topology, offers);
  return PodPlacement(view, *pod, *std::move(groups), std::move(topology), in_flight);
}

PodPlacement::PodPlacement(const View& view, const kube::Pod& pod, std::vector<rules::Group> groups,
                           std::shared_ptr<const rules::Topology> topology, const rules::InFlight& in_flight)
    : topology_(std::move(topology)), groups_(std::move(groups)) {
  for (const rules::Group& group : groups_) {
    (group.quorum.OnlyWarns() ? warning_ : enforcing_).push_back(placements_.size());
    placements_.emplace_back(*topology_, group, *group.FindPod(pod.uid), view.VolumesIn(pod.ns), in_flight);
  }
}

std::size_t PodPlacement::Fingerprint() const {
  std::size_t fingerprint = groups_.empty() ? 1 : 0;
  std::set<Obstacle> obstacles;
  for (rules::NodeId node = 0; node < topology_->Nodes().size(); ++node) {
    if (const auto obstacle = Check(node)) {
      obstacles.insert(*obstacle);
    } else {
      fingerprint += TextHash()(topology_->At(node).name);
    }
  }
  for (const Obstacle& obstacle : obstacles) fingerprint += TextHash()(Explain(obstacle).message);
  return fingerprint;
}

}  // namespace ballast::extender
