#include "extender/admission/pod.h"

#include "common/api/names.h"
#include "common/base/log.h"
#include "common/groups/assess.h"
#include "common/groups/live.h"

namespace ballast::extender {
namespace {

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

Admission PodAdmitter::Admit(const Review& review) const {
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

Result<std::optional<groups::Facts>> PodAdmitter::FindGroup(const kube::PodPtr& pod) const {
  for (const std::string& key : view_.GroupsSelecting(pod->ns, pod->labels)) {
    if (const api::GroupPtr group = view_.Cached().groups.Get(key)) {
      groups::Facts facts = view_.FactsOf(group);
      view_.Include(pod, facts);
      return facts;
    }
  }
  return workloads_.Expected(pod);
}

Result<Admission> PodAdmitter::Change(const Review& review, const kube::PodPtr& pod) const {
  auto found = FindGroup(pod);
  if (!found) return found.error();
  std::optional<groups::Facts>& facts = *found;
  if (facts && groups::Assess(*facts).FindPod(pod->uid) == nullptr) facts.reset();
  std::string class_name(api::ClassNamedBy(pod->annotations));
  if (class_name.empty() && facts) class_name = facts->group->spec.class_name;
  if (class_name.empty() && !facts) return Admission();

  Admission admission;
  PodChanges changes{
      .siblings = facts ? profiles::SelectorsOf(facts->group->spec).at(0) : CozystackApplication(pod->labels),
      .scheduler_name = scheduler_name_};
  if (!class_name.empty()) {
    Result<api::ClassPtr> scheduling_class = view_.Class(class_name);
    if (!*scheduling_class) scheduling_class = groups::ReadClass(api_.Until(review.deadline), class_name);
    if (!scheduling_class) return scheduling_class.error();
    if (const rules::Objection objection = groups::ClassObjection(class_name, *scheduling_class)) {
      changes.annotations = {{api::kAwaitedClassAnnotation, class_name}};
      admission.warnings.push_back("this pod will wait: " + objection->message);
    } else {
      changes.annotations = {{api::kAppliedClassAnnotation, class_name}};
      changes.class_specs = (*scheduling_class)->pod_rules;
      if (facts && !facts->scheduling_class && class_name == facts->group->spec.class_name)
        facts->scheduling_class = *scheduling_class;
    }
  }
  if (facts) {
    const rules::Group group = groups::Assess(*facts);
    const bool wanted = group.quorum.native_anti_affinity == true && !group.quorum.OnlyWarns() && !group.unusable;
    if (wanted && group.DomainCap() == 1 && group.FindPod(pod->uid)->TakesSeat())
      changes.keep_apart_by = group.quorum.TopologyKeys();
  }
  auto patch = PodPatch(review.object, changes);
  if (!patch) return Admission::Refuse(400, patch.error().message);
  admission.json_patch = *std::move(patch);
  return admission;
}

}  // namespace ballast::extender
