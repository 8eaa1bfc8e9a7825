#include "extender/cluster/membership.h"

namespace ballast::extender {
namespace {

std::string Anchor(std::string_view ns, std::string_view key, std::string_view value) {
  std::string anchor;
  anchor.reserve(ns.size() + key.size() + value.size() + 2);
  return anchor.append(ns).append(" ").append(key).append("=").append(value);
}

const kube::Labels& PodLabels(const kube::Pod& pod) { return pod.labels; }
const kube::Labels& PodLabels(const kube::StatefulSet& set) { return set.pod_labels; }

}  // namespace

std::vector<std::string> Membership::ChooseAnchors(const std::string& ns,
                                                   const std::vector<kube::LabelSelector>& selectors) const {
  std::vector<std::string> anchors;
  for (const kube::LabelSelector& selector : selectors) {
    // The least used label tells groups apart best: app=postgres does not, instance=shop does.
    std::string best = ns;
    std::size_t fewest = SIZE_MAX;
    for (const kube::Requirement& requirement : selector.requirements) {
      if (requirement.op != kube::Requirement::Operator::kIn || requirement.values.size() != 1) continue;
      std::string anchor = Anchor(ns, requirement.key, requirement.values[0]);
      const auto found = by_anchor_.find(anchor);
      if (const std::size_t users = found == by_anchor_.end() ? 0 : found->second.size(); users < fewest) {
        fewest = users;
        best = std::move(anchor);
      }
    }
    anchors.push_back(std::move(best));
  }
  return anchors;
}

void Membership::SetGroup(const std::string& group, std::vector<kube::LabelSelector> selectors,
                          const std::function<Selected()>& scan) {
  const WriteLock lock(mutex_);
  if (const auto old = groups_.find(group); old != groups_.end()) {
    if (old->second.selectors == selectors) return;
    for (const std::string& anchor : old->second.anchors) {
      by_anchor_[anchor].erase(group);
      if (by_anchor_[anchor].empty()) by_anchor_.erase(anchor);
    }
    groups_.erase(old);
  }
  if (selectors.empty()) return;

  Entry& entry = groups_[group] = {.anchors = ChooseAnchors(kube::SplitKey(group).first, selectors)};
  entry.selectors = std::move(selectors);
  for (const std::string& anchor : entry.anchors) by_anchor_[anchor].insert(group);
  const Selected selected = scan();
  for (const kube::PodPtr& pod : selected.pods) entry.pods[pod->name] = pod;
  for (const kube::StatefulSetPtr& set : selected.sets) entry.sets[set->name] = set;
}

std::set<std::string> Membership::Selecting(const std::string& ns, const kube::Labels& labels) const {
  std::set<std::string> selecting;
  const auto consider = [&](const std::string& anchor) REQUIRES_SHARED(mutex_) {
    const auto found = by_anchor_.find(anchor);
    if (found == by_anchor_.end()) return;
    for (const std::string& group : found->second) {
      if (profiles::Selects(groups_.at(group).selectors, labels)) selecting.insert(group);
    }
  };
  consider(ns);
  for (const auto [key, value] : labels) consider(Anchor(ns, key, value));
  return selecting;
}

template <class T>
std::set<std::string> Membership::Move(std::map<std::string, std::shared_ptr<const T>> Entry::* list,
                                       const std::shared_ptr<const T>& before, const std::shared_ptr<const T>& after) {
  const WriteLock lock(mutex_);
  std::set<std::string> touched;
  if (before) touched = Selecting(before->ns, PodLabels(*before));
  for (const std::string& group : touched) (groups_.at(group).*list).erase(before->name);
  if (!after) return touched;
  for (const std::string& group : Selecting(after->ns, PodLabels(*after))) {
    (groups_.at(group).*list)[after->name] = after;
    touched.insert(group);
  }
  return touched;
}

std::set<std::string> Membership::Update(const kube::PodPtr& before, const kube::PodPtr& after) {
  return Move(&Entry::pods, before, after);
}

std::set<std::string> Membership::Update(const kube::StatefulSetPtr& before, const kube::StatefulSetPtr& after) {
  return Move(&Entry::sets, before, after);
}

std::set<std::string> Membership::GroupsSelecting(const std::string& ns, const kube::Labels& labels) const {
  const ReadLock lock(mutex_);
  return Selecting(ns, labels);
}

std::optional<Membership::Selected> Membership::Of(const std::string& group,
                                                   const std::vector<kube::LabelSelector>& selectors) const {
  const ReadLock lock(mutex_);
  const auto found = groups_.find(group);
  if (found == groups_.end() || found->second.selectors != selectors) return std::nullopt;
  Selected selected;
  for (const auto& [name, pod] : found->second.pods) selected.pods.push_back(pod);
  for (const auto& [name, set] : found->second.sets) selected.sets.push_back(set);
  return selected;
}

}  // namespace ballast::extender
