#include "cli/checks/budget_edit.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/output/shell.h"

namespace ballast::cli {
namespace {

using Operator = kube::Requirement::Operator;

// Every StatefulSet's pod has this label, and no proxy or exporter that shares its others.
constexpr const char* kPodNameLabel = "statefulset.kubernetes.io/pod-name";

std::optional<kube::LabelSelector> SelectorOfMembers(const ClusterView& cluster, const GroupView& group) {
  const auto selectors = cluster.Profiles().SelectorsOf(group.facts.group->spec);
  if (selectors.empty() || selectors.front().requirements.empty()) return std::nullopt;
  const std::set<kube::PodPtr> members(group.facts.pods.begin(), group.facts.pods.end());
  kube::LabelSelector selector = selectors.front();
  const auto has_stranger = [&] {
    return std::ranges::any_of(LivePods(cluster, group.group.ns, selector),
                               [&](const kube::PodPtr& pod) { return !members.contains(pod); });
  };
  if (!has_stranger()) return selector;
  selector.requirements.push_back({kPodNameLabel, Operator::kExists});
  const bool keeps_members =
      std::ranges::all_of(members, [](const auto& pod) { return pod->labels.Has(kPodNameLabel); });
  return keeps_members && !has_stranger() ? std::optional(selector) : std::nullopt;
}

struct BudgetLimit {
  bool by_scale = false;  // maxUnavailable, which goes on being right when the workload is scaled
  int value = 0;
};

BudgetLimit LimitFor(const Headcount& heads, int members, int spare) {
  if (heads.scalable && heads.selected == heads.scale) return {true, spare};
  return {false, std::max(0, std::max(heads.selected, members) - spare)};
}

}  // namespace

void BudgetEdit::LeaveTo(const std::vector<const BudgetEdit*>& keepers, const std::vector<kube::PodPtr>& shared) {
  const std::set<kube::PodPtr> leaving(shared.begin(), shared.end());
  std::erase_if(pods_, [&](const kube::PodPtr& pod) { return leaving.contains(pod); });
  if (pods_.empty()) {
    // A laxer budget that stays gets an edit of its own, unless an operator keeps it.
    hopeless_ = std::ranges::any_of(keepers, [&](const BudgetEdit* keeper) {
      return !keeper->Editable() && keeper->SpareNow() > std::max(1, SpareNow());
    });
    return;
  }
  selector_ = *Budget().selector;
  for (const BudgetEdit* keeper : keepers) {
    const std::vector<kube::Requirement>& theirs = keeper->Budget().selector->requirements;
    const auto telling = std::ranges::find_if(theirs, [&](const kube::Requirement& each) {
      return (each.op == Operator::kIn || each.op == Operator::kExists) &&
             std::ranges::none_of(pods_, [&](const kube::PodPtr& pod) { return each.Matches(pod->labels); });
    });
    hopeless_ |= telling == theirs.end();
    if (hopeless_) return;
    selector_->requirements.push_back(
        {telling->key, telling->op == Operator::kIn ? Operator::kNotIn : Operator::kDoesNotExist, telling->values});
  }
  // A limit that was meant for more pods may now block every drain, or hold nothing.
  const Headcount heads = CountHeads(*cluster_, *survey_, *selector_, pods_);
  const int most = std::min(SpareNow(), std::max(1, heads.selected - 1));
  if (const int left = SpareUnder(Budget(), heads); most > 0 && (left == 0 || left > most)) Allow(most);
}

bool BudgetEdit::Cover(const GroupView& group, int spare) {
  const std::set<kube::PodPtr> members(group.facts.pods.begin(), group.facts.pods.end());
  const auto is_member = [&](const kube::PodPtr& pod) { return members.contains(pod); };
  if (!Editable() || !std::ranges::all_of(view_->pods, is_member)) return false;
  const auto shares_a_member = [&](const BudgetView& other) {
    return &other != view_ && other.budget->ns == Budget().ns && std::ranges::any_of(other.pods, is_member);
  };
  auto selector = SelectorOfMembers(*cluster_, group);
  if (!selector || std::ranges::any_of(survey_->budgets, shares_a_member)) return false;
  selector_ = std::move(selector);
  members_ = group.group.PlannedVoters();
  Allow(spare);
  return true;
}

std::optional<std::string> BudgetEdit::Command() const {
  const DetailedBudget& budget = Budget();
  if (!Editable() || hopeless_) return std::nullopt;
  if (pods_.empty()) return KubectlOn(budget.ns, "delete --ignore-not-found", "pdb", budget.name);
  if (!selector_ && !spare_) return std::nullopt;
  std::string patch;
  const auto set = [&patch](std::string_view field, const std::string& value) {
    patch += fmt::format(R"({}{{"op":"add","path":"/spec/{}","value":{}}})", patch.empty() ? "" : ",", field, value);
  };
  if (selector_) set("selector", kube::LabelSelectorJson(*selector_));
  if (spare_) {
    const kube::LabelSelector& selector = selector_ ? *selector_ : *budget.selector;
    const Headcount heads = CountHeads(*cluster_, *survey_, selector, LivePods(*cluster_, budget.ns, selector));
    const BudgetLimit limit = LimitFor(heads, members_, *spare_);
    const std::string value = std::to_string(limit.value);
    if (!selector_) {
      return KubectlOn(budget.ns, "patch", "pdb", budget.name) +
             fmt::format(R"( --type=merge -p '{{"spec":{{"minAvailable":{},"maxUnavailable":{}}}}}')",
                         limit.by_scale ? "null" : value, limit.by_scale ? value : "null");
    }
    set(limit.by_scale ? "maxUnavailable" : "minAvailable", value);
    if (limit.by_scale ? budget.min_available : budget.max_unavailable)
      set(limit.by_scale ? "minAvailable" : "maxUnavailable", "null");
  }
  // A merge would keep the labels of the old selector.
  return KubectlOn(budget.ns, "patch", "pdb", budget.name) + " --type=json -p " + ShellWord("[" + patch + "]");
}

std::optional<std::string> NewBudgetCommand(const ClusterView& cluster, const Survey& survey, const GroupView& group,
                                            int spare) {
  const std::string& ns = group.group.ns;
  std::string name = group.group.name;
  // Any other name could be taken for a flag.
  const auto selector = kube::IsLabelValue(name) ? SelectorOfMembers(cluster, group) : std::nullopt;
  if (!selector) return std::nullopt;
  while (cluster.Find<DetailedBudget>(ns, name)) name += "-members";
  const Headcount heads = CountHeads(cluster, survey, *selector, LivePods(cluster, ns, *selector));
  const BudgetLimit limit = LimitFor(heads, group.group.PlannedVoters(), spare);
  return fmt::format("kubectl -n {} create pdb {} --selector={} --{}={}", ShellWord(ns), name,
                     ShellWord(selector->ToString()), limit.by_scale ? "max-unavailable" : "min-available",
                     limit.value);
}

}  // namespace ballast::cli
