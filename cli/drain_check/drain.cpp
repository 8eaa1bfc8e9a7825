#include "cli/drain_check/drain.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/drain_limits.h"
#include "cli/cluster/assume.h"
#include "cli/cluster/installation.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/gate/judge.h"
#include "common/groups/workloads.h"
#include "common/rules/quorum/budgets.h"

namespace ballast::cli {
namespace {

using Verdict = EvictionRow::Verdict;

bool Covers(const kube::Budget& budget, const kube::Pod& pod) {
  return budget.selector && budget.selector->Matches(pod.labels);
}

// The worst verdict stands; of equals, the first.
void Record(EvictionRow& row, Verdict verdict, std::string_view reason, std::string message) {
  if (row.verdict == Verdict::kRefused || (row.verdict == Verdict::kUnsafe && verdict != Verdict::kRefused)) return;
  row.verdict = verdict;
  row.reason = reason;
  row.message = std::move(message);
}

// `bypass` is why evictions in the pod's namespace do not pass through Ballast.
void RecordRefusal(const kube::Pod& pod, const gate::GroupRefusal& each, Problem bypass, EvictionRow& row) {
  const std::string_view reason = Name(each.refusal.reason);
  if (each.only_warns) bypass = "the group has quorum.enforcement: Warn";
  if (each.override.active) bypass = fmt::format("the annotation {} is in force", api::kOverrideAnnotation);
  if (each.switchover != gate::GroupRefusal::Switchover::kNone) {
    // The eviction only waits for the primary to move, and then goes ahead.
    if (!bypass) Record(row, Verdict::kAllowed, reason, each.refusal.message);
  } else if (!bypass) {
    Record(row, Verdict::kRefused, reason, rules::ExplainEviction(pod, each.refusal, each.override));
  } else {
    Record(
        row, Verdict::kUnsafe, reason,
        fmt::format("it would be evicted, because {}. Otherwise Ballast would say: {}", *bypass, each.refusal.message));
  }
}

void ForetellPrimary(const kube::Pod& pod, const rules::Group& group, EvictionRow& row) {
  const rules::Member* member = group.FindPod(pod.uid);
  if (member == nullptr || !member->primary || group.members.size() < 2 || row.verdict != Verdict::kAllowed) return;
  // An operator may move its own primary.
  if (group.run_by_operator || row.reason == Name(rules::Reason::kSwitchoverInProgress)) return;
  row.reason = "WillFailOver";
  row.message =
      fmt::format("it is the primary of group {}, and gets no switchover, so the application will fail over{}{}",
                  group.Key(), row.message.empty() ? "" : "; ", row.message);
}

void Spend(const kube::Pod& pod, std::vector<kube::BudgetPtr>& budgets) {
  for (kube::BudgetPtr& budget : budgets) {
    if (!pod.ready || pod.deleting || !Covers(*budget, pod)) continue;
    kube::Budget after = *budget;
    --after.disruptions_allowed;
    --after.current_healthy;
    budget = std::make_shared<const kube::Budget>(std::move(after));
  }
}

}  // namespace

DrainSimulation::DrainSimulation(const ClusterView& cluster, const std::vector<rules::NodeId>& cordoned)
    : cluster_(cluster) {
  std::vector<kube::NodePtr> nodes = cluster.Nodes()->Nodes();
  for (const rules::NodeId id : cordoned) {
    kube::Node node = *nodes[id];
    node.draining = true;
    nodes[id] = std::make_shared<const kube::Node>(std::move(node));
  }
  nodes_ = std::make_shared<const rules::Topology>(std::move(nodes));
}

Problem DrainSimulation::Bypass(const std::string& ns) const {
  const rules::WebhookCoverage coverage = cluster_.CoverageOf(ns).evictions;
  if (coverage == rules::WebhookCoverage::kNoWebhook) return "Ballast's eviction webhook is not registered";
  if (coverage == rules::WebhookCoverage::kNamespaceNotSelected)
    return fmt::format("the webhook does not cover its namespace (see the label {})", api::kEnabledLabel);
  return std::nullopt;
}

Problem DrainSimulation::WebhookFailure(const std::string& ns) {
  if (!probed_) probed_ = ProbeEvictions(cluster_.Api(), ns);
  if (*probed_ || probed_->error().Forbidden()) return std::nullopt;
  return probed_->error().message;
}

std::vector<GroupView> DrainSimulation::AssumedGroupsOf(const kube::Pod& pod) {
  if (groups::PossibleOwners(cluster_.Profiles(), pod).empty()) return {};
  const auto [known, added] = assumed_.try_emplace(pod.ns);
  for (GroupView& view : added ? AssumeGroups(cluster_, pod.ns) : std::vector<GroupView>()) {
    const auto shared = std::make_shared<const GroupView>(std::move(view));
    for (const rules::Member& member : shared->group.members) {
      if (member.pod) known->second.emplace(member.pod->uid, shared);
    }
  }
  std::vector<GroupView> views;
  for (auto [entry, end] = known->second.equal_range(pod.uid); entry != end; ++entry) views.push_back(*entry->second);
  return views;
}

std::vector<kube::BudgetPtr>& DrainSimulation::BudgetsOf(const std::string& ns) {
  const auto [entry, added] = budgets_.try_emplace(ns);
  if (added) entry->second = cluster_.Budgets(ns);
  return entry->second;
}

std::string DrainSimulation::GuardStates(const kube::Pod& guard) {
  if (const auto known = guard_states_.find(guard.ns); known != guard_states_.end()) return known->second;
  std::vector<std::string> states;
  for (const OwnPod& pod : OwnPods(cluster_, guard.ns, "guard")) {
    states.push_back(pod.node.empty() ? "one guard waits for a cordoned node" : pod.node + ": " + pod.guard_state);
  }
  std::ranges::sort(states);
  return guard_states_[guard.ns] =
             fmt::format("the control plane's etcd can spare only one node, and only while all others are well ({})",
                         Join(states, " | "));
}

std::optional<EvictionRow> DrainSimulation::Evict(const kube::PodPtr& pod) {
  EvictionRow row{pod->node, pod->ns, pod->name};
  Problem bypass = Bypass(pod->ns);
  if (const Problem failure = bypass ? std::nullopt : WebhookFailure(pod->ns)) {
    Record(row, Verdict::kRefused, "WebhookUnavailable",
           fmt::format("every eviction in its namespace fails ({}). See kubectl ballast doctor", *failure));
  }
  std::vector<GroupView> views = GroupsOf(cluster_, pod);
  // The webhook refuses a pod whose group is yet to be made, but only if it is asked.
  if (views.empty() ||
      (bypass && std::ranges::none_of(views, [](const GroupView& view) { return view.facts.stored; }))) {
    views = AssumedGroupsOf(*pod);
    bypass = "it has no ReplicaGroup";
    if (const std::string guess = views.empty() ? "" : GuessBehind(views.front()); !guess.empty())
      *bypass += fmt::format(" ({})", guess);
  }
  std::vector<rules::Group> groups(views.size());
  std::ranges::transform(views, groups.begin(), [](GroupView& view) { return std::move(view.group); });
  for (rules::Group& group : groups) {
    for (rules::Member& member : group.members) {
      if (const auto node = member.node ? nodes_->Find(member.node->name) : std::nullopt)
        member.node = nodes_->Nodes()[*node];
    }
  }
  const gate::Disruption eviction{gate::Disruption::Kind::kEviction, {{pod->ns, pod->name, pod->uid}}, true};
  const gate::Verdict verdict =
      gate::Judge(eviction, groups, {{}, nodes_, cluster_.VolumesIn(pod->ns), &evicted_}, cluster_.Now());
  for (const std::string& outage : verdict.outages) Record(row, Verdict::kAllowed, "NoSpareCopy", outage);
  for (const std::string& caution : verdict.cautions) Record(row, Verdict::kAllowed, "WaitsForOwnNode", caution);
  for (const gate::GroupRefusal& each : verdict.refusals) RecordRefusal(*pod, each, bypass, row);

  // The API server applies budgets itself, to every pod and whatever the webhook said.
  std::vector<kube::BudgetPtr>& budgets = BudgetsOf(pod->ns);
  if (const rules::Objection objection = rules::BudgetObjection(*pod, budgets)) {
    const bool guards = pod->labels.Get("app.kubernetes.io/name") == "ballast" &&
                        pod->labels.Get("app.kubernetes.io/component") == "guard";
    Record(row, Verdict::kRefused, Name(objection->reason), guards ? GuardStates(*pod) : objection->message);
  }
  const bool budgeted = std::ranges::any_of(budgets, [&](const kube::BudgetPtr& each) { return Covers(*each, *pod); });
  for (const rules::Group& group : groups) {
    if (verdict.cautions.empty() || row.verdict == Verdict::kRefused || !row.waits_for.empty()) break;
    row.waits_for = rules::FindWayBack(*nodes_, group, *group.FindPod(pod->uid), cluster_.VolumesIn(pod->ns))
                        .waits_for.value_or("");
  }
  for (const rules::Group& group : groups) ForetellPrimary(*pod, group, row);
  if (row.verdict != Verdict::kRefused) {
    evicted_.insert(pod->uid);
    Spend(*pod, budgets);
  }
  for (const rules::Group& group : groups) row.group += (row.group.empty() ? "" : ",") + group.name;
  if (row.verdict == Verdict::kAllowed && row.group.empty() && !budgeted) return std::nullopt;
  return row;
}

}  // namespace ballast::cli
