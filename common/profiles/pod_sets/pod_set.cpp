#include "common/profiles/pod_sets/pod_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ballast::profiles {

PodSet::PodSet(const kube::Resource& resource, JsonView json)
    : OperatorObject(resource, json), shape(kube::ParseStatefulSet(json)) {
  shape.replicas = std::clamp(shape.replicas, 0, 1'000'000);
}

PodSet::PodSet(const OperatorRef& ref, std::span<const kube::PodPtr> pods) : OperatorObject(ref.kind, {}) {
  ns = shape.ns = pods.front()->ns;
  name = shape.name = ref.name;
  for (const kube::Labels::Entry label : pods.front()->labels) {
    const auto has_it = [&](const kube::PodPtr& pod) { return pod->labels.Find(label.first) == label.second; };
    if (std::ranges::all_of(pods, has_it)) shape.pod_labels.Set(label.first, label.second);
  }
  shape.selector = kube::LabelSelector::Equals(shape.pod_labels);
  shape.replicas = static_cast<int>(pods.size());
}

std::vector<Draft> PodSet::Drafts() const { return {{name, {.selector = shape.selector}}}; }

void PodSet::Enrol(const Facts& /*facts*/, rules::Reading& reading) const {
  const int size = deleting ? 0 : shape.replicas;
  reading.desired_voters = reading.desired_voters.value_or(0) + size;
  std::set<std::string> wanted;
  for (const Seat& seat : seats.value_or(std::vector<Seat>())) wanted.insert(seat.name);
  const bool all_named = seats && std::ssize(*seats) == size;
  int staying = 0;
  for (rules::Member& member : reading.members) {
    const auto owner = member.pod ? PodSetOf(*member.pod) : std::nullopt;
    const bool seated = wanted.erase(member.name) > 0;
    if (!owner || owner->name != name) continue;
    member.scaled_away = size == 0 || (all_named && !seated);
    staying += member.scaled_away || member.pod->deleting ? 0 : 1;
  }
  // It is being scaled down, and only its controller knows which pods are to go.
  reading.stopping |= staying > size;
  if (!seats || size == 0) return;
  for (const Seat& seat : *seats) {
    if (wanted.contains(seat.name))
      reading.members.push_back({.name = seat.name, .health = rules::Health::kAbsent, .claims = seat.claims});
  }
}

void PodSet::Number(int first, const std::function<bool(std::int64_t)>& skipped) {
  // Bounds the work that an absurd size can cause.
  constexpr int kMostOrdinals = 1024;
  seats.emplace();
  for (std::int64_t ordinal = first; ordinal - first < kMostOrdinals && std::ssize(*seats) < shape.replicas;
       ++ordinal) {
    if (skipped(ordinal)) continue;
    Seat& seat = seats->emplace_back(Seat{fmt::format("{}-{}", name, ordinal)});
    for (const std::string& claim : shape.claim_templates) seat.claims.push_back(claim + "-" + seat.name);
  }
}

}  // namespace ballast::profiles
