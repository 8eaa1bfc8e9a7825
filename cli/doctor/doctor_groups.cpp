#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/findings.h"
#include "cli/checks/full_volumes.h"
#include "cli/checks/probe_access.h"
#include "cli/cluster/assume.h"
#include "cli/doctor/doctor_checks.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/groups/workloads.h"
#include "common/rules/quorum/override.h"

namespace ballast::cli {
namespace {

constexpr kube::Resource kPriorityClasses{"scheduling.k8s.io/v1", "priorityclasses", "PriorityClass"};
// A pod that has waited less may simply be new.
constexpr Duration kPatience = 1min;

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

void ExamineMembers(const ClusterView& cluster, const GroupView& view, const Priorities& priorities,
                    Findings& findings) {
  const rules::Group& group = view.group;
  std::vector<std::string> exposed;
  std::vector<std::string> overridden;
  for (const rules::Member& member : group.members) {
    if (auto stranded = WhyStuck(cluster, view, member)) {
      findings.push_back(*std::move(stranded));
    } else if (member.pod && member.pod->AwaitsNode() &&
               (member.pod->unschedulable || cluster.Now() - member.pod->created > kPatience)) {
      findings.push_back({Level::kProblem, "Stranded", member.pod->Key(),
                          fmt::format("it is waiting for {} to find it a node", member.pod->scheduler_name.View()),
                          fmt::format("kubectl ballast explain -n {} {}", group.ns, member.pod->name)});
    }
    if (!member.pod || member.pod->deleting) continue;
    const kube::Pod& pod = *member.pod;
    if (member.votes && pod.priority < priorities.value) exposed.push_back(pod.name);
    if (rules::ReadOverride(pod, member.node.get(), cluster.Now()).active) overridden.push_back(pod.name);
  }
  const auto warn = [&](const std::vector<std::string>& pods, const char* reason, const std::string& what,
                        std::string fix) {
    if (pods.empty()) return;
    findings.push_back(
        {Level::kWarning, reason, group.Key(), fmt::format("{}: {}", what, JoinSome(pods)), std::move(fix)});
  };
  warn(exposed, "ExposedToPreemption",
       fmt::format("the default scheduler does not ask Ballast before it preempts these for {}",
                   priorities.highest.empty() ? "any ordinary pod" : "a pod of PriorityClass " + priorities.highest),
       fmt::format("give the members a priority of at least {}{}", priorities.value,
                   priorities.for_members.empty() ? "" : "; the chart's class for them is " + priorities.for_members));
  // Only other members have the chart's own class, so that is advice and no threat.
  if (!exposed.empty() && !priorities.highest.empty() && priorities.highest == priorities.for_members)
    findings.back().level = Level::kInfo;
  warn(rules::MissedAdmission(group), "MissedWebhook",
       "these were created without Ballast's pod webhook, so their class did not place them",
       "nothing while the layout is sound; each is placed by its class when it is next created");
  warn(overridden, "OverrideInForce", "these may be evicted whatever that costs",
       fmt::format("remove the annotation {} from them or their nodes", api::kOverrideAnnotation));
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
  cluster.Prefetch({kube::kReplicaGroups, kube::kPods, kube::kStatefulSets, kube::kNodes}, ns);
  FindUngrouped(cluster, ns, findings);
  const Priorities priorities = cluster.Groups(ns).empty() ? Priorities() : ReadPriorities(cluster);
  std::ranges::move(FindSlips(cluster, ns), std::back_inserter(findings));
  const std::vector<GroupView> views = AssessGroups(cluster, ns);
  const MemberVolumes volumes(cluster, views);
  if (!volumes.Errors().empty()) {
    findings.push_back(
        {Level::kInfo, "NotChecked", "members' volumes", "some may be full: " + JoinSome(volumes.Errors())});
  }
  int sound = 0;
  for (const GroupView& view : views) {
    const std::size_t before = findings.size();
    std::ranges::move(GroupFindings(cluster, view), std::back_inserter(findings));
    OfferAccess(cluster, view, findings);
    ExamineMembers(cluster, view, priorities, findings);
    for (const rules::Member& member : view.group.members)
      std::ranges::move(volumes.Of(view.group, member), std::back_inserter(findings));
    if (findings.size() == before) ++sound;
  }
  findings.push_back({sound > 0 && sound == std::ssize(views) ? Level::kOk : Level::kInfo, "GroupsExamined", "groups",
                      fmt::format("{} of {} have no finding", sound, views.size())});
}

}  // namespace ballast::cli
