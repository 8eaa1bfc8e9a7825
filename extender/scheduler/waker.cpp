#include "extender/scheduler/waker.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/json.h"
#include "common/groups/workloads.h"

namespace ballast::extender {
namespace {

// Changes that concern every waiting pod come in bursts.
constexpr Duration kGatherBurst = 50ms;
// As long as the scheduler's own first backoff.
constexpr Duration kRetryUnchecked = 1s;

}  // namespace

Waker::Waker(Caches& caches, View& view, const Offers& offers, kube::Client api)
    : view_(view),
      offers_(offers),
      api_(std::move(api)),
      queue_("wake pods", [this](const std::string& key) { return Reconsider(key); }) {
  const auto everyone = [this](const auto&...) { Review([](const Waiting&) { return true; }, kGatherBurst); };
  const auto neighbours = [this](const auto& before, const auto& after) {
    Review([&ns = (after ? after : before)->ns](const Waiting& waiting) { return waiting.pod->ns == ns; },
           kGatherBurst);
  };
  view.OnGroupChange([this](const std::string& group) {
    Review([&](const Waiting& waiting) { return waiting.groups.contains(group); }, 0ms);
  });
  view.OnTopologyChange(everyone);
  caches.classes.OnChange(everyone);
  caches.cozystack_classes.OnChange(everyone);
  caches.volumes.OnChange(everyone);
  caches.namespaces.OnChange(everyone);
  caches.claims.OnChange(neighbours);
  caches.sets.OnChange(neighbours);
  for (auto& objects : caches.operator_objects) objects.OnChange(neighbours);
  // A new group may be the one that a pod waits for, under another name than expected.
  caches.groups.OnChange([neighbours](const api::GroupPtr& before, const api::GroupPtr& after) {
    if (!before || !after || before->generation != after->generation) neighbours(before, after);
  });
  caches.pods.OnChange([this](const auto& before, const auto& after) { OnPodChange(before, after); });
}

void Waker::OnPodChange(const kube::PodPtr& before, const kube::PodPtr& after) {
  if (before && before->AwaitsNode() && (!after || !after->AwaitsNode() || after->uid != before->uid)) Forget(*before);
  if (before || !after->AwaitsNode() || !after->unschedulable) return;
  const Lock lock(mutex_);
  if (waiting_.try_emplace(after->Key(), std::make_shared<const Waiting>(Waiting{after})).second)
    queue_.Add(after->Key());
}

void Waker::Refused(const kube::PodPtr& pod, const PodPlacement& placement, bool unknown_nodes) {
  Waiting waiting{pod, placement.Fingerprint()};
  if (unknown_nodes) waiting.node_count = placement.Nodes()->Nodes().size();
  for (const rules::Group& group : placement.Groups()) waiting.groups.insert(group.Key());
  const Lock lock(mutex_);
  waiting_[pod->Key()] = std::make_shared<const Waiting>(std::move(waiting));
  // The obstacle may have gone while the refusal was being worked out.
  queue_.Add(pod->Key());
}

void Waker::Unchecked(const kube::PodPtr& pod) {
  const Lock lock(mutex_);
  waiting_[pod->Key()] = std::make_shared<const Waiting>(Waiting{.pod = pod, .unchecked = true});
  queue_.Add(pod->Key(), kRetryUnchecked);
}

void Waker::Forget(const kube::Pod& pod) {
  const Lock lock(mutex_);
  if (const auto found = waiting_.find(pod.Key()); found != waiting_.end() && found->second->pod->uid == pod.uid)
    waiting_.erase(found);
}

void Waker::Review(const std::function<bool(const Waiting&)>& concerned, Duration delay) {
  const Lock lock(mutex_);
  for (const auto& [key, waiting] : waiting_) {
    if (concerned(*waiting)) queue_.Add(key, delay);
  }
}

WorkQueue::Outcome Waker::Reconsider(const std::string& key) {
  Lock lock(mutex_);
  const auto found = waiting_.find(key);
  if (found == waiting_.end()) return WorkQueue::Done();
  const std::shared_ptr<const Waiting> waiting = found->second;
  lock.unlock();
  if (!view_.Cached().Health()) return 200ms;

  const kube::PodPtr& pod = waiting->pod;
  std::vector<OfferPtr> offers = offers_.OfSiblings(view_.GroupKeysOf(*pod), pod->uid);
  std::erase_if(offers, [now = MonoNow()](const OfferPtr& offer) { return offer->Expired(now); });
  const auto placement = PodPlacement::Of(view_, api_, pod, offers, view_.Nodes());
  if (!placement) return placement.error();
  // Of the pods that were waiting before this process started, only some wait because of us.
  if (!waiting->fingerprint && !waiting->unchecked && placement->Groups().empty() && !groups::NamesAClass(*pod)) {
    Forget(*pod);
    return WorkQueue::Done();
  }
  const std::size_t node_count = placement->Nodes()->Nodes().size();
  if (waiting->fingerprint == placement->Fingerprint() && waiting->node_count.value_or(node_count) == node_count) {
    // Offers and holds run out with no event to tell us.
    const bool holds =
        std::ranges::any_of(placement->Groups(), [](const rules::Group& group) { return !group.holds.empty(); });
    if (holds || !offers.empty()) return 1s;
    if (view_.Cached().pods.Get(key)) return WorkQueue::Done();
    // No deletion will be reported for a pod that the cache has not seen, so ask whether it is still there.
    const auto live = api_.Get({kube::kPods, pod->ns, pod->name});
    if (!live && live.error().NotFound()) Forget(*pod);
    return WorkQueue::Done();
  }

  const Json patch{
      {"metadata", {{"uid", pod->uid}, {"annotations", {{api::kWakeAnnotation, FormatMicroTime(WallNow())}}}}}};
  const auto touched = api_.Patch({kube::kPods, pod->ns, pod->name}, Dump(patch));
  // 422: another pod has taken the name.
  if (!touched && !touched.error().NotFound() && touched.error().http_status != 422) return touched.error();
  lock.lock();
  if (const auto current = waiting_.find(key); current != waiting_.end() && current->second == waiting)
    waiting_.erase(current);
  return WorkQueue::Done();
}

}  // namespace ballast::extender
