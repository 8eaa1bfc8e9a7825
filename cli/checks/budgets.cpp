#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/checks/budget_edit.h"
#include "cli/checks/checks.h"
#include "cli/checks/drain_limits.h"
#include "cli/cluster/assume.h"
#include "cli/output/shell.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

// What the application is known or taken to survive. One member must always be able to go, or no node could be drained.
int Tolerance(const rules::Group& group) {
  const rules::Tally tally = rules::Count(group).value();
  int spare = tally.voters - tally.needed;
  for (const rules::Need& need : group.needs) {
    if (rules::TraitsOf(need.kind).layout || need.kind == rules::Need::Kind::kLimit)
      spare = std::min(spare, need.spare);
  }
  return std::max(1, spare);
}

// What a budget should allow. It is less where any two members may hold the same data, or a standby may be needed.
int Advisable(const GroupView& view) {
  const bool careful = view.facts.needs == profiles::Needs::kShards || rules::Count(view.group)->needed <= 1;
  return careful ? 1 : Tolerance(view.group);
}

// Its owner drops or loosens it when a node is cordoned, or once a drain is safe.
bool IsLiftedInDrains(const BudgetView& view) {
  return std::ranges::all_of(view.pods, [](const kube::PodPtr& pod) {
    return pod->labels.Has("longhorn.io/component") || pod->labels.Get("app") == "rook-ceph-osd" ||
           pod->labels.Get("kubevirt.io") == "virt-launcher" || pod->labels.Get("app") == "guard" ||
           pod->labels.Get("app.kubernetes.io/name") == "ballast";
  });
}

// Empty if no autoscaler is seen.
std::string AutoscalerOf(const ClusterView& cluster) {
  for (const kube::NodePtr& node : cluster.Nodes()->Nodes()) {
    if (node->labels.Has("karpenter.sh/nodepool") || node->labels.Has("karpenter.sh/provisioner-name"))
      return "Karpenter";
    if (node->labels.Has("k8s.io/cluster-autoscaler/enabled")) return "cluster-autoscaler";
  }
  return cluster.RunsClusterAutoscaler() ? "cluster-autoscaler" : "";
}

// Each budget gets one edit, which serves all the findings that it is part of. So their commands can be run in any
// order, and some without the others.
class BudgetCheck {
 public:
  BudgetCheck(const ClusterView& cluster, const Survey& survey) : cluster_(cluster), survey_(survey) {
    edits_.reserve(survey.budgets.size());
    for (const BudgetView& view : survey.budgets) edits_.emplace_back(cluster, survey, view);
    // Of several budgets on a pod, the first stays: one that we cannot edit, or else the narrowest and strictest.
    std::vector<BudgetEdit*> ranked;
    ranked.reserve(edits_.size());
    for (BudgetEdit& edit : edits_) ranked.push_back(&edit);
    std::ranges::stable_sort(ranked, {}, [](const BudgetEdit* edit) {
      return std::tuple(edit->Editable(), edit->Pods().size(), edit->SpareNow());
    });
    for (BudgetEdit* edit : ranked) {
      for (const kube::PodPtr& pod : edit->Pods()) budgets_of_[pod.get()].push_back(edit);
    }
    for (const GroupView& view : survey.groups) {
      for (const kube::PodPtr& pod : view.facts.pods) group_of_[pod.get()] = &view;
    }
  }

  std::map<const GroupView*, bool> Run(Findings& findings) && {
    for (BudgetEdit& edit : edits_) FindOverlap(edit);
    for (const GroupView& view : survey_.groups) ExamineGroup(view);
    for (BudgetEdit& edit : edits_) FindBlock(edit);
    for (auto& [finding, edit] : found_) {
      if (const auto command = edit != nullptr ? edit->Command() : std::nullopt) finding.commands.push_back(*command);
      findings.push_back(std::move(finding));
    }
    return std::move(holds_);
  }

