#include <fmt/core.h>

#include <algorithm>

#include "common/rules/quorum/holds.h"
#include "extender/admission/guards.h"
#include "extender/cluster/read_through.h"

namespace ballast::extender {
namespace {

Result<kube::PodPtr> PodToBind(const GuardContext& context, const Review& review) {
  kube::PodPtr cached = context.view.Pod(review.ns, review.name);
  if (cached && cached->uid == review.object["metadata"]["uid"].Text(cached->uid) && cached->AwaitsNode())
    return cached;
  return groups::Fetch<kube::Pod>(context.api.Until(review.deadline), context.view.Profiles(), review.ns, review.name);
}

bool WasOffered(const GuardContext& context, const kube::Pod& pod, const std::string& node) {
  const OfferPtr offer = context.offers.Of(pod.uid);
  const auto id = offer && !offer->Expired(MonoNow()) ? offer->topology->Find(node) : std::nullopt;
  return id && std::ranges::find(offer->nodes, *id) != offer->nodes.end();
}

gate::Verdict CheckBinding(const View& view, std::span<const rules::Group> groups, const kube::Pod& pod,
                           const std::string& node) {
  gate::Verdict verdict;
  const auto topology = view.Nodes();
  const auto id = topology->Find(node);
  for (const rules::Group& group : groups) {
    const rules::Member* member = group.FindPod(pod.uid);
    if (member == nullptr) continue;
    const rules::Placement placement(*topology, group, *member, view.VolumesIn(pod.ns));
    if (const auto obstacle = id ? placement.Check(*id) : rules::Placement::Obstacle{rules::Reason::kNodeUnknown})
      verdict.refusals.push_back({group.Key(), placement.Explain(*obstacle), group.quorum.OnlyWarns()});
  }
  return verdict;
}

Result<gate::Verdict> CheckAndHold(const GuardContext& context, const Review& review, const kube::Pod& pod,
                                   const std::string& node) {
  gate::Verdict verdict;
  const auto decide = [&](const groups::Snapshot& cluster, std::span<rules::Group> groups) {
    verdict = CheckBinding(context.view, groups, pod, node);
    if (verdict.Standing() != nullptr || review.dry_run) return;
    for (rules::Group& group : groups) {
      if (const rules::Member* member = group.FindPod(pod.uid); member != nullptr && member->TakesSeat())
        rules::SetHold(group.holds,
                       {pod.uid, pod.name, api::Hold::Purpose::kBinding, node, cluster.Now() + api::kHoldLifetime});
    }
  };
  const Status decided = context.approvals.Decide(
      gate::Request{{{pod.ns, pod.name, pod.uid}}, gate::Request::Needs::kPlaces, decide}, review.deadline);
  if (!decided) return decided.error();
  return verdict;
}

}  // namespace

Admission AdmitBinding(const GuardContext& context, const Review& review) {
  // Until the cluster has been read this replica is as good as down, and the webhook is then skipped.
  if (!context.view.Cached().Loaded()) return {};
  const std::string node = review.object["target"]["name"].String();
  const Result<kube::PodPtr> pod = PodToBind(context, review);
  if (pod && (!*pod || !(*pod)->AwaitsNode())) return {};
  const auto groups = pod ? GroupsWith(context.view, context.api.Until(review.deadline), *pod) : pod.error();
  if (!groups) return Admission::Refuse(kTryAgain, "Ballast cannot check quorum now: " + groups.error().message);

  // Filter has already weighed an offer of this replica against the siblings in flight.
  const bool from_cache =
      WasOffered(context, **pod, node) ||
      std::ranges::all_of(*groups, [](const rules::Group& group) { return group.unusable.has_value(); });
  Result<gate::Verdict> verdict =
      from_cache ? CheckBinding(context.view, *groups, **pod, node) : CheckAndHold(context, review, **pod, node);
  if (!verdict) {
    const rules::Refusal unknown{rules::Reason::kStateUnknown,
                                 "Ballast cannot check quorum now: " + verdict.error().message};
    verdict = gate::Verdict();
    for (const rules::Group& group : *groups)
      verdict->refusals.push_back({group.Key(), unknown, group.quorum.OnlyWarns()});
  }

  Admission admission;
  for (const gate::GroupRefusal& each : verdict->refusals) {
    const rules::Refusal refusal{each.refusal.reason,
                                 fmt::format("{} may not go to {}: {}", review.name, node, each.refusal.message)};
    if (!review.dry_run) context.reporter.Refused(Action::kBinding, each.group, **pod, refusal, each.Stands());
    if (each.Stands()) return Admission::Refuse(kTryAgain, refusal.message);
    admission.warnings.push_back("Ballast would refuse this binding: " + refusal.message);
  }
  return admission;
}

}  // namespace ballast::extender
