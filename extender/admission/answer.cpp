#include "extender/admission/answer.h"

#include <fmt/core.h>

#include "common/groups/gather.h"

namespace ballast::extender {
namespace {

using Kind = gate::Disruption::Kind;

std::string Explain(const gate::Disruption& disruption, const kube::Pod& pod, const gate::GroupRefusal& standing) {
  if (!disruption.claim && !disruption.scaled) return rules::ExplainEviction(pod, standing.refusal, standing.override);
  const std::string what =
      disruption.claim ? fmt::format("{} holds the data of {}, and cannot be deleted", disruption.claim->name, pod.name)
                       : fmt::format("{} cannot be scaled to {}", disruption.scaled->name, disruption.scaled->replicas);
  return fmt::format("{} now: {}. To override Ballast, {}. Reason: {}", what, standing.refusal.message,
                     standing.override.Advice(disruption.claim ? "the PVC" : "the StatefulSet"),
                     Name(standing.refusal.reason));
}

}  // namespace

Admission Answer(const gate::Disruption& disruption, const kube::Pod& pod, const gate::Verdict& verdict) {
  if (const gate::GroupRefusal* standing = verdict.Standing())
    return Admission::Refuse(kTryAgain, Explain(disruption, pod, *standing));
  const char* what = disruption.kind == Kind::kEviction    ? "eviction"
                     : disruption.kind == Kind::kScaleDown ? "scale-down"
                                                           : "delete";
  Admission admission{.warnings = verdict.cautions};
  admission.warnings.insert(admission.warnings.end(), verdict.outages.begin(), verdict.outages.end());
  for (const gate::GroupRefusal& each : verdict.refusals) {
    // A budget's refusal is the API server's to give.
    if (each.refusal.reason == rules::Reason::kBudgetWouldRefuse) continue;
    admission.warnings.push_back(each.only_warns
                                     ? fmt::format("Ballast would refuse this {}: {}", what, each.refusal.message)
                                     : "Ballast is overridden: " + each.refusal.message);
  }
  return admission;
}

gate::Verdict CannotCheck(const groups::Snapshot& cache, const gate::Disruption& disruption, const kube::Pod& pod,
                          const Error& error) {
  const bool evicts = disruption.kind == Kind::kEviction;
  // The delete of a pod that is in no known group goes ahead.
  gate::GroupRefusal unknown{
      .refusal = {rules::Reason::kStateUnknown, "Ballast cannot check its quorum: " + error.message},
      .only_warns = !evicts,
      .override = disruption.scaled  ? rules::ReadOverride(*disruption.scaled, nullptr, cache.Now(), "StatefulSet")
                  : disruption.claim ? rules::ReadOverride(*disruption.claim, nullptr, cache.Now(), "PVC")
                                     : rules::ReadOverride(pod, cache.Node(pod.node).get(), cache.Now())};
  for (const api::GroupPtr& group : cache.GroupsSelecting(pod.ns, pod.labels)) {
    if (!groups::IsMember(cache.Profiles(), *group, pod)) continue;
    const api::QuorumSettings quorum = cache.QuorumOf(*group);
    unknown.group = group->Key();
    unknown.only_warns = evicts ? quorum.OnlyWarns() : quorum.OnDelete() != api::Deletes::kRefuse;
    unknown.one_workload = group->StatefulSets().size() == 1;
    if (!unknown.only_warns) break;
  }
  return {{std::move(unknown)}};
}

}  // namespace ballast::extender