 private:
  // How a group's voters are shared among budgets.
  struct Shares {
    std::map<BudgetEdit*, int> covered;
    int uncovered = 0;
  };

  const GroupView* GroupOf(const kube::PodPtr& pod) const {
    const auto found = group_of_.find(pod.get());
    return found == group_of_.end() ? nullptr : found->second;
  }

  Shares SharesOf(const GroupView& view) const {
    Shares shares;
    for (const rules::Member& member : view.group.members) {
      if (!member.votes || !member.pod) continue;
      const auto budgets = budgets_of_.find(member.pod.get());
      ++(budgets == budgets_of_.end() ? shares.uncovered : shares.covered[budgets->second.front()]);
    }
    return shares;
  }

  // `edit` is the budget whose command mends it; null for none.
  void Add(Finding finding, const GroupView* group, const BudgetEdit* edit) {
    if (group != nullptr) finding.group = finding.subject = group->group.Key();
    if (edit != nullptr && !edit->Editable())
      finding.fix +=
          fmt::format(". Do that in the settings of its {}, which would undo an edit", edit->Budget().owner_kind);
    found_.emplace_back(std::move(finding), edit);
  }

  void FindOverlap(BudgetEdit& edit) {
    std::vector<kube::PodPtr> shared;
    std::set<const BudgetEdit*> keepers;
    for (const kube::PodPtr& pod : edit.Pods()) {
      const BudgetEdit* keeper = budgets_of_.at(pod.get()).front();
      if (keeper == &edit || !rules::DrainEvicts(*pod)) continue;
      shared.push_back(pod);
      keepers.insert(keeper);
    }
    if (shared.empty()) return;
    std::vector<std::string> pods(shared.size());
    std::ranges::transform(shared, pods.begin(), &kube::Pod::name);
    std::vector<std::string> names;
    names.reserve(keepers.size());
    for (const BudgetEdit* keeper : keepers) names.push_back(keeper->Budget().name);
    edit.LeaveTo({keepers.begin(), keepers.end()}, shared);
    Add({Level::kProblem, "BudgetsOverlap", edit.Budget().Key(),
         fmt::format("the PodDisruptionBudgets {} and {} select the same pods ({}). Kubernetes evicts no such pod, so "
                     "every drain of their nodes fails",
                     Join(names, " and "), edit.Budget().name, JoinSome(pods)),
         edit.Pods().empty()
             ? fmt::format("delete {}, which guards no other pod", edit.Budget().name)
             : fmt::format("take these pods out of {}, and keep it for the others", edit.Budget().name)},
        GroupOf(shared.front()), &edit);
  }

  void ExamineGroup(const GroupView& view) {
    const auto tally = rules::Count(view.group);
    if (view.control_plane) holds_[&view] = GuardsControlPlane();
    if (!tally || view.group.unusable || view.control_plane) return;
    const Shares shares = SharesOf(view);
    int allowed = shares.uncovered;
    for (const auto& [edit, voters] : shares.covered) allowed += std::min(edit->SpareNow(), voters);
    if (!shares.covered.empty()) holds_[&view] = allowed < tally->voters && allowed <= Tolerance(view.group);
    if (tally->voters < 2 || tally->needed == 0) return;
    if (shares.covered.empty() && shares.uncovered > 0 && !GuardsDrains(cluster_, view)) ReportNone(view);
    if (!shares.covered.empty() && allowed > Advisable(view)) ReportTooMuch(view, shares, allowed);
  }

  // No drain evicts a static pod, so Ballast and OpenShift each put a pod with a budget beside it.
  bool GuardsControlPlane() const {
    return std::ranges::any_of(survey_.budgets, [](const BudgetView& view) {
      return view.budget->ns == "openshift-etcd" || (view.budget->labels.Get("app.kubernetes.io/name") == "ballast" &&
                                                     view.budget->labels.Get("app.kubernetes.io/component") == "guard");
    });
  }

