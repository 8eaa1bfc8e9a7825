#include "common/rules/quorum/placement/keep_apart.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/base/json_view.h"

namespace ballast::rules {
namespace {

using Operator = kube::Requirement::Operator;

constexpr std::string_view kPodNameLabel = "statefulset.kubernetes.io/pod-name";

kube::Requirement NotExempt() { return {std::string(kMayShareLabel), Operator::kDoesNotExist}; }

// A replacement, or the first sign of a scale-up that the group's size does not show yet.
bool Surplus(const Group& group, const Member& member) {
  std::set<std::string_view> seated;
  for (const Member& each : group.members) {
    if (each.TakesSeat() && each.pod && !each.pod->deleting) seated.insert(each.name);
  }
  return member.scaled_away || member.pod->annotations.Has(api::kReplacesAnnotation) ||
         std::ssize(seated) > group.PlannedVoters();
}

// A StatefulSet's members go by name, which leaves out both other pods with their labels and those of a scale-up.
kube::LabelSelector Rivals(const Group& group, kube::LabelSelector selector) {
  selector.requirements.push_back(NotExempt());
  kube::Requirement named{std::string(kPodNameLabel), Operator::kIn};
  for (const Member& member : group.members) {
    if (!member.TakesSeat()) continue;
    const std::string_view name = member.pod ? member.pod->labels.Get(kPodNameLabel) : std::string_view(member.name);
    if (name.empty() || !kube::IsLabelValue(name)) return selector;
    named.values.emplace_back(name);
  }
  selector.requirements.push_back(std::move(named));
  return selector;
}

bool Reaches(const Member& member, const VolumeAffinities& affinity_of, const kube::Node& node) {
  return std::ranges::all_of(member.claims, [&](const std::string& claim) {
    const auto nodes = affinity_of(claim);
    return !nodes || nodes->Matches(node.name, node.labels);
  });
}

// Whether one of the terms keeps `target` out of a domain that the two nodes share.
bool Repels(const ApartTerms& terms, const kube::Pod& holder, const kube::Pod& target, const kube::Node& one,
            const kube::Node& other) {
  const auto held = terms.find(holder.name);
  return held != terms.end() && std::ranges::any_of(held->second, [&](const ApartTerm& term) {
           return one.labels.Has(term.key) && one.labels.Find(term.key) == other.labels.Find(term.key) &&
                  term.selector.Matches(target.labels);
         });
}

}  // namespace

Separation Separate(const Topology& topology, const Group& group, const Member& member,
                    const VolumeAffinities& affinity_of, const kube::LabelSelector& members) {
  const bool asked = group.quorum.native_anti_affinity == true;
  const int cap = group.DomainCap();
  if (!asked || group.quorum.OnlyWarns() || group.unusable || (cap > 1 && cap >= group.PlannedVoters()) ||
      !member.TakesSeat() || Surplus(group, member)) {
    return {.may_share = asked || std::ranges::any_of(group.members, [&](const Member& other) {
                           return &other != &member && other.pod && other.pod->annotations.Has(kKeptApartAnnotation);
                         })};
  }
  Separation separation{.from = Rivals(group, members), .most_together = cap};
  for (const std::string& key : group.quorum.TopologyKeys()) {
    const auto pin = PinnedDomain(topology, member, affinity_of, key);
    if (!pin) {
      separation.keys.push_back(key);
    } else if (std::ranges::any_of(group.members, [&](const Member& other) {
                 return other.name != member.name && DomainOf(topology, other, affinity_of, key) == pin;
               })) {
      separation.may_share = true;
    }
  }
  return separation;
}

std::vector<ApartTerm> ParseApartTerms(JsonView pod) {
  std::vector<ApartTerm> terms;
  for (const JsonView term :
       pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].Items()) {
    auto selector = kube::ParseLabelSelector(term["labelSelector"]);
    if (selector && std::ranges::count(selector->requirements, NotExempt()) > 0)
      terms.push_back({term["topologyKey"].String(), *std::move(selector)});
  }
  return terms;
}

std::optional<Repulsion> FindRepulsion(const Topology& topology, const Group& group, const Member& member,
                                       const VolumeAffinities& affinity_of, const ApartTerms& terms) {
  const Placement placement(topology, group, member, affinity_of);
  const kube::Pod& pod = *member.pod;
  bool any_allowed = false;
  for (NodeId id = 0; id < topology.Nodes().size(); ++id) {
    const kube::Node& node = topology.At(id);
    if (placement.Check(id) || !node.ready || node.draining || !Reaches(member, affinity_of, node)) continue;
    any_allowed = true;
    const auto repels = [&](const Member& other) {
      return other.pod && other.node &&
             (Repels(terms, *other.pod, pod, node, *other.node) || Repels(terms, pod, *other.pod, node, *other.node));
    };
    if (std::ranges::none_of(group.members, repels)) return std::nullopt;
  }
  if (!any_allowed) return std::nullopt;
  return Repulsion{
      "a required pod anti-affinity keeps it from every node that Ballast allows, since the pod was created before it "
      "was known to need a sibling's domain",
      fmt::format("delete the waiting pod, so that it is made anew: kubectl delete pod -n {} {}. If the class or the "
                  "pod template has such a rule, take it out first",
                  group.ns, pod.name)};
}

}  // namespace ballast::rules
