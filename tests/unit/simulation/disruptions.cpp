#include "tests/unit/simulation/disruptions.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/gate/exemptions.h"

namespace ballast::simulation {
namespace {

using Kind = Petition::Kind;

bool Throughout(const std::optional<Duration>& since, const Petition& petition) {
  return since && *since < petition.truth.at;
}

// A member that is not Ready, or is being scaled away, may always be deleted, even if it still votes.
bool Waived(const Petition& petition, const TruePod& victim) {
  return (petition.Is(Kind::kDelete) || petition.Is(Kind::kScaleDown)) &&
         !(Throughout(victim.ready_since, petition) && Throughout(victim.wanted_since, petition));
}

}  // namespace

void Disruptions::Evict(Replica& replica, const std::string& name, bool dry_run) {
  Evict(replica, gate::PodRef{kNamespace, name}, dry_run);
}

void Disruptions::Evict(Replica& replica, const gate::PodRef& pod, bool dry_run) {
  waiting_.emplace_back(&replica, Petition{{Kind::kEviction, {pod}, dry_run}, world_.elapsed});
}

void Disruptions::EvictUnchecked(const gate::PodRef& pod, Truth truth) {
  const kube::PodPtr victim = world_.Live().Pod(pod.ns, pod.name);
  if (!victim || !pod.Names(*victim)) return;
  truth.needed = world_.LeastNeededSince(truth.at);
  approved_.push_back(
      {{.disruption = {Kind::kEviction, {pod}}, .asked = world_.elapsed, .victims = {victim}, .truth = truth}});
}

void Disruptions::Preempt(Replica& replica) {
  std::vector<kube::PodPtr> pods = replica.All<kube::Pod>(kNamespace);
  std::erase_if(pods, [](const kube::PodPtr& pod) { return pod->node.empty(); });
  gate::Disruption disruption{gate::Disruption::Kind::kPreemption};
  for (std::size_t left = 1 + trial_.dice.Below(2); left > 0 && !pods.empty(); --left) {
    const auto victim = trial_.dice.Position(pods);
    disruption.pods.push_back({kNamespace, (*victim)->name, (*victim)->uid});
    pods.erase(victim);
  }
  if (!disruption.pods.empty()) waiting_.emplace_back(&replica, Petition{std::move(disruption), world_.elapsed});
}

void Disruptions::Delete(Replica& replica, const TruePod& pod, bool dry_run) {
  AskToDelete(replica, pod, dry_run, false);
}

void Disruptions::Control(Replica& replica) {
  const TruePod* pod = world_.Unwanted();
  const auto its_own = [](const Petition& petition) { return petition.by_controller; };
  if (pod == nullptr || std::ranges::any_of(waiting_, its_own, &std::pair<Replica*, Petition>::second) ||
      std::ranges::any_of(batches_,
                          [&](const Batch& batch) { return std::ranges::any_of(batch.Petitions(), its_own); }) ||
      std::ranges::any_of(approved_, its_own, &Approval::petition))
    return;
  AskToDelete(replica, *pod, false, true);
}

void Disruptions::AskToDelete(Replica& replica, const TruePod& pod, bool dry_run, bool by_controller) {
  const char* user = by_controller ? "system:serviceaccount:kube-system:statefulset-controller" : "someone";
  if (!gate::IsExempt(user, *world_.Live().Pod(kNamespace, pod.name))) {
    waiting_.emplace_back(
        &replica, Petition{{Kind::kDelete, {{kNamespace, pod.name, pod.uid}}, dry_run}, world_.elapsed, by_controller});
  } else if (!dry_run) {
    // At once, since the API server would ask again about a pod that had changed.
    world_.Delete(pod.name, true);
  }
}

void Disruptions::Scale(Replica& replica, int replicas) {
  const kube::StatefulSetPtr set = world_.Live().Set(kNamespace, kApplication);
  if (replicas > set->replicas) world_.Scale(replicas);
  if (replicas >= set->replicas) return;
  // As the webhook does, it finds the groups by the highest pod in its cache, and by the lowest.
  gate::Disruption disruption{
      Kind::kScaleDown, {}, false, std::make_shared<const kube::StatefulSet>(world_.SetOf(replicas))};
  for (const kube::PodPtr& pod : replica.All<kube::Pod>(kNamespace)) {
    if (pod->BelongsTo(kApplication) && !pod->deleting) disruption.pods = {{kNamespace, pod->name}};
  }
  disruption.pods.push_back({kNamespace, MemberName(0)});
  waiting_.emplace_back(&replica, Petition{std::move(disruption), world_.elapsed, false, set});
}

bool Disruptions::Serve() {
  // One replica may have several batches under way, since it queues requests by what its cache knows of them.
  if (!waiting_.empty() && trial_.dice.OneIn(batches_.empty() ? 2 : 6)) {
    Replica* replica = waiting_.front().first;
    std::list<Petition> petitions;
    for (const auto& [asked, petition] : waiting_) {
      if (asked == replica) petitions.push_back(petition);
    }
    waiting_.remove_if([&](const auto& entry) { return entry.first == replica; });
    batches_.emplace_back(trial_, world_, *replica, std::move(petitions));
    return false;
  }
  if (batches_.empty()) return false;
  if (const auto batch = trial_.dice.Position(batches_); batch->Advance()) {
    for (const Petition& petition : batch->Petitions()) Conclude(petition, batch->Owner());
    batches_.erase(batch);
  }
  return true;
}

void Disruptions::Conclude(const Petition& petition, const Replica& replica) {
  const gate::GroupRefusal* standing = petition.verdict.Standing();
  world_.Trace("{} is {}", petition.Name(),
               standing != nullptr  ? "refused: " + standing->refusal.message
               : petition.Granted() ? "approved"
                                    : "a dry run");
  NoteCoverage(petition, replica);
  if (standing != nullptr && standing->switchover == gate::GroupRefusal::Switchover::kToBeRequested &&
      !petition.disruption.dry_run) {
    const api::GroupPtr asked = world_.Live().Group(kNamespace, kube::SplitKey(standing->group).second);
    world_.WriteGroup(*asked, [&](api::ReplicaGroup& group) {
      group.switchover.drain = {petition.victims.front()->uid, world_.Live().Now()};
    });
  }
  if (!petition.Granted() || (petition.victims.empty() && !petition.Is(Kind::kScaleDown))) return;
  approved_.push_back({petition, world_.ProtectedSince(petition.asked)});
  // A scale-down answers for every pod that was there to be seen.
  for (const auto& [name, pod] : world_.Pods()) {
    if (petition.Is(Kind::kScaleDown) && Throughout(pod.wanted_since, petition) &&
        pod.Ordinal() >= petition.disruption.scaled->replicas && !petition.Dooms(pod.uid))
      approved_.back().petition.victims.push_back(world_.Live().Pod(kNamespace, name));
  }
  // Approvals before this one could not foresee a delete that is never refused. Those after it must see its hold.
  for (const kube::PodPtr& victim : approved_.back().petition.victims) {
    const TruePod* pod = world_.Living(*victim);
    if (pod != nullptr && pod->voting_since && pod->wanted_since && Waived(petition, *pod)) world_.Upset();
  }
}

void Disruptions::CarryOut() {
  if (approved_.empty()) return;
  const auto approval = trial_.dice.Position(approved_);
  CarryOut(*approval);
  if (approval->petition.victims.empty()) approved_.erase(approval);
}

void Disruptions::CarryOut(Approval& approval) {
  std::vector<kube::PodPtr>& victims = approval.petition.victims;
  if (approval.petition.Is(Kind::kScaleDown)) {
    if (!Outdated(approval.petition)) CarryOutScaleDown(approval);
    return victims.clear();
  }
  const auto victim = trial_.dice.Position(victims);
  if (const TruePod* pod = world_.Living(**victim)) {
    trial_.coverage.disruptions += pod->Member() ? 1 : 0;
    world_.Delete((*victim)->name, approval.Held());
  }
  victims.erase(victim);
}

// A write to a StatefulSet that has changed meanwhile ends in a conflict.
bool Disruptions::Outdated(const Petition& petition) const {
  return petition.set && petition.set != world_.Live().Set(kNamespace, kApplication);
}

void Disruptions::CarryOutScaleDown(const Approval& approval) {
  const int replicas = approval.petition.disruption.scaled->replicas;
  // A hold names a pod, so there is none for a member whose pod is made between the approval and the write.
  for (const auto& [name, pod] : world_.Pods()) {
    if (pod.wanted_since && pod.Ordinal() >= replicas && (pod.voting_since || pod.ready_since) &&
        !(approval.Held() && approval.petition.Dooms(pod.uid)))
      world_.Upset();
  }
  world_.Scale(replicas);
}

void Disruptions::LoseOne() {
  if (!approved_.empty()) approved_.pop_front();
}

void Disruptions::Expire() {
  const auto over = [this](const Petition& petition) { return world_.elapsed >= petition.Expires(); };
  waiting_.remove_if([&](const auto& entry) { return over(entry.second); });
  batches_.remove_if([&](const Batch& batch) { return over(batch.Petitions().front()); });
  for (Approval& approval : approved_) {
    if (trial_.scenario.slow_api && over(approval.petition)) CarryOut(approval);
  }
  approved_.remove_if([&](const Approval& approval) { return over(approval.petition) || Outdated(approval.petition); });
}

void Disruptions::Abandon(const Replica& replica) {
  waiting_.remove_if([&](const auto& entry) { return entry.first == &replica; });
  batches_.remove_if([&](const Batch& batch) { return &batch.Owner() == &replica; });
}

void Disruptions::Check(bool switching) const {
  for (const auto& [petition, binding] : approved_) {
    if (!binding) continue;
    for (const kube::PodPtr& victim : petition.victims) {
      if (const TruePod* pod = world_.Living(*victim); pod != nullptr && !Waived(petition, *pod))
        CheckVictim(petition, *pod, switching);
    }
  }
}

// A member that is being scaled away does not stay, since nothing will refuse its delete. An approval that is not
// held counts as an upset, once it takes effect.
int Disruptions::CountStaying(const Petition& own, std::optional<Duration> TruePod::* since, int ordinals,
                              bool scale_downs) const {
  return static_cast<int>(std::ranges::count_if(world_.Pods(), [&](const auto& entry) {
    const TruePod& pod = entry.second;
    const auto dooms = [&](const Approval& approval) {
      return (approval.Held() || &approval.petition == &own) &&
             (scale_downs || !approval.petition.Is(Kind::kScaleDown)) && approval.petition.Dooms(pod.uid);
    };
    return pod.*since && pod.wanted_since && pod.Ordinal() < ordinals && std::ranges::none_of(approved_, dooms);
  }));
}

// What others broke after an approval began to read is not its doing. Nor is the loss of a member that was down at some
// moment since then; but no other approval may count on that member.
void Disruptions::CheckVictim(const Petition& petition, const TruePod& victim, bool switching) const {
  const Truth& then = petition.truth;
  const Truth now = world_.Now();
  const int upsets = now.upsets - then.upsets;
  if (Throughout(victim.voting_since, petition)) {
    if (switching) throw Violation(petition.Name() + " may disrupt a switchover");
    const int voting = CountStaying(petition, &TruePod::voting_since, kMostMembers, true);
    if (const int needed = std::min(then.needed, now.needed); voting + upsets < needed) {
      throw Violation(fmt::format("{} leaves {} voters where {} are needed", petition.Name(), voting, needed));
    }
  }
  // The second group knows nothing of the application, and promises only Ready pods. Its limit is not for scale-downs.
  if (!trial_.scenario.overlap || petition.Is(Kind::kScaleDown) || !Throughout(victim.ready_since, petition) ||
      !Throughout(victim.wanted_since, petition))
    return;
  const int size = std::min(then.desired, now.desired);
  if (const int ready = CountStaying(petition, &TruePod::ready_since, size, false);
      ready + upsets + now.blips - then.blips < size - 1) {
    throw Violation(fmt::format("{} leaves {} of {} pods Ready, with maxUnavailable: 1", petition.Name(), ready, size));
  }
}

void Disruptions::NoteCoverage(const Petition& petition, const Replica& replica) const {
  const TruePod* victim = petition.victims.empty() ? nullptr : world_.Living(*petition.victims.front());
  if (victim == nullptr || !victim->wanted_since) return;
  const auto note = [](std::int64_t& count, bool happened) { count += happened ? 1 : 0; };
  const auto any_pod = [&](const auto& test) {
    return std::ranges::any_of(world_.Pods(), [&](const auto& entry) { return test(entry.second); });
  };
  const auto behind = [&](Watch watch) { return replica.Seen().at(watch) != world_.Api().Latest().at(watch); };
  const auto of_other_kind = [&](const Approval& other) {
    const Petition& first = other.petition;
    return first.Is(Kind::kDelete) != petition.Is(Kind::kDelete) && !first.Dooms(victim->uid) &&
           any_pod([&](const TruePod& pod) { return pod.voting_since && first.Dooms(pod.uid); });
  };
  const std::vector<gate::GroupRefusal>& refusals = petition.verdict.refusals;
  const bool refused = petition.verdict.Standing() != nullptr;
  const bool grouped = world_.Group() != nullptr;
  Coverage& seen = trial_.coverage;
  note(seen.repairs, petition.Is(Kind::kDelete) && petition.Granted() && !victim->voting_since);
  if (!victim->voting_since) return;
  if (grouped && world_.ProtectedSince(petition.asked) &&
      (petition.Is(Kind::kDelete) || petition.Is(Kind::kScaleDown)) && !Waived(petition, *victim)) {
    Coverage::Answers& answers = petition.Is(Kind::kScaleDown) ? seen.scale_downs
                                 : petition.by_controller      ? seen.rollouts
                                                               : seen.deletes;
    note(answers.approved, petition.Granted());
    note(answers.refused, refused);
  }
  note(seen.refusals, refused);
  note(seen.refused_for_other_kind, refused && std::ranges::any_of(approved_, of_other_kind));
  note(seen.scaled_away, any_pod([](const TruePod& pod) { return pod.voting_since && !pod.wanted_since; }));
  note(seen.joint_preemptions, petition.Is(Kind::kPreemption) && petition.victims.size() > 1);
  note(seen.beside_deployment, any_pod([](const TruePod& pod) { return pod.owner == TruePod::Owner::kDeployment; }));
  note(seen.beside_job, any_pod([](const TruePod& pod) { return pod.owner == TruePod::Owner::kJob; }));
  note(seen.sidecar_down, victim->sidecar_runs == false);
  note(seen.shrunk, world_.Shrunk());
  note(seen.groups_disagree, trial_.scenario.overlap && grouped && refused && refusals.size() == 1);
  note(seen.only_warned, !refused && !refusals.empty());
  note(seen.class_unseen, behind(kClassWatch));
  note(seen.group_missing, !grouped);
  note(seen.group_unseen, grouped && !replica.Group(kNamespace, kApplication));
  note(seen.stalled, replica.stalled && behind(*replica.stalled));
}

}  // namespace ballast::simulation