  void ReportNone(const GroupView& view) {
    Finding finding =
        Qualified(view, {Level::kProblem, "NoBudget", "",
                         "no PodDisruptionBudget covers it, so drains may evict all of its members at once",
                         "add a budget, or let Ballast guard it"});
    if (NotesOf(view).minor) finding.level = Level::kInfo;
    if (const auto command = NewBudgetCommand(cluster_, survey_, view, Advisable(view))) finding.commands = {*command};
    Add(std::move(finding), &view, nullptr);
  }

  void ReportTooMuch(const GroupView& view, const Shares& shares, int allowed) {
    const int tolerance = Tolerance(view.group);
    const bool by_shards = allowed <= tolerance;
    if (by_shards && view.facts.needs != profiles::Needs::kShards) return;
    std::vector<std::string> names;
    names.reserve(shares.covered.size());
    for (const auto& [edit, voters] : shares.covered) names.push_back(edit->Budget().name);
    const bool guarded = GuardsDrains(cluster_, view);
    const Level level = guarded || NotesOf(view).minor ? Level::kInfo : by_shards ? Level::kWarning : Level::kProblem;
    BudgetEdit* only = shares.covered.size() == 1 ? shares.covered.begin()->first : nullptr;
    if (only != nullptr && shares.uncovered > 0 && !only->Cover(view, Advisable(view))) only = nullptr;
    if (only != nullptr) only->Allow(Advisable(view));
    Add(Qualified(view,
                  {level, "BudgetAllowsTooMuch", "",
                   fmt::format("under PodDisruptionBudget {}, drains may evict {} of its {} voters at once, and {}{}",
                               Join(names, " and "), allowed, rules::Count(view.group)->voters,
                               by_shards ? "any two may hold the same data" : fmt::format("it can spare {}", tolerance),
                               guarded ? ". Only Ballast stops that" : ""),
                   fmt::format("cover all of its voters with one budget that lets {} go at a time", Advisable(view))}),
        &view, only);
  }

  // Whether every group among its pods would survive it, if the budget let one pod go.
  bool MayLetOneGo(const BudgetEdit& edit) const {
    std::set<const GroupView*> groups;
    for (const kube::PodPtr& pod : edit.Pods()) groups.insert(GroupOf(pod));
    groups.erase(nullptr);
    return edit.Pods().size() > 1 && std::ranges::all_of(groups, [&](const GroupView* view) {
             const auto tally = rules::Count(view->group);
             const Shares shares = SharesOf(*view);
             return tally && !tally->Fragile() && shares.covered.size() == 1 && shares.uncovered == 0;
           });
  }

  void FindBlock(BudgetEdit& edit) {
    const std::vector<kube::PodPtr> pods = edit.Pods();
    const DetailedBudget& budget = edit.Budget();
    if (std::ranges::none_of(pods, [](const kube::PodPtr& pod) { return rules::DrainEvicts(*pod); })) return;
    const GroupView* group = GroupOf(pods.front());
    if (budget.sync_failure) {
      if (edit.SpareNow() > 0 || MayLetOneGo(edit)) edit.Allow(std::max(1, edit.SpareNow()));
      return Add(
          {Level::kProblem, "BudgetSyncFailed", budget.Key(),
           fmt::format("PodDisruptionBudget {} is in SyncFailed ({}), so it blocks every drain of its pods' nodes",
                       budget.name, *budget.sync_failure),
           "give it a whole number as minAvailable, which needs no /scale of the pods' owner"},
          group, &edit);
    }
    if (edit.SpareNow() > 0 || IsLiftedInDrains(edit.View())) return;

    const rules::Member* primary = group != nullptr ? group->group.Primary() : nullptr;
    const bool for_primary = pods.size() == 1 && (group == nullptr || group->group.members.size() > 1) &&
                             (primary != nullptr ? primary->pod == pods.front() : LabelledPrimary(*pods.front()));
    // An operator guards its primary so, and moves the role when the node is cordoned.
    const bool by_operator = for_primary && (!edit.Editable() || (group != nullptr && group->facts.operator_object));
    if (!by_operator) ReportBlock(edit, group);
    if (for_primary) ReportAutoscaler(edit, group, by_operator);
  }

