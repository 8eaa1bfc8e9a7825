#include "cli/cluster/cluster_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "cli/cluster/details.h"
#include "common/api/application_profile.h"
#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/groups/reader.h"
#include "common/rules/quorum/disruption.h"

namespace ballast::cli {
namespace {

void Require(const Status& status) {
  if (!status) throw std::runtime_error(status.error().message);
}

constexpr std::size_t kMostOneByOne = 3;

// A tenant may lack the right to read these.
bool Dispensable(const kube::Resource& kind) {
  return kind == kube::kNamespaces || kind == kube::kValidatingWebhooks || kind == api::kCozystackClasses ||
         kind == api::kApplicationProfiles;
}

// The API server checks rights first, so it also forbids a kind that it does not have. Anyone may ask what it has.
bool IsUnserved(const kube::Client& api, const kube::Resource& kind, const Error& error) {
  if (kind.BuiltIn() || !(error.NotFound() || error.Forbidden())) return false;
  if (error.NotFound()) return true;
  const auto served = api.Send({.target = "/apis/" + std::string(kind.api_version)});
  return served ? served->find(fmt::format("\"{}\"", kind.plural)) == std::string::npos : served.error().NotFound();
}

bool WorthAskingByName(const profiles::Registry& registry, const kube::Resource& kind) {
  return kind == kube::kNamespaces || kind == kube::kSchedulingClasses || kind == api::kCozystackClasses ||
         registry.ProfileOf(kind) != nullptr;
}

// The extender stores a member's move within seconds.
Problem Outrun(const profiles::Facts& facts) {
  const api::QuorumStatus& status = facts.group->status;
  for (const api::MemberStatus& told : status.members) {
    const auto pod = std::ranges::find(facts.pods, told.name, &kube::Pod::name);
    if (pod != facts.pods.end() && (*pod)->ready && ((*pod)->node != told.node || (*pod)->uid != told.uid) &&
        (*pod)->ready_since > status.observed_at && facts.now - (*pod)->ready_since > 2min && !told.uid.empty())
      return fmt::format("the extender has not seen that {} started at {}", told.name, FormatTime((*pod)->ready_since));
  }
  return std::nullopt;
}

GroupView AssessFacts(const ClusterView& cluster, profiles::Facts facts) {
  GroupView view{std::move(facts)};
  if (view.facts.stored && profiles::AsksMembers(view.facts) && view.facts.group->status.observed_generation > 0) {
    view.stale = cluster.ExtenderSilence();
    if (!view.stale) view.stale = Outrun(view.facts);
  }
  view.group = !view.stale                          ? groups::AssessStored(view.facts)
               : profiles::NeedsAnswers(view.facts) ? groups::AssessUnasked(view.facts)
                                                    : groups::Assess(view.facts);
  return view;
}

}  // namespace

bool Reported(const api::ReplicaGroup& group) { return group.status.observed_generation >= group.generation; }

Finding StaleAnswers(const GroupView& view) {
  return {.level = Level::kWarning,
          .reason = "StaleAnswers",
          .subject = view.group.Key(),
          .message = fmt::format("the answers are stale, since {}. So {} is judged by its pods' readiness alone",
                                 *view.stale, view.group.name),
          .fix = "check that the extender runs: kubectl ballast doctor",
          .group = view.group.Key()};
}

ClusterView::ClusterView(kube::Client api, const profiles::Registry& registry, std::string own_ns, Progress& progress)
    : Snapshot(registry),
      api_(std::move(api)),
      own_ns_(std::move(own_ns)),
      progress_(&progress),
      read_(registry, WallNow()) {}

ClusterView::ClusterView(SavedCluster dump) : Snapshot(dump.objects.Profiles()), read_(std::move(dump.objects)) {
  for (const kube::Resource& kind : SurveyedKinds(Profiles())) {
    if (!dump.kinds.contains(kind)) reads_[kind].lacking = fmt::format("the dump holds no {}", kind.kind);
  }
}

void ClusterView::Visit(const kube::Scope& scope, const std::function<void(JsonView)>& visit) const {
  Require(Api().List(scope, [&](JsonView json) {
    progress_->Count(scope.resource.plural);
    visit(json);
  }));
}

Result<groups::Objects> ClusterView::Read(const kube::Resource& kind, const std::string& ns) const {
  groups::Objects objects;
  const auto listed =
      Api().List({.resource = kind, .ns = ns, .metadata_only = kind == kube::kNamespaces}, [&](JsonView json) {
        progress_->Count(kind.plural);
        if (kube::ObjectPtr object = ParseInDetail(kind, json, Profiles())) objects.push_back(std::move(object));
      });
  // Without its CRD a kind has no objects, which is how the agent and the guard run alone.
  if (!listed && !IsUnserved(Api(), kind, listed.error())) return listed.error();
  return objects;
}

void ClusterView::Keep(const kube::Resource& kind, const std::string& ns, const Result<groups::Objects>& listed,
                       bool dispensable) const {
  Reads& reads = reads_[kind];
  if (!listed && listed.error().Forbidden() && dispensable) {
    reads.lacking = listed.error().message;
    return;
  }
  Require(listed);
  reads.namespaces.insert(ClusterScoped(kind) ? "" : ns);
  for (const kube::ObjectPtr& object : *listed) read_.Add(kind, object);
}

void ClusterView::Load(const kube::Resource& kind, const std::string& ns) const {
  const Reads& reads = reads_[kind];
  if (!api_ || reads.Covers(ns) || reads.lacking) return;
  const std::string scope = reads.namespaces.size() < kMostOneByOne ? ns : "";
  Keep(kind, scope, Read(kind, scope), Dispensable(kind));
}

std::vector<Result<groups::Objects>> ClusterView::ReadAll(const std::vector<kube::Resource>& kinds,
                                                          const std::string& ns) const {
  std::vector<Result<groups::Objects>> lists(api_ ? kinds.size() : 0, Error());
  InParallel(lists.size(), kinds.size(),
             [&](std::size_t i) { lists[i] = Read(kinds[i], ClusterScoped(kinds[i]) ? "" : ns); });
  return lists;
}

void ClusterView::Prefetch(const std::vector<kube::Resource>& kinds, const std::string& ns) const {
  const std::vector<Result<groups::Objects>> lists = ReadAll(kinds, ns);
  // What has failed is tried again, and reported, only if it turns out to be needed.
  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (lists[i]) Keep(kinds[i], ns, lists[i], false);
  }
}

