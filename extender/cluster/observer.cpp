#include "extender/cluster/observer.h"

#include "common/groups/gather.h"
#include "common/groups/profile_choice.h"

namespace ballast::extender {
namespace {

constexpr Duration kPeriod = 3s;
constexpr Duration kWhileHidden = 15s;
constexpr Duration kAfterChange = 200ms;

}  // namespace

Observer::Observer(View& view, const profiles::Members& members)
    : view_(view),
      members_(members),
      queue_("observe members", [this](const std::string& key) { return Observe(key); }) {
  view.OnGroupChange([this](const std::string& key) { queue_.Add(key, kAfterChange); });
}

WorkQueue::Outcome Observer::Observe(const std::string& key) {
  const api::GroupPtr group = view_.Cached().groups.Get(key);
  const groups::ProfilePtr profile = group ? groups::ProfileNamed(view_, group->spec.profile) : nullptr;
  if (profile == nullptr || !profile->probe.ask) {
    view_.SetReport(key, nullptr);
    return WorkQueue::Done();
  }
  const NamespaceLimiter::Place place = limiter_.Enter(group->ns);
  if (!place) return Between(kAfterChange, kPeriod);
  const MonoTime started = MonoNow();
  const profiles::ReportPtr report = profiles::AskMembers(groups::FactsOf(view_, group), members_);
  view_.SetReport(key, report);
  // A network policy may hide thousands of recognised workloads, and waiting for them must not crowd out the others.
  const bool hidden = report && report->answered_as.empty() && MonoNow() - started > 1s;
  return hidden ? kWhileHidden : kPeriod;
}

}  // namespace ballast::extender
