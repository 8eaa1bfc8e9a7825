#include "cli/explain/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/checks/drain_limits.h"
#include "cli/checks/explain_primary.h"
#include "cli/checks/findings.h"
#include "cli/checks/full_volumes.h"
#include "cli/cluster/installation.h"
#include "cli/drain_check/drain.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/gate/exemptions.h"
#include "common/gate/judge.h"
#include "common/rules/operations/stage.h"
#include "common/rules/quorum/placement/keep_apart.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::cli {
namespace {

using rules::Reason;

// The cap in Kubernetes' own terms. Autoscalers simulate the scheduler without extenders, so only this makes them add
// a node. While a domain is missing, minDomains turns maxSkew into a cap for each of the others.
std::string NativeConstraint(const ClusterView& cluster, const GroupView& view, const std::string& key) {
  const auto selectors = cluster.Profiles().SelectorsOf(view.facts.group->spec);
  if (selectors.empty()) return "";
  const std::string selector = kube::LabelSelectorJson(selectors.front());
  std::string quoted_key;
  AppendQuoted(quoted_key, key);
  const int cap = view.group.DomainCap();
  if (cap == 1) {
    return fmt::format(R"({{"affinity":{{"podAntiAffinity":{{"requiredDuringSchedulingIgnoredDuringExecution":)"
                       R"([{{"topologyKey":{},"labelSelector":{}}}]}}}}}})",
                       quoted_key, selector);
  }
  return fmt::format(R"({{"topologySpreadConstraints":[{{"topologyKey":{},"maxSkew":{},"minDomains":{},)"
                     R"("whenUnsatisfiable":"DoNotSchedule","labelSelector":{}}}]}})",
                     quoted_key, cap, (view.group.PlannedVoters() + cap - 1) / cap, selector);
}

void SuggestFix(const ClusterView& cluster, const GroupView& view, const rules::Placement& placement,
                rules::Placement::Obstacle obstacle, Finding& finding) {
  if (obstacle.reason == Reason::kTopologyLabelMissing) {
    finding.fix =
        fmt::format("label those nodes with {}, or take it out of quorum.topologyKeys", placement.KeyOf(obstacle));
  } else if (obstacle.reason == Reason::kSiblingInFlight) {
    finding.fix = "wait a moment for the other member to be placed";
  } else if (obstacle.reason == Reason::kDomainFull) {
    const std::string& key = placement.KeyOf(obstacle);
    finding.pod_spec = NativeConstraint(cluster, view, key);
    finding.fix = fmt::format(
        "add or free a node with another {}. An autoscaler cannot see Ballast's rule, so it adds none until the pod "
        "states it too: {}add this to the pods' spec, then delete the waiting pod",
        key, view.group.DomainCap() == 1 ? "set quorum.nativeAntiAffinity: true on the class, or " : "");
  }
}

std::optional<rules::Repulsion> Repelled(const ClusterView& cluster, const GroupView& view,
                                         const rules::Member& member) {
  const auto selectors = cluster.Profiles().SelectorsOf(view.facts.group->spec);
  if (selectors.empty()) return std::nullopt;
  rules::ApartTerms terms;
  cluster.Visit({kube::kPods, view.group.ns, selectors.front().ToString()},
                [&](JsonView pod) { terms[pod["metadata"]["name"].String()] = rules::ParseApartTerms(pod); });
  return rules::FindRepulsion(*cluster.Nodes(), view.group, member, cluster.VolumesIn(view.group.ns), terms);
}

void ExplainWaiting(const ClusterView& cluster, const GroupView& view, const rules::Member& member, bool scheduler_runs,
                    Findings& findings) {
  const std::string subject = member.pod->Key();
  const rules::Placement placement(*cluster.Nodes(), view.group, member, cluster.VolumesIn(view.group.ns));
  std::map<rules::Placement::Obstacle, std::vector<std::string>> refused;
  std::vector<std::string> open;
  std::vector<std::string> closed;
  for (const rules::NodeId id : ReachableNodes(cluster, view.group, member)) {
    const kube::Node& node = cluster.Nodes()->At(id);
    const auto obstacle = placement.Check(id);
    (obstacle ? refused[*obstacle] : TakesPods(node) ? open : closed).push_back(node.name);
  }
  const bool blocked = open.empty() && !view.group.quorum.OnlyWarns();
  for (const auto& [obstacle, nodes] : refused) {
    Finding finding{blocked ? Level::kProblem : Level::kInfo, std::string(Name(obstacle.reason)), subject,
                    fmt::format("{} {} [{}]", nodes.size(), placement.Explain(obstacle).message, JoinSome(nodes))};
    if (blocked) SuggestFix(cluster, view, placement, obstacle, finding);
    findings.push_back(std::move(finding));
  }
  const auto suits_pod = [&](const std::string& name) {
    return !member.pod->node_rules || member.pod->node_rules->required.Matches(name, cluster.Node(name)->labels);
  };
  const auto suits_template = [&](const std::string& name) {
    return member.stateful_set && member.stateful_set->node_rules.required.Matches(name, cluster.Node(name)->labels);
  };
  // A pod keeps the node rules that it was made with.
  if (std::ranges::none_of(open, suits_pod) && std::ranges::any_of(open, suits_template)) {
    findings.push_back(
        {Level::kProblem, "OutdatedNodeRules", subject,
         "it has the node selector or affinity of an earlier class or pod template, which none of its nodes meets",
         fmt::format("delete the waiting pod, so that it is made anew: kubectl delete pod -n {} {}", view.group.ns,
                     member.pod->name)});
  } else if (const auto repulsion = open.empty() ? std::nullopt : Repelled(cluster, view, member)) {
    findings.push_back({Level::kProblem, "AntiAffinity", subject, repulsion->cause, repulsion->way_out});
  } else if (!open.empty()) {
    findings.push_back({Level::kInfo, "NodesAllowed", subject, "Ballast allows it on " + JoinSome(open),
                        scheduler_runs
                            ? "see what the scheduler holds against those nodes, such as resources, taints or affinity"
                            : ""});
  } else if (!closed.empty()) {
    const auto root = rules::FindRootCause(*cluster.Nodes(), view.group, member, cluster.VolumesIn(view.group.ns));
    findings.push_back({Level::kProblem, "NodesUnavailable", subject,
                        "the nodes where Ballast allows it are cordoned or not Ready: " + JoinSome(closed),
                        root ? root->remedy : "uncordon or repair one of them"});
  }
}

// Nothing for someone who may not look at Ballast's pods.
std::optional<Finding> OwnSchedulerDown(const ClusterView& cluster) try {
  return SchedulerDown(OwnPods(cluster, cluster.OwnNamespace(), "extender"));
} catch (const std::runtime_error&) {
  return std::nullopt;
}

// A problem if the scheduler itself is at fault.
Finding SchedulersWord(const ClusterView& cluster, JsonView json, const kube::Pod& pod) {
  if (pod.annotations.Has(api::kAppliedClassAnnotation) && pod.scheduler_name != "default-scheduler") {
    if (auto down = OwnSchedulerDown(cluster)) return *std::move(down);
  }
  const JsonView condition = json["status"]["conditions"].Find("type", "PodScheduled");
  if (condition) {
    // That is its word for an extender that does not answer.
    return {condition["reason"].Text() == "SchedulerError" ? Level::kProblem : Level::kWarning, "Unscheduled",
            pod.Key(), fmt::format("{} says: {}", pod.scheduler_name.View(), condition["message"].Text())};
  }
  return {Level::kProblem, "NoScheduler", pod.Key(),
          fmt::format("its scheduler {} has not looked at it", pod.scheduler_name.View()),
          "check that this scheduler runs: kubectl ballast doctor"};
}

Finding Groupless(const kube::Pod& pod) {
  std::string_view class_name = pod.annotations.Get(api::kAppliedClassAnnotation);
  if (class_name.empty()) class_name = pod.annotations.Get(api::kAwaitedClassAnnotation);
  if (class_name.empty()) class_name = api::ClassNamedBy(pod.annotations);
  if (class_name.empty()) {
    return {
        Level::kInfo, "NoGroup", pod.Key(), "it belongs to no ReplicaGroup, so Ballast leaves it alone",
        fmt::format("to protect it, annotate its StatefulSet or its operator's object with {}=CLASS", api::kClassKey)};
  }
  return {Level::kProblem, std::string(Name(Reason::kGroupMissing)), pod.Key(),
          fmt::format("it names SchedulingClass {}, but no ReplicaGroup selects it", class_name),
          "Ballast makes groups for StatefulSets and known operators only; for anything else, write a ReplicaGroup"};
}

Finding Eviction(const kube::Pod& pod, const std::optional<EvictionRow>& row) {
  if (!row || row->message.empty()) return {Level::kOk, "MayGo", pod.Key(), "it may be evicted now"};
  return {row->verdict == EvictionRow::Verdict::kAllowed ? Level::kInfo : Level::kWarning, row->reason, pod.Key(),
          row->message};
}

// Nothing while the group can spare it.
std::optional<Finding> Deletion(const ClusterView& cluster, const std::vector<GroupView>& views, const kube::Pod& pod) {
  std::vector<rules::Group> groups(views.size());
  std::ranges::transform(views, groups.begin(), &GroupView::group);
  const gate::Verdict verdict =
      gate::Judge({gate::Disruption::Kind::kDelete, {{pod.ns, pod.name, pod.uid}}, true}, groups, {}, cluster.Now());
  if (verdict.refusals.empty() || gate::IsBeingTakenDown(cluster, pod)) return std::nullopt;
  const gate::GroupRefusal* standing = verdict.Standing();
  const rules::WebhookCoverage coverage = cluster.CoverageOf(pod.ns).deletes;
  if (standing != nullptr &&
      (coverage == rules::WebhookCoverage::kAsked || coverage == rules::WebhookCoverage::kUnknown))
    return Finding{Level::kWarning, "DeleteRefused", pod.Key(),
                   "a delete, as by a rollout, is refused now: " + standing->refusal.message};
  return Finding{Level::kInfo, "DeleteUnsafe", pod.Key(),
                 "a delete, as by a rollout, would go ahead now, although the group cannot spare it",
                 fmt::format("the group's condition {} says why", rules::kDeletesCondition)};
}

// Why a repair or a rollout has not happened. That depends on timers and other groups, so the words are the extender's.
Findings AwaitedOperations(const GroupView& view) {
  Findings findings;
  for (const std::string_view type : {rules::kMembersPlacedCondition, rules::kRolledOutCondition}) {
    if (const api::Condition* told = view.facts.group->FindCondition(type); told != nullptr && told->status != true)
      findings.push_back({Level::kInfo, told->reason, view.group.Key(), told->message});
  }
  return findings;
}

}  // namespace

