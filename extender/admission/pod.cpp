#include "extender/admission/pod.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/groups/assess.h"
#include "common/groups/reader.h"
#include "common/rules/quorum/placement/keep_apart.h"
#include "extender/cluster/read_through.h"

namespace ballast::extender {
namespace {

// For a read that the pod can do without.
constexpr Duration kReadTime = 1s;

// How Cozystack tells its applications apart. It needs all three.
std::optional<kube::LabelSelector> CozystackApplication(const kube::Labels& labels) {
  kube::Labels identity;
  for (const char* key : {"apps.cozystack.io/application.group", "apps.cozystack.io/application.kind",
                          "apps.cozystack.io/application.name"}) {
    if (!labels.Has(key)) return std::nullopt;
    identity.Set(key, labels.Get(key));
  }
  return kube::LabelSelector::Equals(identity);
}

}  // namespace

Admission PodWebhook::Admit(const Review& review) const {
  kube::Pod pod = kube::ParsePod(review.object);
  pod.ns = review.ns;
  pod.uid = review.uid;  // it has none yet
  // A mirror pod only shows what a kubelet already runs.
  if (pod.annotations.Has("kubernetes.io/config.mirror")) return {};
  auto admission = Change(review, std::make_shared<const kube::Pod>(std::move(pod)));
  if (admission) return *std::move(admission);
  log::Warn("a pod is created without its class's rules",
            {{"pod", kube::Key(review.ns, review.name)}, {"error", admission.error().message}});
  return {.warnings = {"Ballast could not look up this pod's class: " + admission.error().message}};
}

// Of overlapping groups, the first by name has the say.
Result<std::optional<profiles::Facts>> PodWebhook::FindGroup(const Review& review, const kube::PodPtr& pod) const {
  auto found = FactsAbout(view_, api_.Until(review.deadline), pod);
  if (!found) return found.error();
  for (profiles::Facts& facts : *found) {
    if (groups::Assess(facts).FindPod(pod->uid) != nullptr) return std::move(facts);
  }
  return std::nullopt;
}

// The pods of a scale-up can get here before their StatefulSet's new size does.
void PodWebhook::CatchUpWithScaling(const Review& review, const kube::Pod& pod, profiles::Facts& facts) const {
  for (kube::StatefulSetPtr& set : facts.sets) {
    if (set->name != pod.owner_name.View() || pod.Ordinal().value_or(0) - set->first_ordinal < set->replicas) continue;
    const auto live = groups::Fetch<kube::StatefulSet>(api_.Until(std::min(review.deadline, MonoNow() + kReadTime)),
                                                       view_.Profiles(), set->ns, set->name);
    if (live && *live) set = *live;
  }
}

Result<Admission> PodWebhook::Change(const Review& review, const kube::PodPtr& pod) const {
  auto found = FindGroup(review, pod);
  if (!found) return found.error();
  std::optional<profiles::Facts>& facts = *found;
  std::string class_name(api::ClassNamedBy(pod->annotations));
  if (class_name.empty() && facts) class_name = facts->group->spec.class_name;
  if (class_name.empty() && !facts) return Admission();

  Admission admission;
  PodChanges changes{
      .siblings = facts ? view_.Profiles().SelectorsOf(facts->group->spec).at(0) : CozystackApplication(pod->labels),
      .scheduler_name = scheduler_name_};
  if (!class_name.empty()) {
    const ReadThrough cluster(view_, api_.Until(review.deadline));
    const api::ClassPtr scheduling_class = cluster.Class(class_name);
    if (!cluster.Outcome()) return cluster.Outcome().error();
    if (const rules::Objection objection = groups::ClassObjection(class_name, scheduling_class)) {
      changes.annotations = {{api::kAwaitedClassAnnotation, class_name}};
      admission.warnings.push_back("this pod will wait: " + objection->message);
    } else {
      changes.annotations = {{api::kAppliedClassAnnotation, class_name}};
      changes.class_specs = scheduling_class->pod_rules;
      if (facts && class_name == facts->group->spec.class_name) facts->scheduling_class = scheduling_class;
    }
  }
  if (facts) {
    facts->stored = true;  // the pod's rules do not wait for its ReplicaGroup
    const bool native = groups::Assess(*facts).quorum.native_anti_affinity.value_or(view_.Autoscaled());
    if (native) CatchUpWithScaling(review, *pod, *facts);
    rules::Group group = groups::Assess(*facts);
    group.quorum.native_anti_affinity = native;
    const rules::Member& member = *group.FindPod(pod->uid);
    const kube::LabelSelector members = view_.Profiles().SelectorsOf(facts->group->spec).at(0);
    rules::Separation separation = rules::Separate(*view_.Nodes(), group, member, view_.VolumesIn(pod->ns), members);
    changes.keep_apart_by = std::move(separation.keys);
    changes.rivals = std::move(separation.from);
    changes.most_together = separation.most_together;
    changes.may_share = separation.may_share;
  }
  auto patch = PodPatch(review.object, changes);
  if (!patch) return Admission::Refuse(400, patch.error().message);
  admission.json_patch = *std::move(patch);
  return admission;
}

}  // namespace ballast::extender
