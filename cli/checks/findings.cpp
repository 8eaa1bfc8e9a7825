#include "cli/checks/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/checks/certainty.h"
#include "cli/checks/explain_primary.h"
#include "cli/output/shell.h"
#include "common/base/text.h"
#include "common/groups/slips.h"
#include "common/groups/workloads.h"
#include "common/rules/operations/stage.h"
#include "common/rules/quorum/root_cause.h"
#include "common/rules/quorum/wording.h"

namespace ballast::cli {
namespace {

// How much a condition of the group matters, if it is not as it should be.
Level Weigh(const api::Condition& condition, const rules::Group& group) {
  if (condition.type == rules::kQuorateCondition) {
    if (group.Voters() == 0) return Level::kOk;
    if (condition.status != true) return Level::kProblem;
    return rules::DescribeUnavailable(group).empty() ? Level::kOk : Level::kWarning;
  }
  if (condition.type == rules::kTolerantCondition) {
    return condition.status == false && group.Voters() > 0 ? Level::kWarning : Level::kOk;
  }
  if (condition.type == rules::kPlaceableCondition || condition.type == rules::kClaimsCondition)
    return condition.status == true ? Level::kOk : Level::kProblem;
  // Warn and Allow are a choice.
  if (condition.type == rules::kDeletesCondition)
    return condition.status == false && group.quorum.OnDelete() == api::Deletes::kRefuse ? Level::kProblem : Level::kOk;
  if (condition.type == rules::kExpectedCondition) return condition.status == true ? Level::kOk : Level::kWarning;
  if (condition.type != rules::kGuardedCondition || condition.status == true) return Level::kOk;
  return condition.status && !group.quorum.OnlyWarns() ? Level::kProblem : Level::kWarning;
}

// An override that was set in an emergency is easily forgotten, and the conditions go by it.
std::optional<Finding> WeakerThanClass(const GroupView& view) {
  if (!view.group.scheduling_class) return std::nullopt;
  const api::QuorumSettings& asked = view.group.scheduling_class->quorum;
  const api::QuorumSettings& own = view.group.quorum;
  std::vector<std::string> fields;
  const auto kept = [&](const std::string& key) { return std::ranges::count(own.TopologyKeys(), key) > 0; };
  if (!std::ranges::all_of(asked.TopologyKeys(), kept)) fields.emplace_back("topologyKeys");
  if (asked.max_per_domain && own.max_per_domain > asked.max_per_domain) fields.emplace_back("maxPerDomain");
  if (asked.max_unavailable && own.max_unavailable > asked.max_unavailable) fields.emplace_back("maxUnavailable");
  if (!asked.one_domain_at_a_time.value_or("").empty() && own.one_domain_at_a_time->empty())
    fields.emplace_back("oneDomainAtATime");
  if (own.deletes && own.deletes < asked.deletes.value_or(api::Deletes::kRefuse)) fields.emplace_back("deletes");
  if (asked.settle_time && own.settle_time < asked.settle_time) fields.emplace_back("settleTime");
  if (own.OnlyWarns() && !asked.OnlyWarns()) fields.emplace_back("enforcement");
  if (asked.allow_fragile_drain == false && own.allow_fragile_drain == true) fields.emplace_back("allowFragileDrain");
  // The stored field, because a group that its namespace's label made may get this value by default.
  constexpr auto kAnyway = api::WhenUnsatisfiable::kScheduleAnyway;
  if (view.facts.group->spec.quorum.when_unsatisfiable == kAnyway && asked.when_unsatisfiable != kAnyway)
    fields.emplace_back("whenUnsatisfiable");
  if (fields.empty()) return std::nullopt;
  return Finding{
      Level::kWarning, "WeakerThanClass", view.group.Key(),
      fmt::format("its own quorum.{} asks for less than SchedulingClass {} does", Join(fields, " and quorum."),
                  view.group.scheduling_class->name),
      fmt::format(R"(unless that is meant: {} --type merge -p '{{"spec":{{"quorum":{{"{}":null}}}}}}')",
                  KubectlOn(view.group.ns, "patch", "replicagroup", view.group.name), Join(fields, R"(":null,")"))};
}

std::optional<Finding> StuckRollout(const GroupView& view) {
  const api::Condition* told = view.facts.group->FindCondition(rules::kRolledOutCondition);
  if (told == nullptr || told->status == true || !rules::TakesAPerson(told->reason)) return std::nullopt;
  return Finding{Level::kProblem, "RolloutStuck", view.group.Key(), "its rollout does not go on: " + told->message};
}

Finding Slip(std::string subject, std::string message) {
  return {Level::kWarning, std::string(rules::kSlipReason), std::move(subject), std::move(message)};
}

Findings SlipsOnSet(const ClusterView& cluster, const kube::StatefulSetPtr& set) {
  Findings findings;
  if (groups::IsIgnored(*set)) return findings;
  for (std::string& slip : rules::SlipsOn(*set)) findings.push_back(Slip(set->Key(), std::move(slip)));
  const auto choice = groups::ClassOf(cluster, {set}, nullptr);
  if (!choice || cluster.Lacks(kube::kSchedulingClasses) || cluster.Class(choice->name)) return findings;
  std::vector<std::string> classes;
  for (const kube::Resource& kind : {kube::kSchedulingClasses, api::kCozystackClasses}) {
    for (const kube::ObjectPtr& each : cluster.List(kind, "")) classes.push_back(each->name);
  }
  if (const Problem suggestion = rules::SuggestClass(choice->name, classes))
    findings.push_back(Slip(set->Key(), fmt::format("there is no SchedulingClass {}; {}", choice->name, *suggestion)));
  return findings;
}

void AddNamespaceSlips(const kube::ObjectPtr& ns, Findings& findings) {
  if (!ns) return;
  for (std::string& slip : rules::SlipsOnNamespace(*ns)) findings.push_back(Slip(ns->name, std::move(slip)));
}

}  // namespace

Findings SlipsOf(const ClusterView& cluster, const kube::StatefulSetPtr& set) {
  Findings findings = SlipsOnSet(cluster, set);
  AddNamespaceSlips(cluster.Get(kube::kNamespaces, "", set->ns), findings);
  return findings;
}

Findings FindSlips(const ClusterView& cluster, const std::string& ns) {
  Findings findings;
  for (const kube::ObjectPtr& each :
       ns.empty() ? cluster.List(kube::kNamespaces, "") : groups::Objects{cluster.Get(kube::kNamespaces, "", ns)})
    AddNamespaceSlips(each, findings);
  for (const kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(ns))
    std::ranges::move(SlipsOnSet(cluster, set), std::back_inserter(findings));
  return findings;
}

GroupRow Tabulate(const ClusterView& cluster, const GroupView& view, const std::vector<rules::Violation>& crowding) {
  const rules::Group& group = view.group;
  const api::GroupSpec& spec = view.facts.group->spec;
  GroupRow row{group.ns,        group.name,          spec.profile,
               spec.class_name, rules::Count(group), rules::Margin(group).MayGo(),
               !group.unknown};
  row.application = NotesOf(view).application;
  row.assumed = view.assumed;
  row.hunch = MajorityIsAHunch(view);
  std::set<std::string_view> crowded;
  for (const rules::Violation& violation : crowding) crowded.insert(violation.voters.begin(), violation.voters.end());
  if (const rules::Member* primary = group.Primary()) row.primary = primary->name;
  for (const rules::Member& member : group.members) {
    const auto zone =
        rules::DomainOf(*cluster.Nodes(), member, cluster.VolumesIn(group.ns), std::string(kube::kZoneLabel));
    const std::string node = member.pod ? member.pod->node : member.node ? member.node->name : "";
    row.members.push_back({member.name, zone.value_or(""), node, member.primary, member.votes,
                           member.Healthy() ? Problem() : member.State(), crowded.contains(member.name)});
  }
  std::ranges::sort(row.members, {}, [](const MemberRow& member) {
    return std::tuple(member.node.empty() && member.zone.empty(), member.zone, member.node, member.name);
  });
  return row;
}

Findings GroupFindings(const ClusterView& cluster, const GroupView& view) {
  const rules::Group& group = view.group;
  Findings findings;
  for (const api::Condition& condition :
       rules::QuorumConditions(*cluster.Nodes(), group, cluster.VolumesIn(group.ns), cluster.CoverageOf(group.ns))) {
    const Level level = Weigh(condition, group);
    if (level == Level::kOk || (view.assumed && condition.type != rules::kQuorateCondition)) continue;
    // Someone who may not see the webhooks is told so once.
    if (condition.type == rules::kGuardedCondition && !condition.status) continue;
    findings.push_back(
        {level, condition.status == true ? "Degraded" : condition.reason, group.Key(), condition.message});
  }
  if (view.assumed) return findings;
  if (auto weaker = WeakerThanClass(view)) findings.push_back(*std::move(weaker));
  if (view.stale) {
    findings.push_back(StaleAnswers(view));
    return findings;
  }
  // Only the extender has asked the members, so this is in its words.
  if (const api::Condition* told = view.facts.group->FindCondition(rules::kConfirmedCondition);
      told != nullptr && group.GoesByGuess())
    findings.push_back({Level::kWarning, told->reason, group.Key(), told->message});
  for (const rules::Member& member : group.members) {
    if (Problem outage = rules::OutageWithout(group, member))
      findings.push_back({Level::kWarning, "NoSpareCopy", group.Key(), *std::move(outage), "give it more copies"});
  }
  if (!view.facts.stored) return findings;
  if (!Reported(*view.facts.group)) {
    findings.push_back({Level::kWarning, "NotReported", group.Key(),
                        "the extender has not reported on its present spec", "check that the extender runs"});
  } else if (auto primary = ExplainPrimary(view); primary && primary->level != Level::kOk) {
    findings.push_back(*std::move(primary));
  }
  if (auto stuck = StuckRollout(view)) findings.push_back(*std::move(stuck));
  return findings;
}

std::string HowToReplace(const GroupView& view, const std::string& member) {
  return fmt::format("{}run kubectl ballast replace {} -n {}", view.assumed ? "once Ballast guards it, " : "",
                     ShellWord(member), ShellWord(view.group.ns));
}

std::vector<rules::NodeId> ReachableNodes(const ClusterView& cluster, const rules::Group& group,
                                          const rules::Member& member) {
  std::vector<kube::NodeSelector> reaches;
  for (const std::string& claim : member.claims) {
    if (auto reach = cluster.VolumesIn(group.ns)(claim)) reaches.push_back(*std::move(reach));
  }
  std::vector<rules::NodeId> ids;
  for (rules::NodeId id = 0; id < cluster.Nodes()->Nodes().size(); ++id) {
    const kube::Node& node = cluster.Nodes()->At(id);
    if (group.scheduling_class && !group.scheduling_class->Admits(node)) continue;
    if (std::ranges::all_of(reaches, [&](const auto& reach) { return reach.Matches(node.name, node.labels); })) {
      ids.push_back(id);
    }
  }
  return ids;
}

std::optional<Finding> Stranded(const ClusterView& cluster, const GroupView& view, const rules::Member& member) {
  const rules::Group& group = view.group;
  const auto stranded = [&](std::string message, std::string fix) {
    return Finding{Level::kProblem, "Stranded", kube::Key(group.ns, member.name), std::move(message), std::move(fix)};
  };
  const auto root = rules::FindRootCause(*cluster.Nodes(), group, member, cluster.VolumesIn(group.ns));
  if (member.pod && !member.pod->node.empty()) {
    if (member.node && member.node->ready)
      return root ? std::optional(stranded("it " + root->cause, root->remedy)) : std::nullopt;
    if (!member.node)
      return stranded(fmt::format("its node {} no longer exists", member.pod->node), root ? root->remedy : "");
    return stranded(fmt::format("its node {} is not Ready", member.pod->node),
                    "bring the node back; or, once it is certainly off, delete the Node so that the pod is replaced");
  }
  std::vector<std::string> unusable;
  for (const rules::NodeId id : ReachableNodes(cluster, group, member)) {
    const kube::Node& node = cluster.Nodes()->At(id);
    if (TakesPods(node)) return std::nullopt;
    unusable.push_back(node.name + (node.ready ? " (cordoned)" : " (not Ready)"));
  }
  const std::string ties =
      member.claims.empty() ? "its class" : fmt::format("its class and claims ({})", JoinSome(member.claims));
  if (!unusable.empty()) {
    return stranded(fmt::format("the only nodes within {} take no pods: {}", ties, JoinSome(unusable)),
                    root ? root->remedy : "uncordon or repair one of them, or add a node like them");
  }
  return stranded(
      fmt::format("no node is within {}{}", ties, root ? ": it " + root->cause : ""),
      "add such a node, or widen the class. If a volume is lost for good, " + HowToReplace(view, member.name));
}

std::optional<Finding> WhyStuck(const ClusterView& cluster, const GroupView& view, const rules::Member& member) {
  if (member.Healthy()) return std::nullopt;
  if (auto stranded = Stranded(cluster, view, member)) return stranded;
  const auto root = rules::FindRootCause(*cluster.Nodes(), view.group, member, cluster.VolumesIn(view.group.ns));
  if (!root) return std::nullopt;
  return Finding{Level::kProblem, "Stranded", kube::Key(view.group.ns, member.name), "it " + root->cause, root->remedy};
}

}  // namespace ballast::cli