void ClusterView::ReadWhatIsAllowed(const std::vector<kube::Resource>& kinds, const std::string& ns) const {
  const std::vector<Result<groups::Objects>> lists = ReadAll(kinds, ns);
  for (std::size_t i = 0; i < lists.size(); ++i) Keep(kinds[i], ns, lists[i], true);
}

groups::Objects ClusterView::List(const kube::Resource& kind, const std::string& ns) const {
  Load(kind, ns);
  return read_.List(kind, ns);
}

kube::ObjectPtr ClusterView::Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const {
  if (name.empty()) return nullptr;
  Reads& reads = reads_[kind];
  if (!api_ || reads.Covers(ns) || reads.keys.contains(kube::Key(ns, name))) return read_.Get(kind, ns, name);
  if (!WorthAskingByName(Profiles(), kind) || reads.keys.size() >= kMostOneByOne) {
    Load(kind, ns);
    return read_.Get(kind, ns, name);
  }
  const auto found = groups::Fetch(Api(), Profiles(), {kind, ns, name});
  const bool excused = !found && found.error().Forbidden() &&
                       (Dispensable(kind) || reads.lacking || IsUnserved(Api(), kind, found.error()));
  if (!excused) Require(found);
  reads.keys.insert(kube::Key(ns, name));
  if (found && !found->empty()) read_.Add(kind, found->front());
  return read_.Get(kind, ns, name);
}

