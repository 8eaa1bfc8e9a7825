#include "extender/controllers/signals.h"

#include "common/api/names.h"
#include "common/base/json.h"
#include "common/gate/signals.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"

namespace ballast::extender {

SignalController::SignalController(Caches& caches, View& view, kube::Client api, const kube::Election& election)
    : view_(view),
      api_(std::move(api)),
      election_(election),
      signalling_pods_(caches.pods.AddIndex([](const kube::Pod& pod) {
        return pod.annotations.Has(api::kSignalsAnnotation) ? std::vector<std::string>{pod.ns, ""}
                                                            : std::vector<std::string>();
      })),
      queue_("signal autoscalers", [this](const std::string& ns) { return Reconcile(ns); }) {
  const auto review = [this](const std::string& key) {
    Review(kube::SplitKey(key).first, view_.Cached().groups.Get(key));
  };
  view.OnGroupChange(review);
  view.OnReport(review);
}

void SignalController::Review(const std::string& ns, const api::GroupPtr& group) {
  constexpr Duration kGather = 200ms;
  if ((group && view_.QuorumOf(*group).signal_autoscalers == true) ||
      !view_.Cached().pods.By(signalling_pods_, ns).empty())
    queue_.Add(ns, kGather);
}

void SignalController::ReviewAll() {
  for (const api::GroupPtr& group : view_.Cached().groups.All()) Review(group->ns, group);
  for (const kube::PodPtr& pod : view_.Cached().pods.By(signalling_pods_, "")) queue_.Add(pod->ns);
}

WorkQueue::Outcome SignalController::Reconcile(const std::string& ns) {
  if (!election_.IsLeader()) return WorkQueue::Done();
  if (!view_.Cached().Health()) return 1s;
  std::map<std::string, std::pair<kube::PodPtr, bool>> keeps_off;  // by pod
  for (const kube::PodPtr& pod : view_.Cached().pods.By(signalling_pods_, ns)) keeps_off[pod->name] = {pod, false};
  const auto topology = view_.Nodes();
  for (const api::GroupPtr& stored : view_.All<api::ReplicaGroup>(ns)) {
    if (view_.QuorumOf(*stored).signal_autoscalers != true) continue;
    const rules::Group group = groups::Assess(groups::FactsOf(view_, stored));
    for (const rules::Member& member : group.members) {
      if (!member.pod) continue;
      auto& [pod, keep_off] = keeps_off[member.pod->name];
      pod = member.pod;
      keep_off = keep_off || gate::KeepsAutoscalersOff(*topology, group, member, view_.VolumesIn(ns), view_.Now());
    }
  }

  for (const auto& [name, entry] : keeps_off) {
    Json annotations;
    for (const auto& [key, value] : gate::SignalChanges(*entry.first, entry.second))
      annotations[key] = value ? Json(*value) : Json();
    if (annotations.empty()) continue;
    // Only on the version that was judged, so that a person's own annotation is never overwritten.
    const Json patch{{"metadata", {{"resourceVersion", entry.first->resource_version}, {"annotations", annotations}}}};
    if (const Status patched = api_.Patch({kube::kPods, ns, name}, Dump(patch));
        !patched && !patched.error().NotFound())
      return patched.error();
  }
  // Other nodes come and go, and holds lapse, with no event for a group.
  return keeps_off.empty() ? WorkQueue::Done() : 2s;
}

}  // namespace ballast::extender
