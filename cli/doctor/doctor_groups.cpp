#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "cli/checks/findings.h"
#include "cli/checks/fleet.h"
#include "cli/checks/probe_access.h"
#include "cli/cluster/assume.h"
#include "cli/doctor/doctor_checks.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/workloads.h"

namespace ballast::cli {
namespace {

constexpr kube::Resource kPriorityClasses{"scheduling.k8s.io/v1", "priorityclasses", "PriorityClass"};
struct Priorities {
  std::string highest;  // of the classes that ordinary pods can preempt with
  std::int64_t value = 0;
  std::string for_members;
};

Priorities ReadPriorities(const ClusterView& cluster) {
  Priorities found;
  cluster.Visit({kPriorityClasses}, [&found](JsonView json) {
    const kube::Object object = kube::ParseObject(json);
    const bool ours = object.labels.Get("app.kubernetes.io/name") == "ballast";
    if (ours && object.name.ends_with("-member")) found.for_members = object.name;
    if (object.name.starts_with("system-") || (ours && object.name.ends_with("-system"))) return;
    if (json["preemptionPolicy"].Text() == "Never" || json["value"].Int() <= found.value) return;
    found.highest = object.name;
    found.value = json["value"].Int().value();
  });
  return found;
}

std::optional<Finding> Exposure(const rules::Group& group, const Priorities& priorities) {
  std::vector<std::string> exposed;
  for (const rules::Member& member : group.members) {
    if (member.votes && member.pod && !member.pod->deleting && member.pod->priority < priorities.value)
      exposed.push_back(member.pod->name);
  }
  if (exposed.empty()) return std::nullopt;
  // Only other members have the chart's own class, so that is advice and no threat.
  const bool harmless = !priorities.highest.empty() && priorities.highest == priorities.for_members;
  return Finding{.level = harmless ? Level::kInfo : Level::kWarning,
                 .reason = "ExposedToPreemption",
                 .subject = group.Key(),
                 .message = fmt::format(
                     "the default scheduler does not ask Ballast before it preempts these for {}: {}",
                     priorities.highest.empty() ? "any ordinary pod" : "a pod of PriorityClass " + priorities.highest,
                     JoinSome(exposed)),
                 .fix = fmt::format(
                     "give the members a priority of at least {}{}", priorities.value,
                     priorities.for_members.empty() ? "" : "; the chart's class for them is " + priorities.for_members),
                 .group = group.Key()};
}

void FindUngrouped(const ClusterView& cluster, const std::string& ns, Findings& findings) {
  for (const kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(ns)) {
    if (api::ClassNamedBy(set->annotations).empty() && api::ClassNamedBy(set->pod_annotations).empty()) continue;
    if (set->deleting || groups::IsIgnored(*set) || HasGroup(cluster, *set)) continue;
    findings.push_back({Level::kProblem, std::string(Name(rules::Reason::kGroupMissing)), set->Key(),
                        "this StatefulSet names a class, but has no ReplicaGroup",
                        fmt::format("check that the extender runs, and that the namespace has the label {}=true",
                                    api::kEnabledLabel)});
  }
}

}  // namespace

void ExamineGroups(const ClusterView& cluster, const std::string& ns, Findings& findings) {
  auto fleet = ExamineFleet(cluster, ns);
  if (!fleet) throw std::runtime_error(fleet.error().message);
  if (const Problem lack = cluster.Lacks(kube::kReplicaGroups)) throw std::runtime_error(*lack);
  FindUngrouped(cluster, ns, findings);
  const Priorities priorities = cluster.Groups(ns).empty() ? Priorities() : ReadPriorities(cluster);
  std::ranges::move(FindSlips(cluster, ns), std::back_inserter(findings));
  if (!fleet->unread_volumes.empty()) {
    findings.push_back(
        {Level::kInfo, "NotChecked", "members' volumes", "some may be full: " + JoinSome(fleet->unread_volumes)});
  }
  // The workloads that Ballast has nothing to do with are left to `audit`.
  std::map<std::string, bool> sound;
  for (const GroupView& view : fleet->survey.groups) {
    if (!view.assumed || view.control_plane) sound[view.group.Key()] = true;
    if (auto exposure = view.assumed ? std::nullopt : Exposure(view.group, priorities))
      fleet->findings.push_back(*std::move(exposure));
    if (!view.assumed) OfferAccess(cluster, view, fleet->findings);
  }
  for (Finding& finding : fleet->findings) {
    const auto group = sound.find(finding.group);
    if (group == sound.end()) continue;
    group->second = false;
    findings.push_back(std::move(finding));
  }
  const auto count = std::ranges::count_if(sound, [](const auto& group) { return group.second; });
  findings.push_back({count > 0 && count == std::ssize(sound) ? Level::kOk : Level::kInfo, "GroupsExamined", "groups",
                      fmt::format("{} of {} have no finding", count, sound.size())});
}

}  // namespace ballast::cli
