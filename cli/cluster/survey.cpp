#include "cli/cluster/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/cluster/assume.h"
#include "common/api/application_profile.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/profiles/pod_sets/pod_set.h"

namespace ballast::cli {
namespace {

std::string HowToGet(const kube::Resource& kind) {
  return fmt::format("kubectl get {}{} -o json", QualifiedName(kind), ClusterScoped(kind) ? "" : " -A");
}

Status CheckEssentials(const ClusterView& cluster, const std::vector<kube::PodPtr>& pods) {
  const bool sets_matter =
      pods.empty() || std::ranges::count(pods, kube::kStatefulSets.kind,
                                         [](const kube::PodPtr& pod) { return pod->owner_kind.View(); }) > 0;
  std::vector<std::string> causes;
  std::vector<std::string> kinds;
  for (const kube::Resource& kind : {kube::kNodes, kube::kPods, kube::kStatefulSets}) {
    const Problem lack = cluster.Lacks(kind);
    if (!lack || (kind == kube::kStatefulSets && !sets_matter)) continue;
    causes.push_back(*lack);
    kinds.emplace_back(kind.plural);
  }
  if (kinds.empty()) return {};
  return Error{fmt::format("{}. Nothing can be judged without what this prints: kubectl get {} -A -o json",
                           Join(causes, "; "), Join(kinds, ","))};
}

std::string OwnerKey(const kube::Pod& pod) {
  return fmt::format("{}/{}/{}", pod.ns, pod.owner_kind.View(),
                     pod.owner_kind.View().empty() ? pod.name : pod.owner_name.View());
}

bool GoesByScale(const DetailedBudget& budget) {
  return budget.max_unavailable || (budget.min_available && budget.min_available->percent);
}

BudgetView ViewOf(const ClusterView& cluster, const Survey& survey, std::shared_ptr<const DetailedBudget> budget) {
  BudgetView view{std::move(budget)};
  if (view.budget->selector) view.pods = LivePods(cluster, view.budget->ns, *view.budget->selector);
  Headcount heads = CountHeads(cluster, survey, view.budget->selector.value_or(kube::LabelSelector()), view.pods);
  const int& counted_by = GoesByScale(*view.budget) ? heads.scale : heads.selected;
  // Kubernetes also knows of a Deployment's missing pods.
  const int missing = std::max(0, view.budget->expected_pods.value_or(0) - counted_by);
  heads.selected += missing;
  heads.scale += missing;
  const int expected = counted_by;
  // It expects none where no pod has an owner, and then allows nothing.
  const bool ownerless = GoesByScale(*view.budget) && view.budget->observed && view.budget->expected_pods == 0 &&
                         !view.budget->sync_failure && !heads.scalable;
  view.spare = ownerless ? 0 : SpareUnder(*view.budget, heads);
  if (view.budget->expected_pods) return view;
  // A dump that was tidied has no status, so work out what Kubernetes would have written.
  DetailedBudget counted = *view.budget;
  counted.observed = true;
  counted.desired_healthy = expected - counted.Spare(expected);
  counted.current_healthy = static_cast<int>(
      std::ranges::count_if(view.pods, [](const kube::PodPtr& pod) { return pod->ready && !pod->deleting; }));
  counted.disruptions_allowed = std::max(0, counted.current_healthy - counted.desired_healthy);
  view.budget = std::make_shared<const DetailedBudget>(std::move(counted));
  return view;
}

// Equal for StatefulSets such as etcd-a and etcd-b that run the same images, behind one Service or under one name.
std::optional<std::string> Likeness(const DetailedSet& set) {
  const std::size_t dash = set.name.rfind('-');
  if (dash == std::string::npos || set.annotations.Has(api::kGroupAnnotation)) return std::nullopt;
  std::string sign = set.service == set.name ? "" : set.service;
  // A chart's shards also share their labels, but each has members enough for a quorum of its own.
  if (sign.empty() && set.replicas > 2) return std::nullopt;
  for (const char* key : {"app", "app.kubernetes.io/name", "app.kubernetes.io/instance"}) {
    if (set.service.empty() || set.service == set.name) sign += set.pod_labels.Get(key);
  }
  if (sign.empty()) return std::nullopt;
  return fmt::format("{}/{}/{}/{}/{}", set.ns, set.name.substr(0, dash), sign,
                     set.pod_labels.Get("app.kubernetes.io/component"), Join(set.images));
}

std::vector<GroupView> FindLookalikes(const ClusterView& cluster, const std::vector<GroupView>& groups) {
  // A quorum is seldom larger.
  constexpr int kMostVoters = 9;
  std::map<std::string, std::vector<kube::StatefulSetPtr>> alike;
  for (const GroupView& view : groups) {
    if (view.facts.group->StatefulSets().size() != 1 || view.facts.sets.size() != 1 || view.group.actual_voters)
      continue;
    if (const auto likeness = Likeness(static_cast<const DetailedSet&>(*view.facts.sets.front())))
      alike[*likeness].push_back(view.facts.sets.front());
  }
  std::vector<GroupView> joined;
  for (const auto& [likeness, sets] : alike) {
    std::int64_t members = 0;
    for (const kube::StatefulSetPtr& set : sets) members += set->replicas;
    if (sets.size() < 2 || members < 3 || members > kMostVoters) continue;
    joined.push_back(AssumeJoined(cluster, sets, sets.front()->name.substr(0, sets.front()->name.rfind('-'))));
  }
  return joined;
}

std::vector<UnjudgedPod> FindUnjudged(const ClusterView& cluster, const std::vector<kube::PodPtr>& pods) {
  std::vector<UnjudgedPod> unjudged;
  for (const kube::PodPtr& pod : pods) {
    if (pod->deleting) continue;
    if (const std::string set(pod->owner_name.View());
        pod->owner_kind == kube::kStatefulSets.kind && !cluster.Set(pod->ns, set))
      unjudged.push_back({pod, fmt::format("its StatefulSet {} is missing", set)});
    for (const profiles::OperatorRef& owner : cluster.Profiles().OwnersOf(pod->labels)) {
      const bool controls =
          pod->owner_kind.View().starts_with(fmt::format("{}.{}/", owner.kind.kind, owner.kind.Group()));
      if (controls && cluster.Lacks(owner.kind))
        unjudged.push_back(
            {pod, fmt::format("it belongs to a {}, and {}", owner.kind.kind, *cluster.Lacks(owner.kind))});
    }
  }
  return unjudged;
}

Findings FindGaps(const ClusterView& cluster, const Survey& survey, const std::vector<kube::PodPtr>& pods) {
  Findings gaps;
  const auto note = [&](const kube::Resource& kind, std::string_view consequence) {
    const Problem lack = cluster.Lacks(kind);
    if (!lack || std::ranges::count(gaps, kind.kind, &Finding::subject) > 0) return;
    gaps.push_back({Level::kWarning, "KindMissing", std::string(kind.kind),
                    fmt::format("{}, so {}", *lack, consequence),
                    "unless the cluster has none, supply what this prints: " + HowToGet(kind)});
  };
  note(kube::kStatefulSets, "no application that runs in one was judged");
  note(kube::kBudgets, "budgets were not checked");
  if (std::ranges::any_of(pods, [](const kube::PodPtr& pod) { return !pod->claims.empty(); })) {
    for (const kube::Resource& kind : {kube::kClaims, kube::kVolumes})
      note(kind, "it is not known which members a volume ties to a node or zone");
    note(kube::kStorageClasses, "it is not known which claims can grow");
  }
  const auto placed_by_ballast = [](const kube::PodPtr& pod) {
    return pod->annotations.Has(api::kAppliedClassAnnotation);
  };
  if (survey.installed || std::ranges::any_of(pods, placed_by_ballast)) {
    note(kube::kReplicaGroups, "every group is a guess");
    note(kube::kSchedulingClasses, "the groups' settings are not known");
    for (const kube::Resource& kind : {kube::kNamespaces, kube::kValidatingWebhooks})
      note(kind, "it is not known whose drains Ballast checks");
  }
  if (std::ranges::any_of(survey.groups, [](const GroupView& view) { return view.facts.profile == nullptr; }))
    note(api::kApplicationProfiles, "the groups that use one were not judged");
  for (const kube::PodPtr& pod : pods) {
    // A chart may give its pods the labels that an operator would.
    if (pod->labels.Get("app.kubernetes.io/managed-by") == "Helm") continue;
    for (const profiles::OperatorRef& owner : cluster.Profiles().OwnersOf(pod->labels))
      note(owner.kind, "its operator's word on pods such as " + pod->Key() + " is not known");
    if (const auto set = profiles::PodSetOf(*pod))
      note(set->kind, "a member that has no pod goes unnoticed in groups such as that of " + pod->Key());
  }
  for (const GroupView& view : survey.groups) {
    if (view.stale) gaps.push_back(StaleAnswers(view));
  }
  if (survey.unjudged.empty()) return gaps;
  std::vector<std::string> names;
  names.reserve(survey.unjudged.size());
  for (const UnjudgedPod& each : survey.unjudged) names.push_back(each.pod->Key());
  gaps.push_back({Level::kWarning, "OwnerMissing", names.front(),
                  fmt::format("{}, so these were not judged: {}", survey.unjudged.front().why, JoinSome(names)),
                  "supply their owners too"});
  return gaps;
}

}  // namespace

Headcount CountHeads(const ClusterView& cluster, const Survey& survey, const kube::LabelSelector& selector,
                     const std::vector<kube::PodPtr>& pods) {
  std::map<std::string, std::pair<const kube::Pod*, int>> owners;  // one of its pods, and how many are selected
  for (const kube::PodPtr& pod : pods)
    owners.try_emplace(OwnerKey(*pod), pod.get(), 0).first->second.second += pod->deleting ? 0 : 1;
  Headcount heads;
  for (const auto& [key, owned] : owners) {
    const auto& [pod, selected] = owned;
    const bool of_set = pod->owner_kind == kube::kStatefulSets.kind;
    const kube::StatefulSetPtr set = of_set ? cluster.Set(pod->ns, std::string(pod->owner_name.View())) : nullptr;
    const int scale = std::max(survey.pods_of_owner.at(key), set ? std::min(set->replicas, 100'000) : 0);
    heads.scale += scale;
    heads.selected += set && selector.Matches(set->pod_labels) ? scale : selected;
    heads.scalable &= of_set || pod->owner_kind == kube::kReplicaSets.kind;
  }
  return heads;
}

int SpareUnder(const DetailedBudget& budget, const Headcount& heads) {
  if (!GoesByScale(budget)) return budget.Spare(heads.selected);
  return std::max(0, budget.Spare(heads.scale) - (heads.scale - heads.selected));
}

std::vector<kube::PodPtr> LivePods(const ClusterView& cluster, const std::string& ns,
                                   const kube::LabelSelector& selector) {
  std::vector<kube::PodPtr> pods = cluster.PodsMatching(ns, selector);
  std::erase_if(pods, [](const kube::PodPtr& pod) { return pod->phase == kube::Pod::Phase::kFinished; });
  return pods;
}

Result<Survey> SurveyCluster(const ClusterView& cluster, const std::string& ns) {
  cluster.ReadWhatIsAllowed(SurveyedKinds(cluster.Profiles()), ns);
  const std::vector<kube::PodPtr> pods = cluster.All<kube::Pod>(ns);
  for (const Status& status : {CheckEssentials(cluster, pods), cluster.CheckNamespace(ns)}) {
    if (!status) return status.error();
  }
  Survey survey{AssessGroups(cluster, ns)};
  survey.installed = !survey.groups.empty() || !cluster.List(kube::kSchedulingClasses, "").empty() ||
                     std::ranges::any_of(cluster.All<groups::EvictionHooks>(""),
                                         [](const auto& hooks) { return !hooks->evictions.empty(); });
  std::ranges::move(AssumeGroups(cluster, ns), std::back_inserter(survey.groups));
  survey.lookalikes = FindLookalikes(cluster, survey.groups);
  for (const kube::PodPtr& pod : pods)
    survey.pods_of_owner[OwnerKey(*pod)] += pod->deleting || pod->phase == kube::Pod::Phase::kFinished ? 0 : 1;
  for (auto& budget : cluster.All<DetailedBudget>(ns))
    survey.budgets.push_back(ViewOf(cluster, survey, std::move(budget)));
  survey.unjudged = FindUnjudged(cluster, pods);
  survey.gaps = FindGaps(cluster, survey, pods);
  return survey;
}

}  // namespace ballast::cli
