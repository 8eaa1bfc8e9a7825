#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/audit/audit_checks.h"
#include "cli/checks/drain_limits.h"
#include "cli/cluster/assume.h"
#include "cli/output/shell.h"
#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"

namespace ballast::cli {
namespace {

std::string SetBudget(const kube::Budget& budget, int max_unavailable) {
  return KubectlOn(budget.ns, "patch", "pdb", budget.name) +
         fmt::format(R"( --type=merge -p '{{"spec":{{"minAvailable":null,"maxUnavailable":{}}}}}')", max_unavailable);
}

// One member must always be able to go, or no node could be drained.
int Tolerance(const rules::Group& group) {
  const rules::Tally tally = rules::Count(group).value();
  int spare = tally.voters - tally.needed;
  for (const rules::Need& need : group.needs) {
    // Neither of these says how many the application can lose.
    if (need.kind != rules::Need::Kind::kObjection && need.kind != rules::Need::Kind::kCaution)
      spare = std::min(spare, need.spare);
  }
  return std::max(1, spare);
}

class BudgetAudit {
 public:
  BudgetAudit(const ClusterView& cluster, const Survey& survey, Findings& findings)
      : cluster_(cluster), survey_(survey), findings_(findings) {
    for (const BudgetView& view : survey.budgets) {
      for (const kube::PodPtr& pod : view.pods) budgets_of_[pod.get()].push_back(&view);
    }
    for (const GroupView& view : survey.groups) {
      for (const kube::PodPtr& pod : view.facts.pods) group_of_[pod.get()] = &view;
    }
  }

  void Run() {
    for (const GroupView& view : survey_.groups) ExamineGroup(view);
    for (const BudgetView& view : survey_.budgets) {
      FindOverlap(view);
      FindBlock(view);
    }
  }

 private:
  const GroupView* GroupOf(const kube::PodPtr& pod) const {
    const auto found = group_of_.find(pod.get());
    return found == group_of_.end() ? nullptr : found->second;
  }

  std::string SubjectOf(const BudgetView& view, const kube::PodPtr& pod) const {
    return GroupOf(pod) != nullptr ? GroupOf(pod)->group.Key() : view.budget->Key();
  }

  bool Guarded(const GroupView& view) const {
    return !view.assumed && !view.group.quorum.OnlyWarns() &&
           cluster_.CoverageOf(view.group.ns).evictions == rules::WebhookCoverage::kAsked;
  }

  void ExamineGroup(const GroupView& view) {
    const auto tally = rules::Count(view.group);
    if (!tally || tally->voters < 2 || view.group.unusable) return;
    std::map<const BudgetView*, int> covered;
    int uncovered = 0;
    for (const rules::Member& member : view.group.members) {
      if (!member.votes || !member.pod) continue;
      const auto budgets = budgets_of_.find(member.pod.get());
      ++(budgets == budgets_of_.end() ? uncovered : covered[budgets->second.front()]);
    }
    if (covered.empty()) {
      if (uncovered > 0 && !Guarded(view)) ReportNone(view);
      return;
    }
    int allowed = uncovered;
    for (const auto& [budget, voters] : covered) allowed += std::min(budget->spare, voters);
    if (allowed > Tolerance(view.group)) ReportTooMuch(view, *tally, covered, allowed, uncovered);
  }

  void ReportNone(const GroupView& view) {
    const rules::Group& group = view.group;
    Finding finding{Level::kWarning, "NoBudget", group.Key(),
                    "no PodDisruptionBudget covers it, so drains may evict all of its members at once",
                    "add a budget, or let Ballast guard it"};
    finding.guess = GuessBehind(view);
    // Any other name could be taken for a flag.
    if (const auto selectors = cluster_.Profiles().SelectorsOf(view.facts.group->spec);
        !selectors.empty() && kube::IsLabelValue(group.name)) {
      finding.commands = {fmt::format("kubectl -n {} create pdb {} --selector={} --max-unavailable={}",
                                      ShellWord(group.ns), group.name, ShellWord(selectors.front().ToString()),
                                      Tolerance(group))};
    }
    findings_.push_back(std::move(finding));
  }

