#include "extender/controllers/slips.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/groups/slips.h"
#include "common/groups/workloads.h"

namespace ballast::extender {

void WarnOfSlips(const View& cluster, const groups::Workload& workload, kube::EventRecorder& events) {
  const kube::Object& object = workload.Object();
  if (groups::IsIgnored(object)) return;
  const auto warn = [&](const std::string& slip) { events.Warning(workload.Kind(), object, rules::kSlipReason, slip); };
  if (workload.set) std::ranges::for_each(rules::SlipsOn(*workload.set), warn);
  if (const kube::ObjectPtr ns = cluster.Get(kube::kNamespaces, "", object.ns))
    std::ranges::for_each(rules::SlipsOnNamespace(*ns), warn);

  const auto choice = groups::ClassOf(cluster, workload, nullptr);
  if (!choice || cluster.Class(choice->name)) return;
  std::vector<std::string> classes;
  for (const auto* cache : {&cluster.Cached().classes, &cluster.Cached().cozystack_classes}) {
    for (const api::ClassPtr& each : cache->All()) classes.push_back(each->name);
  }
  if (const Problem suggestion = rules::SuggestClass(choice->name, classes))
    warn(fmt::format("there is no SchedulingClass {}; {}", choice->name, *suggestion));
}

}  // namespace ballast::extender
