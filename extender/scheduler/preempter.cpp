#include "extender/scheduler/preempter.h"

#include <fmt/core.h>

#include <algorithm>

#include "extender/cluster/read_through.h"

namespace ballast::extender {
namespace {

constexpr Duration kTimeForPreemption = 4200ms;  // the scheduler waits 5 s
// An offer is held, and a scheduler that keeps asking without taking it would keep that hold alive. So offers stop
// after a while, for long enough that the last hold lapses and a drain, which retries every 5 to 10 s, gets its turn.
constexpr Duration kOffering = 5s;
constexpr Duration kOfferingAndResting = kOffering + api::kHoldLifetime + 15s;

}  // namespace

struct Preempter::Attempt {
  struct Cause {
    rules::Refusal refusal;
    bool enforced = true;
  };

  kube::PodPtr pod;
  MonoTime deadline;
  std::vector<PreemptRequest::Candidate> candidates;
  std::vector<rules::PreemptionOption> options;  // in step with `candidates`, once the victims are found
  std::map<std::string, Cause> causes;           // by group
  Status unchecked;                              // why an option was dropped whose victim could be anybody's member

  // Returns whether a refusal stands.
  bool Note(const gate::Verdict& verdict) {
    for (const gate::GroupRefusal& each : verdict.refusals) {
      causes.try_emplace(
          each.group,
          Cause{{each.refusal.reason, "a member cannot be preempted: " + each.refusal.message}, each.Stands()});
    }
    return verdict.Standing() != nullptr;
  }
};

Result<std::vector<PreemptRequest::Candidate>> Preempter::Preempt(const PreemptRequest& request) {
  if (!view_.Cached().Loaded()) return Error{"it has not read the cluster yet"};
  Attempt attempt{request.pod, MonoNow() + kTimeForPreemption, request.candidates};
  if (const Status status = KeepWherePreemptorMayLand(attempt); !status) return status.error();
  if (const Status status = FindVictims(attempt); !status) return status.error();
  KeepSpareable(attempt);
  for (const auto& [group, cause] : attempt.causes) {
    // Dropping some options is routine; only a pod that is left with none has been refused.
    if (attempt.candidates.empty() || !cause.enforced)
      reporter_.Refused(Action::kPreemption, group, *request.pod, cause.refusal, cause.enforced);
  }
  if (attempt.candidates.empty() && !attempt.unchecked) return attempt.unchecked.error();
  return std::move(attempt.candidates);
}

Status Preempter::KeepWherePreemptorMayLand(Attempt& attempt) const {
  const kube::Pod& pod = *attempt.pod;
  const auto topology = view_.Nodes();
  const std::set<std::string> groups = view_.GroupKeysOf(pod);
  std::vector<OfferPtr> offers = offers_.OfSiblings(groups, pod.uid);
  std::erase_if(offers, [now = MonoNow()](const OfferPtr& offer) { return offer->Expired(now); });
  // A sibling that preempted a moment ago is headed for its nominated node, which the cache may not show yet.
  std::vector<groups::Query> queries;
  for (const std::string& key : groups) {
    const api::GroupPtr group = view_.Cached().groups.Get(key);
    if (!group) continue;
    for (const kube::LabelSelector& selector : view_.Profiles().SelectorsOf(group->spec))
      queries.push_back({kube::kPods, pod.ns, "", selector});
  }
  const auto listed = reads_.Read(queries, attempt.deadline);
  if (!listed) return listed;
  for (const kube::PodPtr& sibling : groups::Among<kube::Pod>(*listed, queries)) {
    const auto node =
        sibling->AwaitsNode() && sibling->uid != pod.uid ? topology->Find(sibling->nominated_node) : std::nullopt;
    if (node) offers.insert(offers.begin(), std::make_shared<const Offer>(Offer{sibling, {}, topology, {*node}}));
  }

  const auto placement = PodPlacement::Of(view_, api_.Until(attempt.deadline), attempt.pod, offers, topology);
  if (!placement) return placement;
  std::erase_if(attempt.candidates, [&](const PreemptRequest::Candidate& candidate) {
    const auto obstacle = placement->Check(topology->Find(candidate.node).value_or(rules::kNoNode));
    if (obstacle)
      attempt.causes.try_emplace(placement->Groups()[obstacle->group].Key(),
                                 Attempt::Cause{placement->Explain(*obstacle)});
    return obstacle.has_value();
  });
  return {};
}

Status Preempter::FindVictims(Attempt& attempt) const {
  const Caches& caches = view_.Cached();
  std::vector<PreemptRequest::Candidate> understood;
  for (PreemptRequest::Candidate& candidate : attempt.candidates) {
    rules::PreemptionOption option{candidate.node, caches.pods.By(caches.pods_by_node, candidate.node),
                                   candidate.budget_violations};
    std::erase_if(option.victims,
                  [&](const kube::PodPtr& pod) { return std::ranges::count(candidate.victim_uids, pod->uid) == 0; });
    // A victim that the cache lacks could be anybody's member.
    if (option.victims.size() != candidate.victim_uids.size()) continue;
    for (const kube::PodPtr& victim : option.victims) {
      // A StatefulSet's pod may be in a group that the caches do not show yet.
      option.needs_approval = option.needs_approval || victim->owner_kind == kube::kStatefulSets.kind;
      if (option.needs_approval) break;
      const auto found = FactsAbout(view_, api_.Until(attempt.deadline), victim);
      if (!found) return found;
      option.needs_approval = !found->empty();
    }
    attempt.options.push_back(std::move(option));
    understood.push_back(std::move(candidate));
  }
  attempt.candidates = std::move(understood);
  return {};
}

void Preempter::KeepSpareable(Attempt& attempt) {
  std::vector<PreemptRequest::Candidate> kept;
  for (const std::size_t index : rules::RankOptions(attempt.options)) {
    const rules::PreemptionOption& option = attempt.options[index];
    if (!option.needs_approval || (kept.empty() && Approve(attempt, option)))
      kept.push_back(std::move(attempt.candidates[index]));
  }
  attempt.candidates = std::move(kept);
}

bool Preempter::Approve(Attempt& attempt, const rules::PreemptionOption& option) {
  gate::Disruption disruption{gate::Disruption::Kind::kPreemption};
  std::vector<rules::Group> cached;
  std::map<std::string, kube::PodPtr> victims;  // by group
  Status looked_up;
  for (const kube::PodPtr& victim : option.victims) {
    disruption.pods.push_back({victim->ns, victim->name, victim->uid});
    // What it cannot look up here is read again below.
    auto found = GroupsWith(view_, api_.Until(attempt.deadline), victim);
    if (!found) looked_up = found;
    for (rules::Group& group : found ? *std::move(found) : std::vector<rules::Group>()) {
      if (victims.try_emplace(group.Key(), victim).second) cached.push_back(std::move(group));
    }
  }
  // The caches are enough to refuse, which keeps the reads for an option that has a chance.
  gate::Verdict foreseen = gate::Judge(disruption, cached, {}, view_.Now());
  for (const rules::Group& group : cached) {
    if (group.quorum.OnlyWarns() || !MustRest(group.Key())) continue;
    foreseen.refusals.push_back(
        {group.Key(),
         {rules::Reason::kOfferNotTaken,
          fmt::format("group {} offered a member that the scheduler did not take, and offers none "
                      "for a minute so that drains get their turn",
                      group.Key())}});
  }
  if (foreseen.Standing() != nullptr) return !attempt.Note(foreseen);

  const auto verdict = approvals_.Decide(disruption, attempt.deadline);
  if (!verdict) {
    gate::Verdict unknown;
    for (const rules::Group& group : cached) {
      unknown.refusals.push_back(
          {group.Key(),
           {rules::Reason::kStateUnknown, "its quorum cannot be checked: " + verdict.error().message},
           group.quorum.OnlyWarns()});
    }
    if (!looked_up) attempt.unchecked = looked_up;
    return !attempt.Note(unknown) && looked_up;
  }
  if (attempt.Note(*verdict)) return false;
  const MonoTime now = MonoNow();
  const Lock lock(mutex_);
  std::erase_if(offered_, [now](const auto& entry) { return now >= entry.second.at + kOfferingAndResting; });
  for (const auto& [group, victim] : victims) offered_.try_emplace(group, Offered{victim, now});
  return true;
}

bool Preempter::MustRest(const std::string& group) {
  const Lock lock(mutex_);
  const auto found = offered_.find(group);
  if (found == offered_.end()) return false;
  const Offered& offered = found->second;
  const kube::PodPtr victim = view_.Pod(offered.victim->ns, offered.victim->name);
  const bool taken = !victim || victim->uid != offered.victim->uid || victim->deleting;
  const auto age = MonoNow() - offered.at;
  if (!taken && age < kOfferingAndResting) return age >= kOffering;
  offered_.erase(found);
  return false;
}

}  // namespace ballast::extender