Result<Findings> ExplainPod(const ClusterView& cluster, const std::string& ns, const std::string& pod_name) {
  const auto json = cluster.Api().Get({kube::kPods, ns, pod_name});
  if (!json) return json.error().Within("namespace " + ns);
  const auto asked = std::make_shared<const kube::Pod>(cluster.Profiles().ParsePod(json->Root()));
  const kube::Pod& pod = *asked;
  const std::vector<GroupView> views = GroupsOf(cluster, asked);

  Findings findings;
  if (views.empty()) findings.push_back(Groupless(pod));
  if (const kube::StatefulSetPtr set =
          pod.owner_kind == kube::kStatefulSets.kind ? cluster.Set(ns, std::string(pod.owner_name.View())) : nullptr)
    std::ranges::move(SlipsOf(cluster, set), std::back_inserter(findings));
  const bool scheduler_runs =
      !pod.AwaitsNode() || findings.emplace_back(SchedulersWord(cluster, json->Root(), pod)).level != Level::kProblem;
  const MemberVolumes volumes(cluster, views);
  for (const GroupView& view : views) {
    const rules::Member& member = *view.group.FindPod(pod.uid);
    const char* role = member.votes ? "a voter" : "a member without a vote";
    findings.push_back({member.Healthy() ? Level::kOk : Level::kWarning, "Member", pod.Key(),
                        fmt::format("it is {} of group {}{}, and {}", member.primary ? "the primary" : role,
                                    view.group.name, pod.node.empty() ? "" : " on node " + pod.node, member.State())});
    for (const rules::Member& each : view.group.members)
      std::ranges::move(volumes.Of(view.group, each), std::back_inserter(findings));
    if (auto stranded = Stranded(cluster, view, member)) {
      findings.push_back(*std::move(stranded));
    } else if (member.pod->AwaitsNode() && !view.group.unusable) {
      ExplainWaiting(cluster, view, member, scheduler_runs, findings);
    }
    if (auto primary = ExplainPrimary(view); primary && primary->level == Level::kOk) {
      findings.push_back(*std::move(primary));
    }
    if (!view.stale) {
      std::ranges::move(AwaitedOperations(view), std::back_inserter(findings));
      std::ranges::move(ExplainAnswers(view), std::back_inserter(findings));
    }
    std::ranges::move(GroupFindings(cluster, view), std::back_inserter(findings));
  }
  if (auto deletion = Deletion(cluster, views, pod)) findings.push_back(*std::move(deletion));
  if (!pod.node.empty()) findings.push_back(Eviction(pod, DrainSimulation(cluster).Evict(asked)));
  return findings;
}

Result<Findings> ExplainNode(const ClusterView& cluster, const std::string& ns, const std::string& node_name) {
  const auto id = cluster.Nodes()->Find(node_name);
  if (!id) return Error{"there is no node " + node_name};
  const kube::Node& node = cluster.Nodes()->At(*id);
  Findings findings{{TakesPods(node) ? Level::kOk : Level::kWarning, "Node", node_name,
                     !node.ready     ? "it is not Ready"
                     : node.draining ? "it is cordoned or being drained"
                                     : "it takes pods"}};
  DrainSimulation drain(cluster, {*id});
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    if (pod->node != node_name || !rules::DrainEvicts(*pod)) continue;
    if (const auto row = drain.Evict(pod)) findings.push_back(Eviction(*pod, row));
  }
  if (findings.size() == 1) findings.front().message += ", and no group or budget has a say in its drain";
  return findings;
}

}  // namespace ballast::cli
