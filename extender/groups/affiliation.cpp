#include "extender/groups/affiliation.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/groups/assess.h"

namespace ballast::extender {

Result<std::vector<rules::Group>> GroupsOf(const View& view, const Workloads& workloads, const kube::PodPtr& pod,
                                           const std::vector<kube::PodPtr>& in_flight) {
  std::vector<rules::Group> found;
  for (const std::string& key : view.GroupsSelecting(pod->ns, pod->labels)) {
    const api::GroupPtr group = view.Cached().groups.Get(key);
    if (!group) continue;
    groups::Facts facts = view.FactsOf(group);
    const auto selectors = in_flight.empty() ? std::vector<kube::LabelSelector>() : profiles::SelectorsOf(group->spec);
    for (const kube::PodPtr& other : in_flight) {
      const auto same = [&](const kube::PodPtr& cached) { return cached->uid == other->uid; };
      if (other->ns == pod->ns && profiles::Selects(selectors, other->labels) && std::ranges::none_of(facts.pods, same))
        view.Include(other, facts);
    }
    view.Include(pod, facts);
    found.push_back(groups::Assess(facts));
  }
  if (found.empty()) {
    const auto expected = workloads.Expected(pod);
    if (!expected) return expected.error();
    if (*expected) {
      rules::Group& group = found.emplace_back(groups::Assess(**expected));
      if (!group.unusable) {
        group.unusable = {
            rules::Reason::kGroupMissing,
            fmt::format("the quorum of {} is not known until Ballast has made its ReplicaGroup", group.Key())};
      }
    }
  }
  std::erase_if(found, [&](const rules::Group& group) { return group.FindPod(pod->uid) == nullptr; });
  return found;
}

}  // namespace ballast::extender
