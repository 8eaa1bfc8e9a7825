#include "tests/unit/simulation/batch.h"

#include <fmt/core.h>

#include <algorithm>

namespace ballast::simulation {
namespace {

using Kind = Petition::Kind;

// A pod may be replaced between two reads, and then a name stands for both.
std::vector<kube::PodPtr> VictimsOf(const gate::Disruption& disruption, const groups::Snapshot& cluster,
                                    std::span<const rules::Group> groups) {
  std::vector<kube::PodPtr> victims;
  const auto consider = [&](const kube::PodPtr& pod) {
    if (!pod || std::ranges::count(victims, pod->uid, &kube::Pod::uid) > 0) return;
    if (disruption.scaled
            ? pod->BelongsTo(kApplication) && pod->Ordinal() >= disruption.scaled->replicas
            : std::ranges::any_of(disruption.pods, [&](const gate::PodRef& ref) { return ref.Names(*pod); }))
      victims.push_back(pod);
  };
  for (const rules::Group& group : groups) {
    for (const rules::Member& member : group.members) consider(member.pod);
  }
  if (disruption.scaled) return victims;
  for (const gate::PodRef& ref : disruption.pods) consider(cluster.Pod(ref.ns, ref.name));
  return victims;
}

// Keeps two sets of books. A hold's node, which only a binding uses, says which of them it is in.
void WithHoldsApart(bool second_book, std::span<rules::Group> groups, const std::function<void()>& judge) {
  const std::string book = second_book ? "apart" : "";
  const auto hidden = [&](const api::Hold& hold) { return hold.node != book; };
  std::vector<std::vector<api::Hold>> all;
  for (rules::Group& group : groups) {
    all.push_back(group.holds);
    std::erase_if(group.holds, hidden);
  }
  judge();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (api::Hold hold : std::exchange(groups[i].holds, all[i])) {
      hold.node = book;
      if (std::ranges::count(all[i], hold) == 0) groups[i].holds.push_back(std::move(hold));
    }
  }
}

}  // namespace

std::string Petition::Name() const {
  if (Is(Kind::kScaleDown)) return fmt::format("the scale-down to {}", disruption.scaled->replicas);
  std::string name = Is(Kind::kEviction) ? "the eviction of"
                     : Is(Kind::kDelete) ? "the delete of"
                                         : "the preemption of";
  for (const gate::PodRef& pod : disruption.pods) name += " " + pod.name;
  return name;
}

Batch::Batch(Trial& trial, World& world, Replica& replica, std::list<Petition> petitions)
    : trial_(trial), world_(world), replica_(replica), petitions_(std::move(petitions)) {
  std::vector<const gate::Request*> batch;
  batch.reserve(petitions_.size());
  for (Petition& petition : petitions_) batch.push_back(&requests_.emplace_back(RequestFor(petition)));
  ledger_.emplace(
      SteppedLedger::Backend{[this](const groups::Query& query) { return Read(query); },
                             [this](const profiles::Facts& facts) { return world_.Probe(facts.pods); },
                             [this](const gate::Ledger::Entry& entry) { return Write(entry); },
                             [this](const api::ReplicaGroup& group) { return replica_.FollowGroupsPast(group); }},
      replica, std::move(batch));
}

gate::Request Batch::RequestFor(Petition& petition) {
  gate::Request request = gate::ToJudge(petition.disruption, petition.verdict);
  request.decide = [this, &petition, real = request](const groups::Snapshot& cluster, std::span<rules::Group> groups) {
    petition.truth = attempt_.value_or(world_.Now());
    petition.truth.needed = world_.LeastNeededSince(petition.truth.at);
    petition.victims = VictimsOf(petition.disruption, cluster, groups);
    petition.before_group = std::ranges::any_of(groups, [](const rules::Group& group) {
      return group.unusable && group.unusable->reason == rules::Reason::kGroupMissing;
    });
    Decide(petition, real, cluster, groups);
    decided_ = true;
  };
  return request;
}

void Batch::Decide(Petition& petition, const gate::Request& real, const groups::Snapshot& cluster,
                   std::span<rules::Group> groups) const {
  const auto judge = [&] { real.decide(cluster, groups); };
  if (trial_.sabotage == Sabotage::kDeletesHeldApart) return WithHoldsApart(petition.Is(Kind::kDelete), groups, judge);
  if (trial_.sabotage == Sabotage::kScaleDownsHeldApart)
    return WithHoldsApart(petition.Is(Kind::kScaleDown), groups, judge);
  if (trial_.sabotage != Sabotage::kGroupsJudgedApart) return judge();
  petition.verdict = {};
  for (std::size_t i = 0; i < groups.size() && petition.verdict.Standing() == nullptr; ++i)
    real.decide(cluster, groups.subspan(i, 1));
}

groups::Objects Batch::Read(const groups::Query& query) {
  if (std::exchange(decided_, false) || !attempt_) attempt_ = world_.Now();
  world_.Trace("  the batch of {} reads {} {}", petitions_.front().Name(), query.kind.plural, query.name);
  const bool cached = (trial_.sabotage == Sabotage::kCachedReads && query.kind == kube::kPods) ||
                      (trial_.sabotage == Sabotage::kCachedClasses && query.kind == kube::kSchedulingClasses) ||
                      (trial_.sabotage == Sabotage::kCachedGroups && query.kind == kube::kReplicaGroups);
  return world_.Api().Answer(query, cached ? replica_.Seen() : world_.Api().Latest());
}

Status Batch::Write(const gate::Ledger::Entry& entry) {
  const api::ReplicaGroup& read = *entry.group;
  if (!world_.WriteGroup(read, [&](api::ReplicaGroup& group) { group.holds = entry.holds; })) {
    ++trial_.coverage.conflicts;
    return Error{"conflict", 409};
  }
  for (const api::Hold& hold : entry.holds) {
    const auto anothers = [&](const api::Hold& old) {
      return old.uid == hold.uid && std::ranges::count(own_, std::pair(read.name, old)) == 0;
    };
    if (std::ranges::none_of(read.holds, anothers)) own_.emplace_back(read.name, hold);
  }
  return {};
}

bool Batch::Advance() {
  if (!ledger_->Advance(trial_.dice)) return false;
  CheckNoHoldIsLeft();
  trial_.coverage.batches += petitions_.size() > 1 ? 1 : 0;
  return true;
}

void Batch::CheckNoHoldIsLeft() const {
  for (const auto& entry : own_) {
    const api::Hold& hold = entry.second;
    const auto grants = [&](const Petition& petition) { return petition.Granted() && petition.Dooms(hold.uid); };
    if (world_.Living({kNamespace, hold.pod, hold.uid}) == nullptr || std::ranges::any_of(petitions_, grants)) continue;
    if (std::ranges::count(world_.Live().Group(kNamespace, entry.first)->holds, hold) > 0)
      throw Violation(fmt::format("a refusal left a hold for {} in group {}", hold.pod, entry.first));
  }
}

}  // namespace ballast::simulation
