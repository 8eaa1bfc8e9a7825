#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "common/api/names.h"
#include "common/gate/exemptions.h"
#include "common/groups/live_snapshot.h"
#include "common/groups/workloads.h"
#include "common/rules/resize/defaults.h"
#include "extender/admission/answer.h"
#include "extender/admission/deployments.h"
#include "extender/admission/guards.h"
#include "extender/cluster/read_through.h"

namespace ballast::extender {
namespace {

// The StatefulSet as the request would leave it; null unless that removes one of its ordinals.
kube::StatefulSetPtr ScaledDown(const Review& review, const kube::StatefulSetPtr& cached) {
  const bool whole = review.resource == kube::kStatefulSets.plural;
  kube::StatefulSet before = whole    ? kube::ParseStatefulSet(review.old_object)
                             : cached ? *cached
                                      : kube::StatefulSet{{review.ns, review.name}};
  kube::StatefulSet after = whole ? kube::ParseStatefulSet(review.object) : before;
  if (!whole) {
    // A Scale leaves zero out.
    before.replicas = api::ParseCount(review.old_object["spec"]["replicas"]).value_or(0);
    after.replicas = api::ParseCount(review.object["spec"]["replicas"]).value_or(0);
  }
  after.ns = review.ns;
  const auto end = [](const kube::StatefulSet& set) { return std::int64_t{set.first_ordinal} + set.replicas; };
  if (before.replicas == 0 || after.deleting ||
      (after.first_ordinal <= before.first_ordinal && end(after) >= end(before)))
    return nullptr;
  return std::make_shared<const kube::StatefulSet>(std::move(after));
}

// Takes out the refusals of the groups that the workload's stop ends as a whole, and says whether there were any.
bool ExcuseStop(gate::Verdict& verdict) {
  const bool excused = std::erase_if(verdict.refusals, std::mem_fn(&gate::GroupRefusal::one_workload)) > 0;
  for (gate::GroupRefusal& each : verdict.refusals)
    each.refusal.message += ". The group has several workloads, so stopping them all takes the override";
  return excused;
}

// A failed read leaves it empty: these webhooks are skipped when Ballast cannot tell.
std::vector<std::string> KeysOfGroupsWith(const GuardContext& context, const kube::PodPtr& pod, MonoTime deadline) {
  if (const std::set<std::string> stored = context.view.GroupKeysOf(*pod); !stored.empty())
    return {stored.begin(), stored.end()};
  std::vector<std::string> keys;
  const auto found = FactsAbout(context.view, context.api.Until(deadline), pod);
  for (const profiles::Facts& facts : found ? *found : std::vector<profiles::Facts>())
    keys.push_back(facts.group->Key());
  return keys;
}

gate::Verdict DecideRemoval(const GuardContext& context, const gate::Disruption& disruption, const kube::Pod& pod,
                            MonoTime deadline) {
  Result<gate::Verdict> verdict = context.approvals.Decide(disruption, deadline);
  // The pod itself shows this much, even when nothing else can be read.
  const bool deletes = disruption.kind != gate::Disruption::Kind::kScaleDown;
  const bool down = !disruption.claim && (!pod.ready || pod.marked_for_disruption);
  if (!verdict && deletes && (down || gate::IsBeingTakenDown(context.view, pod))) return {};
  if (!verdict) return CannotCheck(context.view, disruption, pod, verdict.error());
  if (verdict->refusals.empty() || !deletes) return *verdict;

  // Only a refusal needs this, and a cache that is behind must not hold up an uninstall.
  ReaderUntil reader(context.reads, deadline);
  groups::LiveSnapshot cluster(context.view, reader);
  bool taken_down = false;
  std::ignore = cluster.Settle([&] { taken_down = gate::IsBeingTakenDown(cluster, pod); });
  const DeploymentState deployment = DeploymentOf(context.api.Until(deadline), pod);
  if (taken_down || deployment == DeploymentState::kDeleted) return {};
  if (deployment == DeploymentState::kStopping) ExcuseStop(*verdict);
  return *verdict;
}

// An init container that always restarts is a sidecar, and runs on.
std::vector<JsonView> RunningContainers(JsonView pod) {
  std::vector<JsonView> running = pod["spec"]["containers"].Items();
  for (const JsonView container : pod["spec"]["initContainers"].Items()) {
    if (container["restartPolicy"].Text() == "Always") running.push_back(container);
  }
  return running;
}

// Whether the kubelet answers this update of a pod by restarting a container.
bool Restarts(const Review& review) {
  const auto runs_on = [](JsonView before, JsonView after) {
    const auto resized = [&](JsonView policy) {
      const auto differs = [&, resource = policy["resourceName"].Text()](const char* part) {
        return after["resources"][part][resource].Text() != before["resources"][part][resource].Text();
      };
      return policy["restartPolicy"].Text() == "RestartContainer" && (differs("requests") || differs("limits"));
    };
    return after["image"].Text() == before["image"].Text() &&
           std::ranges::none_of(after["resizePolicy"].Items(), resized);
  };
  return !std::ranges::equal(RunningContainers(review.old_object), RunningContainers(review.object), runs_on);
}

// The pod that a StatefulSet has yet to make for the claim, as one that has already left. Null if none wants to.
kube::PodPtr AbsentUserOf(const View& view, const kube::Claim& claim) {
  for (const std::string& name : resize::PossibleSets(claim.name)) {
    const kube::StatefulSetPtr set = view.Set(claim.ns, name);
    if (!set || !resize::IsClaimOf(*set, claim) || resize::IsLeftBy(*set, claim)) continue;
    kube::Pod pod{{.ns = claim.ns,
                   .name = name + claim.name.substr(claim.name.rfind('-')),
                   .labels = set->pod_labels,
                   .deleting = true}};
    pod.owner_kind = kube::kStatefulSets.kind;
    pod.owner_name = name;
    pod.claims = {claim.name};
    return std::make_shared<const kube::Pod>(std::move(pod));
  }
  return nullptr;
}

Admission AdmitClaimDelete(const GuardContext& context, const Review& review) {
  const kube::Claim claim = kube::ParseClaim(review.old_object);
  if (claim.deleting || gate::CleansUp(review.user)) return {};
  gate::Disruption disruption{.kind = gate::Disruption::Kind::kClaimDelete,
                              .dry_run = review.dry_run,
                              .claim = std::make_shared<const kube::Claim>(claim)};
  kube::PodPtr member;
  for (const kube::PodPtr& pod : context.view.All<kube::Pod>(review.ns)) {
    // A claim that has never had a volume holds nothing.
    if (std::ranges::count(pod->claims, claim.name) == 0 || (pod->node.empty() && claim.volume.empty()) ||
        pod->phase == kube::Pod::Phase::kFinished || KeysOfGroupsWith(context, pod, review.deadline).empty())
      continue;
    disruption.pods.push_back({pod->ns, pod->name});
    member = pod;
  }
  if (!member) {
    member = disruption.absent = claim.volume.empty() ? nullptr : AbsentUserOf(context.view, claim);
    if (!member || KeysOfGroupsWith(context, member, review.deadline).empty()) return {};
    disruption.pods = {{member->ns, member->name}};
  }
  const gate::Verdict verdict = DecideRemoval(context, disruption, *member, review.deadline);
  Admission admission = Answer(disruption, *member, verdict);
  if (!review.dry_run) context.reporter.Judged(Action::kDelete, *member, verdict, admission.message);
  return admission;
}

Admission BeforeLoading(const Review& review) {
  const kube::Object object = kube::ParseAnnotated(review.old_object);
  bool waits = object.annotations.Has(api::kGuardedAnnotation) && !object.annotations.Has(api::kOverrideAnnotation) &&
               !object.deleting && !gate::CleansUp(review.user);
  if (review.resource != kube::kClaims.plural) {
    const kube::Pod pod = kube::ParsePod(review.old_object);
    waits = waits && pod.ready && !pod.marked_for_disruption && !gate::IsExempt(review.user, pod);
  }
  return waits ? Admission::Refuse(kTryAgain, "Ballast has not read the cluster yet, so try again") : Admission();
}

Admission WarnOfGroups(const View& view, const std::string& class_name) {
  std::vector<std::string> keys;
  for (const api::GroupPtr& group : view.Cached().groups.By(view.Cached().groups_by_class, class_name))
    keys.push_back(group->Key());
  if (keys.empty()) return {};
  std::ranges::sort(keys);
  if (view.Cached().cozystack_classes.Get(class_name))
    return {.warnings = {fmt::format("these groups will have only the rules of Cozystack's class {}: {}", class_name,
                                     JoinSome(std::move(keys)))}};
  return {.warnings = {fmt::format(
              "SchedulingClass {} is in use. Until it exists again, no healthy member of these groups can be evicted "
              "or deleted, and new ones wait: {}",
              class_name, JoinSome(std::move(keys)))}};
}

}  // namespace

Admission AdmitDelete(const GuardContext& context, const Review& review) {
  const bool updates = review.operation == Operation::kUpdate;
  if (updates && !Restarts(review)) return {};
  // Until the cluster has been read this replica is as good as down, and answers as its webhooks then would.
  if (!context.view.Cached().Loaded()) return BeforeLoading(review);
  if (review.resource == kube::kSchedulingClasses.plural) return WarnOfGroups(context.view, review.name);
  if (review.resource == kube::kClaims.plural) return AdmitClaimDelete(context, review);
  kube::Pod parsed = context.view.Profiles().ParsePod(review.old_object);
  parsed.ns = review.ns;
  const auto pod = std::make_shared<const kube::Pod>(std::move(parsed));
  if (gate::IsExempt(review.user, *pod) || KeysOfGroupsWith(context, pod, review.deadline).empty()) return {};

  const gate::Disruption disruption{gate::Disruption::Kind::kDelete, {{pod->ns, pod->name, pod->uid}}, review.dry_run};
  const gate::Verdict verdict = DecideRemoval(context, disruption, *pod, review.deadline);
  Admission admission = Answer(disruption, *pod, verdict);
  if (review.dry_run) return admission;
  // If this fails, the caller's next try asks again.
  std::ignore = RequestSwitchover(context, review, *pod, verdict);
  context.reporter.Judged(Action::kDelete, *pod, verdict, admission.message);
  if (const gate::GroupRefusal* standing = verdict.Standing(); standing != nullptr && !updates)
    context.waker.Refused(*pod, standing->group, review.user.starts_with("system:"));
  return admission;
}

std::optional<http::Response> PassDeleteAtOnce(const View& view, const http::Request& call) {
  const auto review = ParseReview(call.body);
  if (!review || review->resource != kube::kPods.plural || review->ns.empty() || !review->old_object.IsObject())
    return std::nullopt;
  const kube::Pod pod = view.Profiles().ParsePod(review->old_object);
  if (pod.annotations.Has(api::kGuardedAnnotation) || !groups::PossibleOwners(view.Profiles(), pod).empty() ||
      !view.GroupsSelecting(review->ns, pod.labels).empty())
    return std::nullopt;
  return http::JsonResponse(ReviewReply(*review, {}));
}

Admission AdmitScale(const GuardContext& context, const Review& review) {
  const kube::StatefulSetPtr cached = context.view.Set(review.ns, review.name);
  const kube::StatefulSetPtr scaled = ScaledDown(review, cached);
  if (!scaled || !context.view.Cached().Loaded()) return {};
  // The pod that leaves first finds the groups, and gets the event.
  kube::PodPtr pod;
  for (const kube::PodPtr& each : context.view.All<kube::Pod>(review.ns)) {
    if (each->BelongsTo(scaled->name) && !each->deleting && (!pod || each->Ordinal() > pod->Ordinal())) pod = each;
  }
  const std::vector<std::string> groups =
      pod ? KeysOfGroupsWith(context, pod, review.deadline) : std::vector<std::string>();
  if (groups.empty()) return {};

  const gate::Disruption disruption{gate::Disruption::Kind::kScaleDown, {{pod->ns, pod->name}}, review.dry_run, scaled};
  gate::Verdict verdict = DecideRemoval(context, disruption, *pod, review.deadline);
  const bool stops = scaled->replicas == 0 && ExcuseStop(verdict);
  Admission admission = Answer(disruption, *pod, verdict);
  if (stops) {
    admission.warnings.push_back(
        fmt::format("scaling {} to zero leaves group {} without its quorum. Ballast takes that for a deliberate stop",
                    scaled->name, Join(groups)));
  }
  if (!review.dry_run) context.reporter.Judged(Action::kScaleDown, *pod, verdict, admission.message);
  return admission;
}

}  // namespace ballast::extender