  void ReportTooMuch(const GroupView& view, const rules::Tally& tally, const std::map<const BudgetView*, int>& covered,
                     int allowed, int uncovered) {
    std::vector<std::string> names;
    names.reserve(covered.size());
    for (const auto& [budget, voters] : covered) names.push_back(budget->budget->name);
    const bool guarded = Guarded(view);
    Finding finding{
        guarded ? Level::kInfo : Level::kProblem, "BudgetAllowsTooMuch", view.group.Key(),
        fmt::format("under PodDisruptionBudget {}, drains may evict {} of its {} voters at once, and it can "
                    "spare {}{}",
                    Join(names, " and "), allowed, tally.voters, Tolerance(view.group),
                    guarded ? ". Only Ballast stops that" : ""),
        fmt::format("cover all of its voters with one budget that has maxUnavailable: {}", Tolerance(view.group))};
    finding.guess = GuessBehind(view);
    if (covered.size() == 1 && uncovered == 0)
      finding.commands = {SetBudget(*covered.begin()->first->budget, Tolerance(view.group))};
    findings_.push_back(std::move(finding));
  }

  void FindOverlap(const BudgetView& view) {
    std::vector<kube::PodPtr> shared;
    std::set<std::string> others;
    for (const kube::PodPtr& pod : view.pods) {
      const std::vector<const BudgetView*>& budgets = budgets_of_.at(pod.get());
      if (budgets.size() < 2 || budgets.front() != &view || !rules::DrainEvicts(*pod)) continue;
      shared.push_back(pod);
      for (const BudgetView* other : std::span(budgets).subspan(1)) others.insert(other->budget->name);
    }
    if (shared.empty()) return;
    std::vector<std::string> pods(shared.size());
    std::ranges::transform(shared, pods.begin(), &kube::Pod::name);
    findings_.push_back({Level::kProblem, "BudgetsOverlap", SubjectOf(view, shared.front()),
                         fmt::format("the PodDisruptionBudgets {} and {} select the same pods ({}). Kubernetes evicts "
                                     "no such pod, so every drain of their nodes fails",
                                     view.budget->name, Join({others.begin(), others.end()}, " and "), JoinSome(pods)),
                         "keep one budget for these pods: narrow the other's selector, or delete it"});
    for (const std::string& other : others)
      findings_.back().commands.push_back(KubectlOn(view.budget->ns, "delete", "pdb", other));
  }

  void FindBlock(const BudgetView& view) {
    if (view.spare > 0 || std::ranges::none_of(view.pods, [](const auto& pod) { return rules::DrainEvicts(*pod); }))
      return;
    // An operator guards its primary so, and moves the role when the node is cordoned.
    const GroupView* group = GroupOf(view.pods.front());
    const rules::Member* primary = group != nullptr && group->facts.operator_object ? group->group.Primary() : nullptr;
    if (primary != nullptr && view.pods == std::vector{primary->pod} && group->group.members.size() > 1) return;
    findings_.push_back({Level::kWarning, "BudgetBlocksDrains", SubjectOf(view, view.pods.front()),
                         fmt::format("PodDisruptionBudget {} allows no disruption even while all of its {} pod(s) are "
                                     "healthy, so it blocks every drain of their nodes",
                                     view.budget->name, view.pods.size()),
                         view.pods.size() == 1 ? "add a replica, or accept a short outage and let the pod go"
                                               : "let one pod go at a time"});
    findings_.back().commands = {SetBudget(*view.budget, 1)};
  }

  const ClusterView& cluster_;
  const Survey& survey_;
  Findings& findings_;
  std::map<const kube::Pod*, std::vector<const BudgetView*>> budgets_of_;
  std::map<const kube::Pod*, const GroupView*> group_of_;
};

}  // namespace

void AuditBudgets(const ClusterView& cluster, const Survey& survey, Findings& findings) {
  if (!cluster.Lacks(kube::kBudgets)) BudgetAudit(cluster, survey, findings).Run();
}

}  // namespace ballast::cli
