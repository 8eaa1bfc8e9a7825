#include "extender/cluster/observer.h"

#include "common/groups/gather.h"
#include "common/groups/profile_choice.h"

namespace ballast::extender {
namespace {

constexpr Duration kPeriod = 3s;
constexpr Duration kLongestPeriod = 20s;
// Beyond 45 groups, the sound ones are asked less often, so that the cost stays the same.
constexpr Duration kPerGroup = 66ms;
constexpr Duration kAfterChange = 200ms;

}  // namespace

Observer::Observer(View& view, const profiles::Members& members) : view_(view), members_(members) {
  view.OnGroupChange([this](const std::string& key) { LaneOf(key).queue.Add(key, kAfterChange); });
}

void Observer::Start() {
  for (Lane* lane : {&quick_, &slow_}) lane->queue.Start(2 * NamespaceLimiter::kWidth);
}

void Observer::Stop() {
  for (Lane* lane : {&quick_, &slow_}) lane->queue.Stop();
}

Observer::Lane& Observer::LaneOf(const std::string& key) {
  const Lock lock(mutex_);
  const auto found = lanes_.find(key);
  return found == lanes_.end() ? quick_ : *found->second;
}

std::size_t Observer::Note(const std::string& key, Lane* lane) {
  const Lock lock(mutex_);
  lanes_[key] = lane;
  if (lane == nullptr) lanes_.erase(key);
  return lanes_.size();
}

WorkQueue::Outcome Observer::Observe(Lane& lane, const std::string& key) {
  if (&LaneOf(key) != &lane) return WorkQueue::Done();
  const api::GroupPtr group = view_.Cached().groups.Get(key);
  const groups::ProfilePtr profile = group ? groups::ProfileNamed(view_, group->spec.profile) : nullptr;
  if (profile == nullptr || !profile->probe.ask) {
    Note(key, nullptr);
    view_.SetReport(key, nullptr);
    return WorkQueue::Done();
  }
  const NamespaceLimiter::Place place = lane.limiter.Enter(group->ns);
  if (!place) return Between(kAfterChange, kPeriod);
  const MonoTime started = MonoNow();
  const profiles::ReportPtr report = profiles::AskMembers(groups::FactsOf(view_, group), members_);
  view_.SetReport(key, report);

  Lane& next = MonoNow() - started > 1s ? slow_ : quick_;
  const auto groups = static_cast<int>(Note(key, &next));
  const auto is_well = [](const auto& entry) { return !entry.second.problem; };
  const bool sound = report && !report->unknown && std::ranges::all_of(report->members, is_well);
  // A network policy may hide thousands of recognised workloads.
  const bool hidden = report && report->answered_as.empty() && &next == &slow_;
  const Duration period = hidden ? 15s : sound ? std::clamp(groups * kPerGroup, kPeriod, kLongestPeriod) : kPeriod;
  if (&next == &lane) return period;
  next.queue.Add(key, period);
  return WorkQueue::Done();
}

}  // namespace ballast::extender
