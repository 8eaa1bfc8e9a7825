#include "cli/checks/certainty.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/cluster/assume.h"

namespace ballast::cli {
namespace {

using profiles::Needs;

// A person who names a class on a workload, or writes its group, says that it has a quorum.
bool PersonChose(const GroupView& view) {
  const api::ClassPtr& scheduling_class = view.group.scheduling_class;
  return (!view.assumed && !view.group.found_by_namespace) || view.facts.group->spec.min_healthy ||
         (scheduling_class && scheduling_class->min_healthy);
}

bool UnaskedStandbys(const GroupView& view) {
  if (!view.assumed || PersonChose(view)) return false;
  return view.facts.group->spec.profile == "patroni" || (view.group.assumed && view.facts.needs == Needs::kStandbys);
}

bool IsStandby(const kube::Labels& labels) {
  constexpr std::array kRoles{"secondary", "replica", "read", "slave"};
  return std::ranges::count(kRoles, labels.Get("app.kubernetes.io/component")) > 0;
}

std::string GuessAbout(const GroupView& view) {
  const std::string application = NotesOf(view).application;
  if (view.control_plane) return view.group.members.front().pod ? "" : "etcd is taken to run on these nodes";
  if (UnaskedStandbys(view))
    return fmt::format("it looks like {}, and its commits are taken to wait for no standby", application);
  if (MajorityIsAHunch(view) && view.facts.needs == Needs::kShards)
    return fmt::format("it looks like {}, and what that survives depends on how many copies it keeps", application);
  if (MajorityIsAHunch(view)) {
    return fmt::format("Ballast does not know what {} needs. This holds if its pods vote by majority",
                       application.empty() ? "it" : application);
  }
  if (application.empty() || GuessBehind(view).empty()) return GuessBehind(view);
  return fmt::format("it looks like {}, and a Ready pod is taken to be healthy", application);
}

}  // namespace

profiles::CatalogueNotes NotesOf(const GroupView& view) {
  profiles::CatalogueNotes all{.minor = !view.facts.sets.empty(), .no_vote = !view.facts.sets.empty()};
  for (const kube::StatefulSetPtr& set : view.facts.sets) {
    const profiles::CatalogueNotes notes = profiles::NotesOn(*set);
    if (all.application.empty()) all.application = notes.application;
    all.minor &= notes.minor;
    all.no_vote &= notes.no_vote;
  }
  // A sidecar or a profile may show that there is more to it.
  all.minor =
      view.group.assumed && (view.facts.needs == Needs::kNone || (all.minor && view.facts.needs == Needs::kCopies));
  all.minor |=
      view.facts.needs == Needs::kStandbys && view.facts.sets.size() == 1 && IsStandby(view.facts.sets[0]->pod_labels);
  const std::string& profile = view.facts.group->spec.profile;
  if (all.application.empty() && profile != "generic") all.application = profile;
  return all;
}

bool MajorityIsAHunch(const GroupView& view) {
  if (!view.group.assumed || PersonChose(view) || UnaskedStandbys(view)) return false;
  if (view.facts.needs == Needs::kShards) return NotesOf(view).no_vote;
  if (view.facts.needs == Needs::kStandbys) return view.group.PlannedVoters() > 2;
  if (view.facts.needs != Needs::kUnknown) return false;
  // These two vote where they store data. Of any other, not even that is known.
  const std::string& profile = view.facts.group->spec.profile;
  return (profile != "nats" && profile != "vault") ||
         std::ranges::all_of(view.group.members, [](const rules::Member& member) { return member.claims.empty(); });
}

std::vector<kube::PodPtr> StandbysBeside(const ClusterView& cluster, const GroupView& view) {
  if (view.facts.needs != Needs::kStandbys || view.facts.sets.size() != 1) return {};
  const kube::StatefulSet& set = *view.facts.sets.front();
  const std::string_view instance = set.pod_labels.Get("app.kubernetes.io/instance");
  if (instance.empty() || IsStandby(set.pod_labels)) return {};
  std::vector<kube::PodPtr> pods = cluster.PodsMatching(
      set.ns, kube::LabelSelector::Equals({{"app.kubernetes.io/instance", instance},
                                           {"app.kubernetes.io/name", set.pod_labels.Get("app.kubernetes.io/name")}}));
  std::erase_if(pods, [](const kube::PodPtr& pod) { return !IsStandby(pod->labels); });
  return pods;
}

bool ShardsWithoutVote(const GroupView& view) {
  return view.assumed && view.facts.needs == Needs::kShards && MajorityIsAHunch(view);
}

GroupView AsMostLikely(GroupView view) {
  if (UnaskedStandbys(view) || ShardsWithoutVote(view)) view.group.min_healthy = {1};
  return view;
}

Finding Qualified(const GroupView& view, Finding finding) {
  finding.guess = GuessAbout(view);
  finding.hunch = MajorityIsAHunch(view);
  if (finding.hunch || NotesOf(view).minor) finding.level = std::min(finding.level, Level::kWarning);
  return finding;
}

}  // namespace ballast::cli