  void ReportBlock(BudgetEdit& edit, const GroupView* group) {
    const std::size_t pods = edit.Pods().size();
    const auto tally = group != nullptr ? rules::Count(group->group) : std::nullopt;
    const Shares shares = tally ? SharesOf(*group) : Shares();
    std::string fix = "let one pod go at a time";
    const BudgetEdit* mended = &edit;
    if (tally && !tally->Fragile() && shares.uncovered > 0 && shares.covered.size() == 1 &&
        edit.Cover(*group, Advisable(*group))) {
      fix = fmt::format("let it cover all of the group's members, and let {} go at a time", Advisable(*group));
    } else if (MayLetOneGo(edit)) {
      edit.Allow(1);
    } else {
      fix =
          "add members until one can be spared, and then let one go at a time. Or accept an outage, and delete the "
          "pod by hand during a drain";
      mended = nullptr;
    }
    Add({Level::kWarning, "BudgetBlocksDrains", edit.Budget().Key(),
         fmt::format("PodDisruptionBudget {} allows no disruption even while all of its {} pod(s) are healthy, so it "
                     "blocks every drain of their nodes",
                     edit.Budget().name, pods),
         std::move(fix)},
        group, mended);
  }

  void ReportAutoscaler(const BudgetEdit& edit, const GroupView* group, bool by_operator) {
    if (!autoscaler_) autoscaler_ = AutoscalerOf(cluster_);
    if (autoscaler_->empty()) return;
    const kube::Pod& pod = *edit.Pods().front();
    const std::string_view cnpg = pod.labels.Get("cnpg.io/cluster");
    const bool guarded = group != nullptr && GuardsDrains(cluster_, *group);
    std::string cure = "turn off the operator's budget for the primary";
    if (!cnpg.empty()) cure = "set spec.enablePDB: false on its Cluster";
    if (pod.labels.Get("application") == "spilo")
      cure =
          "set enable_pod_disruption_budget: false in the operator's configuration, once Ballast guards all its "
          "clusters";
    Finding finding{
        Level::kWarning, "AutoscalerBlocked", edit.Budget().Key(),
        fmt::format("{} passes over node {} for ever: PodDisruptionBudget {} allows 0 for the primary {}, so "
                    "no drain begins, and nothing tells the primary to move",
                    *autoscaler_, pod.node, edit.Budget().name, pod.name),
        !by_operator ? "let the budget cover all of the group's members"
        : guarded    ? cure + ". Ballast goes on guarding it"
                     : "put it under a class that Ballast enforces, and only then " + cure};
    if (guarded && by_operator && !cnpg.empty()) {
      finding.commands = {KubectlOn(pod.ns, "patch", "clusters.postgresql.cnpg.io", cnpg) +
                          R"( --type=merge -p '{"spec":{"enablePDB":false}}')"};
    }
    Add(std::move(finding), group, by_operator ? nullptr : &edit);
  }

  const ClusterView& cluster_;
  const Survey& survey_;
  std::vector<BudgetEdit> edits_;
  std::map<const kube::Pod*, std::vector<BudgetEdit*>> budgets_of_;
  std::map<const kube::Pod*, const GroupView*> group_of_;
  std::vector<std::pair<Finding, const BudgetEdit*>> found_;
  std::map<const GroupView*, bool> holds_;
  std::optional<std::string> autoscaler_;
};

}  // namespace

std::map<const GroupView*, bool> CheckBudgets(const ClusterView& cluster, const Survey& survey, Findings& findings) {
  if (cluster.Lacks(kube::kBudgets)) return {};
  return BudgetCheck(cluster, survey).Run(findings);
}

}  // namespace ballast::cli
