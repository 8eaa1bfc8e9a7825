#include "extender/admission/delete_waker.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/json.h"
#include "common/gate/judge.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/http/monitoring.h"

namespace ballast::extender {
namespace {

// Holds lapse and members settle with no event, and an application's own state has none either.
constexpr Duration kPoll = 1s;
// A controller that has not asked again this long after a touch has changed its mind.
constexpr Duration kUnanswered = 10s;

}  // namespace

DeleteWaker::DeleteWaker(Caches& caches, View& view, kube::Client api)
    : view_(view),
      api_(std::move(api)),
      queue_("wake rollouts", [this](const std::string& key) { return Reconsider(key); }) {
  view.OnGroupChange([this](const std::string& group) {
    const Lock lock(mutex_);
    const std::string ns = kube::SplitKey(group).first + "/";
    for (auto entry = waiting_.lower_bound(ns); entry != waiting_.end() && entry->first.starts_with(ns); ++entry) {
      if (entry->second.group == group) queue_.Add(entry->first);
    }
  });
  caches.pods.OnChange([this](const kube::PodPtr& before, const kube::PodPtr& after) {
    if (!before) OnNewPod(*after);
  });
}

// The process that refused a pod may be gone. So each StatefulSet's pod that is there at the start is looked at once.
void DeleteWaker::OnNewPod(const kube::Pod& pod) {
  if (pod.owner_kind != kube::kStatefulSets.kind || !pod.ready || pod.deleting) return;
  const Lock lock(mutex_);
  if (waiting_.try_emplace(pod.Key(), Waiting{pod.uid}).second) queue_.Add(pod.Key());
}

void DeleteWaker::Refused(const kube::Pod& pod, const std::string& group, bool by_system_user) {
  const Lock lock(mutex_);
  Waiting& waiting = waiting_[pod.Key()];
  if (waiting.uid != pod.uid || waiting.group.empty()) waiting = {.uid = pod.uid, .since = MonoNow()};
  waiting.group = group;
  waiting.by_system_user = waiting.by_system_user || by_system_user;
  waiting.touched.reset();
  queue_.Add(pod.Key());
}

WorkQueue::Outcome DeleteWaker::Forget(const std::string& key) {
  const Lock lock(mutex_);
  waiting_.erase(key);
  return WorkQueue::Done();
}

bool DeleteWaker::InGuardedRollout(const kube::Pod& pod) const {
  const kube::StatefulSetPtr set = view_.Set(pod.ns, std::string(pod.owner_name.View()));
  const auto refuses = [this](const api::GroupPtr& group) {
    return view_.QuorumOf(*group).OnDelete() == api::Deletes::kRefuse;
  };
  return set && set->Outdates(pod) && std::ranges::any_of(view_.GroupsSelecting(pod.ns, pod.labels), refuses);
}

// By what the members last said. To ask them afresh would keep the deletes that mend the group waiting in line.
bool DeleteWaker::WouldBeAllowed(const kube::PodPtr& pod) const {
  const gate::Disruption disruption{gate::Disruption::Kind::kDelete, {{pod->ns, pod->name, pod->uid}}, true};
  const std::vector<profiles::Facts> found = groups::GroupsOf(view_, pod);
  std::vector<rules::Group> groups(found.size());
  std::ranges::transform(found, groups.begin(), groups::Assess);
  const gate::Verdict verdict = gate::Judge(disruption, groups, {}, view_.Now());
  // It takes another try to ask for the switchover.
  return verdict.Standing() == nullptr ||
         verdict.Standing()->switchover == gate::GroupRefusal::Switchover::kToBeRequested;
}

WorkQueue::Outcome DeleteWaker::Reconsider(const std::string& key) {
  if (!view_.Cached().Loaded()) return kPoll;
  Lock lock(mutex_);
  const auto found = waiting_.find(key);
  if (found == waiting_.end()) return WorkQueue::Done();
  const Waiting waiting = found->second;
  lock.unlock();
  const kube::PodPtr pod = view_.Cached().pods.Get(key);
  if (!pod || pod->uid != waiting.uid || pod->deleting) return Forget(key);
  // The controller deletes before it stores the revision that outdates the pod, so a refusal gets time for that.
  if (!waiting.by_system_user && !InGuardedRollout(*pod))
    return !waiting.group.empty() && MonoNow() < waiting.since + kUnanswered ? kPoll : Forget(key);
  if (waiting.touched) return MonoNow() < *waiting.touched + kUnanswered ? kPoll : Forget(key);
  // The caches may allow what the webhook goes on refusing, which must not become a loop at full speed.
  if (MonoNow() < waiting.next_touch) return std::chrono::ceil<Duration>(waiting.next_touch - MonoNow());
  if (!WouldBeAllowed(pod)) return kPoll;

  lock.lock();
  waiting_[key].touched = MonoNow();
  waiting_[key].next_touch = MonoNow() + kPoll;
  lock.unlock();
  const Json patch{
      {"metadata", {{"uid", pod->uid}, {"annotations", {{api::kRetryDeleteAnnotation, FormatMicroTime(WallNow())}}}}}};
  const Status touched = api_.Patch({kube::kPods, pod->ns, pod->name}, Dump(patch));
  if (touched) return kPoll;
  lock.lock();
  waiting_[key].touched.reset();
  return touched.error();
}

prometheus::MetricFamily DeleteWaker::Collect() const {
  prometheus::MetricFamily family = http::Gauges(
      "ballast_delete_wait_seconds", "How long a controller's delete of a pod, as in a rollout, has been held up.");
  const Lock lock(mutex_);
  for (const auto& [key, waiting] : waiting_) {
    if (waiting.group.empty()) continue;
    const auto [ns, pod] = kube::SplitKey(key);
    http::AddSample(family, {{"namespace", ns}, {"group", kube::SplitKey(waiting.group).second}, {"pod", pod}},
                    Seconds(MonoNow() - waiting.since));
  }
  return family;
}

}  // namespace ballast::extender
