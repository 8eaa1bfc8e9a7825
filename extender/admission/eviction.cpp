#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "extender/admission/answer.h"
#include "extender/admission/guards.h"

namespace ballast::extender {
namespace {

using Switchover = gate::GroupRefusal::Switchover;

// A drain repeats its refused evictions every few seconds, and these then cost the API server nothing.
std::optional<gate::Verdict> RefuseFromCache(const View& view, const gate::Disruption& disruption,
                                             const kube::PodPtr& pod) {
  if (!view.Cached().Health()) return std::nullopt;
  std::vector<rules::Group> groups;
  for (const profiles::Facts& facts : groups::GroupsOf(view, pod)) {
    // What members said a few seconds ago is no ground for a refusal, and a group that the cache lacks may exist.
    if (facts.stored && !profiles::AsksMembers(facts)) groups.push_back(groups::Assess(facts));
  }
  const gate::Verdict verdict = gate::Judge(disruption, groups, {view.Budgets(pod->ns)}, view.Now());
  const gate::GroupRefusal* standing = verdict.Standing();
  if (standing == nullptr || standing->switchover == Switchover::kToBeRequested) return std::nullopt;
  // Once more with the nodes, for the root cause. That would only slow down an eviction that goes on to be approved.
  return gate::Judge(disruption, groups, gate::ContextOf(view, pod->ns), view.Now());
}

}  // namespace

Status RequestSwitchover(const GuardContext& context, const Review& review, const kube::Pod& pod,
                         const gate::Verdict& verdict) {
  const gate::GroupRefusal* standing = verdict.Standing();
  if (standing == nullptr || standing->switchover != Switchover::kToBeRequested || review.dry_run) return {};
  return context.api.Until(review.deadline)
      .Patch({kube::kReplicaGroups, pod.ns, kube::SplitKey(standing->group).second, "status"},
             api::DrainRequestPatch({pod.uid, WallNow()}));
}

gate::Disruption EvictionIn(const Review& review) {
  return {gate::Disruption::Kind::kEviction,
          {{review.ns, review.name, review.object["deleteOptions"]["preconditions"]["uid"].String()}},
          review.dry_run};
}

Admission AdmitEviction(const GuardContext& context, const Review& review) {
  const gate::Disruption disruption = EvictionIn(review);
  kube::PodPtr pod = context.view.Pod(review.ns, review.name);
  std::optional<gate::Verdict> verdict = pod ? RefuseFromCache(context.view, disruption, pod) : std::nullopt;
  if (!pod) pod = std::make_shared<const kube::Pod>(kube::Pod{{review.ns, review.name}});
  if (!verdict) {
    gate::Request request = gate::ToJudge(disruption, verdict.emplace());
    request.decide = [&, judge = request.decide](const groups::Snapshot& cluster, std::span<rules::Group> groups) {
      if (kube::PodPtr live = cluster.Pod(review.ns, review.name)) pod = std::move(live);
      judge(cluster, groups);
    };
    Status decided = context.approvals.Decide(request, review.deadline);
    if (decided) decided = RequestSwitchover(context, review, *pod, *verdict);
    if (!decided) verdict = CannotCheck(context.view, disruption, *pod, decided.error());
  }
  Admission admission = Answer(disruption, *pod, *verdict);
  if (!review.dry_run) context.reporter.Judged(Action::kEviction, *pod, *verdict, admission.message);
  return admission;
}

}  // namespace ballast::extender
