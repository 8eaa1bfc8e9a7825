#include "tests/unit/simulation/replica.h"

#include "common/gate/ledger.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"

namespace ballast::simulation {

Replica::Replica(Trial& trial, World& world)
    : Snapshot(world.Live().Profiles()),
      trial_(trial),
      world_(world),
      seen_(world.Api().Latest()),
      view_(Profiles(), world.Api(), seen_, world.elapsed),
      clock_(trial.sabotage == Sabotage::kHoldsNeverExpire ? Duration(10'000h) : api::kHoldLifetime) {}

void Replica::Follow() {
  for (const Watch watch : kWatches) {
    if (watch != stalled)
      FollowTo(watch, seen_.at(watch) + trial_.dice.Below(world_.Api().Latest().at(watch) - seen_.at(watch) + 1));
  }
}

bool Replica::FollowGroupsPast(const api::ReplicaGroup& group) {
  const auto past = [&] {
    const api::GroupPtr cached = Group(group.ns, group.name);
    return cached && cached->resource_version != group.resource_version;
  };
  while (!past() && stalled != kGroupWatch && seen_.at(kGroupWatch) < world_.Api().Latest().at(kGroupWatch))
    ++seen_.at(kGroupWatch);
  return past();
}

void Replica::Confirm() {
  for (const Watch watch : {kPodWatch, kSetWatch}) {
    if (watch == stalled) stalled.reset();
    FollowTo(watch, world_.Api().Latest().at(watch));
  }
}

void Replica::FollowTo(Watch watch, std::size_t revision) {
  const std::size_t from = std::exchange(seen_.at(watch), revision);
  if (watch != kPodWatch || from == revision) return;
  const groups::Objects& after = world_.Api().At(watch, revision);
  for (const kube::ObjectPtr& pod : world_.Api().At(watch, from))
    offers.OnPodChange(std::static_pointer_cast<const kube::Pod>(pod), Named<kube::Pod>(after, pod->name));
  for (const kube::ObjectPtr& pod : after) offers.OnPodChange(nullptr, std::static_pointer_cast<const kube::Pod>(pod));
}

void Replica::ClearHolds() {
  const auto exists = [this](const api::Hold& hold) {
    const kube::PodPtr pod = world_.Live().Pod(kNamespace, hold.pod);
    return pod && pod->uid == hold.uid;
  };
  for (const api::GroupPtr& group : All<api::ReplicaGroup>(kNamespace)) {
    if (group->holds.empty()) continue;
    const std::vector<api::Hold> kept = *gate::HoldsToKeep(groups::Assess(groups::FactsOf(*this, group)), exists);
    if (kept.size() != group->holds.size())
      world_.WriteGroup(*group, [&](api::ReplicaGroup& stored) { stored.holds = kept; });
  }
}

}  // namespace ballast::simulation
