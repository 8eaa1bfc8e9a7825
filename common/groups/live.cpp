#include "common/groups/live.h"

#include <algorithm>

#include "common/profiles/profile.h"

namespace ballast::groups {
namespace {

Status ReadNodes(const kube::Client& api, Facts& facts) {
  facts.nodes.clear();
  for (const kube::PodPtr& pod : facts.pods) {
    if (pod->node.empty() || facts.nodes.contains(pod->node)) continue;
    const auto node = ReadObject(api, {kube::kNodes, "", pod->node}, kube::ParseNode);
    if (!node) return node.error();
    facts.nodes[pod->node] = *node;
  }
  return {};
}

Status ReadSets(const kube::Client& api, Facts& facts) {
  for (kube::StatefulSetPtr& set : facts.sets) {
    const auto live = ReadObject(api, {kube::kStatefulSets, set->ns, set->name}, kube::ParseStatefulSet);
    if (!live) return live.error();
    set = *live;
  }
  std::erase(facts.sets, nullptr);
  return {};
}

}  // namespace

Status ReadTarget(const kube::Client& api, Facts& facts) {
  facts.target = nullptr;
  const profiles::Profile* profile = profiles::Find(facts.group->spec.profile);
  if (profile == nullptr) return {};
  for (const profiles::TargetName& candidate : profile->TargetsOf(facts.group->spec)) {
    const auto json = api.Get({candidate.kind, facts.group->ns, candidate.name});
    if (json) facts.target = profile->ParseTarget(candidate.kind, json->Root());
    if (json || !json.error().NotFound()) return json;
  }
  return {};
}

Result<api::ClassPtr> ReadClass(const kube::Client& api, const std::string& name) {
  const auto ballast = ReadObject(api, {kube::kSchedulingClasses, "", name}, api::ParseSchedulingClass);
  if (!ballast) return ballast.error();
  const auto cozystack = ReadObject(api, {api::kCozystackClasses, "", name}, api::ParseSchedulingClass);
  // Where Cozystack is not installed, an account may well lack the right to ask.
  if (!cozystack && cozystack.error().http_status != 403) return cozystack.error();
  return api::Combine(cozystack ? *cozystack : nullptr, *ballast);
}

Status ReadPods(const kube::Client& api, Facts& facts) {
  std::map<std::string, kube::PodPtr> pods;
  for (const kube::LabelSelector& selector : profiles::SelectorsOf(facts.group->spec)) {
    const auto listed = api.List({kube::kPods, facts.group->ns, selector.ToString()}, [&](JsonView json) {
      auto pod = std::make_shared<const kube::Pod>(kube::ParsePod(json));
      pods[pod->name] = pod;
    });
    if (!listed) return listed.error();
  }
  facts.pods.clear();
  for (auto& [name, pod] : pods) facts.pods.push_back(std::move(pod));
  return {};
}

Status ReadMembers(const kube::Client& api, Facts& facts) {
  for (const auto read : {ReadSets, ReadTarget, ReadPods, ReadNodes}) {
    if (Status status = read(api, facts); !status) return status;
  }
  return {};
}

void Observe(const profiles::Members& members, Facts& facts) {
  const profiles::Profile* profile = profiles::Find(facts.group->spec.profile);
  facts.observation = profile != nullptr && profile->Observes() ? profile->Observe(facts, members) : nullptr;
}

}  // namespace ballast::groups