std::vector<api::GroupPtr> ClusterView::GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const {
  Load(kube::kReplicaGroups, ns);
  return read_.GroupsSelecting(ns, pod_labels);
}

groups::Selected ClusterView::SelectedBy(const api::ReplicaGroup& group) const {
  Load(kube::kPods, group.ns);
  Load(kube::kStatefulSets, group.ns);
  return read_.SelectedBy(group);
}

std::vector<kube::PodPtr> ClusterView::PodsNamingAClass(const groups::Workload& workload) const {
  Load(kube::kPods, workload.Object().ns);
  return read_.PodsNamingAClass(workload);
}

std::vector<kube::PodPtr> ClusterView::PodsMatching(const std::string& ns, const kube::LabelSelector& selector) const {
  Load(kube::kPods, ns);
  return read_.PodsMatching(ns, {selector});
}

Status ClusterView::CheckNamespace(const std::string& ns) const {
  if (ns.empty()) return {};
  if (!api_) {
    if (Get(kube::kNamespaces, "", ns) || !List(kube::kPods, ns).empty()) return {};
    return Error{"the dump has no namespace " + ns};
  }
  const auto found = Api().Get({kube::kNamespaces, "", ns});
  if (found || found.error().Forbidden()) return {};
  return found.error().NotFound() ? Error{"there is no namespace " + ns} : found.error();
}

rules::Coverage ClusterView::CoverageOf(const std::string& ns) const {
  const kube::ObjectPtr object = Get(kube::kNamespaces, "", ns);
  const auto configurations = All<groups::EvictionHooks>("");
  if (!object || Lacks(kube::kValidatingWebhooks)) return rules::Coverage();
  return groups::CoverageOf(configurations, object->labels);
}

const Problem& ClusterView::ExtenderSilence() const {
  if (extender_silence_) return *extender_silence_;
  Problem silence = "the extender is not installed, or has never run";
  const auto note = [&](JsonView lease) {
    const WallTime renewed = ParseTime(lease["spec"]["renewTime"].Text()).value_or(WallTime());
    // One that is handed back is taken up within seconds. Otherwise allow for clocks that differ.
    if (WallNow() - renewed < (lease["spec"]["holderIdentity"].Text().empty() ? 6s : 30s)) silence.reset();
    if (silence) silence = "the extender has not run since " + FormatTime(renewed);
  };
  if (!api_ || !Api().List({kube::kLeases, own_ns_, "", "metadata.name=ballast-extender"}, note)) silence.reset();
  return extender_silence_.emplace(std::move(silence));
}

bool ClusterView::RunsClusterAutoscaler() const {
  const auto is_one = [](const kube::ObjectPtr& pod) {
    return pod->name.find("cluster-autoscaler") != std::string::npos;
  };
  if (std::ranges::any_of(read_.List(kube::kPods, ""), is_one)) return true;
  if (!api_ || reads_[kube::kPods].Covers("kube-system")) return false;
  const auto pods = Read(kube::kPods, "kube-system");
  return pods && std::ranges::any_of(*pods, is_one);
}

GroupView Assess(const ClusterView& cluster, const api::GroupPtr& group) {
  return AssessFacts(cluster, groups::FactsOf(cluster, group));
}

std::vector<GroupView> AssessGroups(const ClusterView& cluster, const std::string& ns,
                                    const std::vector<std::string>& names) {
  std::vector<GroupView> views;
  for (const api::GroupPtr& group : cluster.Groups(ns)) {
    if (names.empty() || std::ranges::count(names, group->name) > 0) views.push_back(Assess(cluster, group));
  }
  return views;
}

std::vector<GroupView> GroupsOf(const ClusterView& cluster, const kube::PodPtr& pod) {
  std::vector<GroupView> views;
  for (profiles::Facts& facts : groups::GroupsOf(cluster, pod)) {
    if (GroupView view = AssessFacts(cluster, std::move(facts)); view.group.FindPod(pod->uid) != nullptr)
      views.push_back(std::move(view));
  }
  return views;
}

}  // namespace ballast::cli
