#include "extender/reporting/reporter.h"

#include <fmt/core.h>

#include <array>

#include "common/base/log.h"
#include "common/http/monitoring.h"

namespace ballast::extender {
namespace {

using http::AddSample;
using http::Gauges;

constexpr std::array<std::string_view, 6> kActions{"Placement",  "Binding", "Eviction",
                                                   "Preemption", "Delete",  "ScaleDown"};
// Callers retry every 5 to 10 s, so one that has been silent this long has given up.
constexpr Duration kDrainGivenUp = 1min;

void CollectGroups(const Caches& caches, std::vector<prometheus::MetricFamily>& families) {
  auto voters = Gauges("ballast_group_voters", "The size of the group's voting membership.");
  auto healthy = Gauges("ballast_group_healthy_voters", "The voters that are healthy.");
  auto needed = Gauges("ballast_group_min_healthy", "The voters that must stay healthy.");
  auto allowed = Gauges("ballast_group_disruptions_allowed", "How many healthy voters may be evicted now.");
  auto conditions =
      Gauges("ballast_group_condition", "1 for the present status and reason of each condition of a group.");
  for (const api::GroupPtr& group : caches.groups.All()) {
    const auto add = [&](prometheus::MetricFamily& family, std::optional<int> value) {
      if (value) AddSample(family, {{"namespace", group->ns}, {"group", group->name}}, *value);
    };
    add(voters, group->status.voters);
    add(healthy, group->status.healthy_voters);
    add(needed, group->status.min_healthy);
    if (group->status.voters) add(allowed, group->status.disruptions_allowed);
    for (const api::Condition& each : group->conditions) {
      const char* known = each.status.value_or(false) ? "true" : "false";
      AddSample(conditions,
                {{"namespace", group->ns},
                 {"group", group->name},
                 {"condition", each.type},
                 {"status", each.status ? known : "unknown"},
                 {"reason", each.reason}},
                1);
    }
  }
  for (auto* family : {&voters, &healthy, &needed, &allowed, &conditions}) families.push_back(std::move(*family));
}

}  // namespace

Reporter::Reporter(Caches& caches, kube::EventRecorder& events, const kube::Election& election)
    : caches_(caches),
      events_(events),
      election_(election),
      refusals_(prometheus::BuildCounter()
                    .Name("ballast_refusals_total")
                    .Help("Refusals, and in Warn mode those that would have been.")
                    .Register(registry_)),
      overrides_(prometheus::BuildCounter()
                     .Name("ballast_overrides_total")
                     .Help("Evictions, deletes and scale-downs that only the override annotation allowed.")
                     .Register(registry_)),
      durations_(prometheus::BuildHistogram()
                     .Name("ballast_request_duration_seconds")
                     .Help("The time taken to answer the scheduler and the API server.")
                     .Register(registry_)) {
  caches.groups.OnChange([this](const api::GroupPtr& before, const api::GroupPtr& after) {
    if (!after) Forget(before->Key());
  });
  caches.pods.OnChange([this](const kube::PodPtr& before, const kube::PodPtr& after) {
    if (!after) EvictionAllowed(*before);
  });
}

void Reporter::Count(prometheus::Family<prometheus::Counter>& family, const std::string& group,
                     prometheus::Labels labels) {
  const Lock lock(mutex_);
  // Only a group that exists gets series, which go with it.
  const std::string known = caches_.groups.Get(group) ? group : "";
  std::tie(labels["namespace"], labels["group"]) = kube::SplitKey(known);
  prometheus::Counter& counter = family.Add(labels);
  counters_of_group_[known][&counter] = &family;
  counter.Increment();
}

void Reporter::Forget(const std::string& group) {
  const Lock lock(mutex_);
  for (const auto& [counter, family] : counters_of_group_[group]) family->Remove(counter);
  counters_of_group_.erase(group);
}

bool Reporter::Announce(Action action, const std::string& group, const kube::Pod& pod, const std::string& reason,
                        const std::string& message) {
  // A review of an eviction, a delete or a scale-down can come from anyone who reaches the port, so its pod must exist.
  // The other actions' pods are the scheduler's or the API server's word, and may be too new for the cache.
  const kube::PodPtr cached = caches_.pods.Get(pod.ns, pod.name);
  const bool known = cached && (pod.uid.empty() || cached->uid == pod.uid);
  if (!known && (action == Action::kEviction || action >= Action::kDelete)) return false;
  events_.Warning(kube::kPods, known ? *cached : pod, reason, message);
  if (const api::GroupPtr stored = caches_.groups.Get(group)) {
    events_.Warning(kube::kReplicaGroups, *stored, reason,
                    message.starts_with(pod.name) ? message : pod.name + ": " + message);
  }
  return true;
}

void Reporter::Refused(Action action, const std::string& group, const kube::Pod& pod, const rules::Refusal& refusal,
                       bool enforced) {
  const std::string name(kActions.at(static_cast<int>(action)));
  const std::string reason(rules::Name(refusal.reason));
  Count(refusals_, group, {{"action", name}, {"reason", reason}, {"enforced", enforced ? "true" : "false"}});
  log::Write(
      action == Action::kPlacement ? log::Level::kDebug : log::Level::kInfo,
      enforced ? "refused" : "would have refused",
      {{"action", name}, {"group", group}, {"pod", pod.Key()}, {"reason", reason}, {"message", refusal.message}});
  const bool announced =
      Announce(action, group, pod, name + (enforced ? "Refused" : "WouldBeRefused"), refusal.message);
  if (action != Action::kEviction || !enforced || !announced) return;
  const MonoTime now = MonoNow();
  const Lock lock(mutex_);
  Wait& wait = waits_[pod.Key()];
  if (wait.last_asked == MonoTime() || now - wait.last_asked > kDrainGivenUp) wait.since = now;
  wait.last_asked = now;
  if (!group.empty()) wait.group = kube::SplitKey(group).second;
}

void Reporter::Overridden(Action action, const std::string& group, const kube::Pod& pod,
                          const rules::Refusal& refusal) {
  const std::string name(kActions.at(static_cast<int>(action)));
  Count(overrides_, group, {});
  log::Warn("allowed by the override annotation",
            {{"action", name}, {"group", group}, {"pod", pod.Key()}, {"message", refusal.message}});
  Announce(action, group, pod, name + "Overridden",
           fmt::format("{} was released by the override annotation, although {}", pod.name, refusal.message));
}

void Reporter::Judged(Action action, const kube::Pod& pod, const gate::Verdict& verdict, const std::string& message) {
  if (const gate::GroupRefusal* standing = verdict.Standing())
    return Refused(action, standing->group, pod, {standing->refusal.reason, message});
  for (const gate::GroupRefusal& each : verdict.refusals) {
    // The budget speaks for itself.
    if (each.refusal.reason == rules::Reason::kBudgetWouldRefuse) continue;
    if (each.only_warns) {
      Refused(action, each.group, pod, each.refusal, false);
    } else {
      Overridden(action, each.group, pod, each.refusal);
    }
  }
  if (action == Action::kEviction) EvictionAllowed(pod);
}

void Reporter::EvictionAllowed(const kube::Pod& pod) {
  const Lock lock(mutex_);
  waits_.erase(pod.Key());
}

http::Routes Reporter::Timed(http::Routes routes) {
  const prometheus::Histogram::BucketBoundaries buckets{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                        0.1,    0.25,  0.5,    1,     2.5,  5,     10};
  for (auto& [path, route] : routes) {
    prometheus::Histogram& histogram = durations_.Add({{"route", path}}, buckets);
    route.handle = [&histogram, handle = route.handle](const http::Request& request) {
      const MonoTime start = MonoNow();
      http::Response response = handle(request);
      histogram.Observe(Seconds(MonoNow() - start));
      return response;
    };
    if (!route.at_once) continue;
    route.at_once = [&histogram, at_once = route.at_once](const http::Request& request) {
      std::optional<http::Response> response = at_once(request);
      if (response) histogram.Observe(Seconds(MonoNow() - request.received));
      return response;
    };
  }
  return routes;
}

prometheus::MetricFamily Reporter::CollectWaits() {
  auto family = Gauges("ballast_eviction_wait_seconds",
                       "How long the eviction of a pod has been refused, while its caller keeps asking.");
  const MonoTime now = MonoNow();
  const Lock lock(mutex_);
  std::erase_if(waits_, [&](const auto& entry) {
    return now - entry.second.last_asked > kDrainGivenUp || !caches_.pods.Get(entry.first);
  });
  for (const auto& [key, wait] : waits_) {
    const auto [ns, pod] = kube::SplitKey(key);
    AddSample(family, {{"namespace", ns}, {"group", wait.group}, {"pod", pod}}, Seconds(now - wait.since));
  }
  return family;
}

std::vector<prometheus::MetricFamily> Reporter::Collect() {
  std::vector<prometheus::MetricFamily> families = registry_.Collect();
  families.push_back(CollectWaits());

  auto in_step = Gauges("ballast_cache_in_step", "1 while the watch on a kind of object is known to be current.");
  for (const kube::Store* cache : caches_.All()) {
    AddSample(in_step,
              {{"resource", std::string(cache->Kind().plural)}, {"api_group", std::string(cache->Kind().Group())}},
              cache->Health() ? 1 : 0);
  }
  families.push_back(std::move(in_step));
  AddSample(families.emplace_back(Gauges("ballast_leader", "1 on the replica that runs the controllers.")), {},
            election_.IsLeader() ? 1 : 0);
  // One replica reports on the groups, so that sums count each once; and only while its figures are current.
  if (election_.IsLeader() && caches_.Health()) CollectGroups(caches_, families);
  return families;
}

}  // namespace ballast::extender
