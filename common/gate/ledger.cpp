#include "common/gate/ledger.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/groups/live_snapshot.h"
#include "common/rules/quorum/holds.h"

namespace ballast::gate {
namespace {

using FactsByKey = std::map<std::string, profiles::Facts>;

// The caller's cache may know none of the pods that a StatefulSet has now.
std::vector<kube::PodPtr> PodsOf(const groups::Snapshot& cluster, const Request& request) {
  std::vector<kube::PodPtr> pods;
  const kube::StatefulSetPtr set = request.all_of ? cluster.Set(request.all_of->ns, request.all_of->name) : nullptr;
  if (set) {
    pods = cluster.SelectedBy({{.ns = set->ns}, {.selector = set->selector}}).pods;
    std::erase_if(pods, [&](const kube::PodPtr& pod) { return !pod->BelongsTo(set->name); });
    return pods;
  }
  for (const PodRef& ref : request.pods) {
    kube::PodPtr pod = cluster.Pod(ref.ns, ref.name);
    if (request.absent && (!pod || pod->phase == kube::Pod::Phase::kFinished)) pod = request.absent;
    if (pod && ref.Names(*pod)) pods.push_back(std::move(pod));
  }
  return pods;
}

// The holds on a group's pods that are stored, and no longer in force.
std::vector<api::Hold> LapsedHolds(const groups::Snapshot& cluster, const profiles::Facts& facts) {
  std::vector<api::Hold> holds = facts.group->holds;
  // A join also heeds the groups that its StatefulSets had before.
  if (facts.stored && facts.group->StatefulSets().size() > 1) {
    for (const kube::StatefulSetPtr& set : facts.sets) {
      for (const api::GroupPtr& other : cluster.GroupsSelecting(set->ns, set->pod_labels))
        holds.insert(holds.end(), other->holds.begin(), other->holds.end());
    }
  }
  std::erase_if(holds, [&](const api::Hold& hold) {
    const auto same = [&](const api::Hold& other) { return other.uid == hold.uid && other.purpose == hold.purpose; };
    return std::ranges::count(facts.pods, hold.uid, &kube::Pod::uid) == 0 || std::ranges::any_of(facts.holds, same);
  });
  return holds;
}

FactsByKey Gather(const groups::Snapshot& cluster, std::span<const Request* const> batch) {
  FactsByKey found;
  std::set<std::string> seen;
  for (const Request* request : batch) {
    for (const kube::PodPtr& pod : PodsOf(cluster, *request)) {
      // Pods of one owner that the same groups select are members of the same groups, so one stands for them all.
      std::string kin =
          kube::Key(pod->ns, pod->owner_kind == kube::kStatefulSets.kind ? pod->owner_name.View() : pod->uid);
      for (const api::GroupPtr& group : cluster.GroupsSelecting(pod->ns, pod->labels))
        kin.append(" ").append(group->name);
      const auto has_it = [&](const auto& entry) {
        return std::ranges::count(entry.second.pods, pod->uid, &kube::Pod::uid) > 0;
      };
      if (!seen.insert(std::move(kin)).second && std::ranges::any_of(found, has_it)) continue;
      for (profiles::Facts& facts : groups::GroupsOf(cluster, pod)) {
        const auto [entry, added] = found.try_emplace(facts.group->Key(), facts);
        // A group that is yet to be made knows only the pods that asked.
        if (!has_it(*entry)) {
          entry->second.pods.push_back(pod);
          entry->second.nodes.merge(facts.nodes);
        }
      }
    }
  }
  return found;
}

// What the requests made of one group.
struct Decision {
  const profiles::Facts* facts = nullptr;
  std::vector<api::Hold> before;
  std::vector<api::Hold> after;

  std::vector<api::Hold> Added() const {
    std::vector<api::Hold> added = after;
    std::erase_if(added, [&](const api::Hold& hold) { return std::ranges::count(before, hold) > 0; });
    return added;
  }
};

bool HasLike(const std::vector<api::Hold>& holds, const api::Hold& hold) {
  return std::ranges::any_of(holds, [&](const api::Hold& each) {
    return each.uid == hold.uid && each.purpose == hold.purpose && each.node == hold.node;
  });
}

// A conflict only if nothing worse happened.
Status OutcomeOf(std::vector<Status> writes) {
  Status outcome;
  for (Status& written : writes) {
    if (!written && (outcome || outcome.error().Conflict())) outcome = std::move(written);
  }
  return outcome;
}

// One batch, over as many attempts as it takes. A conflict means that another attempt is due.
class Approval {
 public:
  Approval(Ledger& ledger, const groups::Snapshot& cache, std::span<const Request* const> batch)
      : ledger_(ledger), cache_(cache), batch_(batch) {}

  Status AttemptWithHoldsAhead() {
    const std::map<std::string, std::vector<api::Hold>> expected = Expect();
    if (ahead_.empty()) return Error::Stale("the cache expects no approval");

    groups::LiveSnapshot cluster(cache_, ledger_, groups::LiveSnapshot::UnseenGroups::kIgnored);
    for (const Ledger::Entry& entry : ahead_) cluster.Assume(entry.group);
    FactsByKey facts;
    std::future<std::vector<Status>> writing = ledger_.Write(ahead_);
    Status read = cluster.Settle([&] { facts = Gather(cluster, batch_); });
    Status written = OutcomeOf(writing.get());
    if (!read) return read;
    if (!written) return written.error().NotFound() ? Error::Stale("a cached group is gone") : written;
    const auto cached = [this](const Ledger::Entry& entry) { return ledger_.AwaitCachedAfter(*entry.group); };
    if (!std::ranges::all_of(ahead_, cached)) return Error::Stale("the cache is behind");
    if (Status learnt = Learn(cluster, facts); !learnt) return learnt;
    if (!std::ranges::equal(std::views::keys(facts), std::views::keys(expected)))
      return Error::Stale("the cache had other groups");

    std::vector<Ledger::Entry> corrections;
    for (const Decision& decision : Decide(cluster, facts)) {
      const api::ReplicaGroup& group = *decision.facts->group;
      const std::vector<api::Hold> needed = decision.Added();
      if (!std::ranges::all_of(needed, std::bind_front(HasLike, expected.at(group.Key()))))
        return Error::Stale("the cache expected other holds");
      const auto needless = [&, &own = added_[group.Key()]](const api::Hold& hold) {
        return std::ranges::count(own, hold) > 0 && !HasLike(needed, hold);
      };
      const api::GroupPtr current = cache_.Group(group.ns, group.name);
      std::vector<api::Hold> kept = current ? current->holds : std::vector<api::Hold>();
      if (std::erase_if(kept, needless) > 0) corrections.push_back({current, std::move(kept)});
    }
    return Write(corrections);
  }

  Status Attempt() {
    // A binding is checked for the groups that the cache knows, as the filter before it was.
    using enum groups::LiveSnapshot::UnseenGroups;
    groups::LiveSnapshot cluster(cache_, ledger_, NeedsHealth() ? kSought : kIgnored);
    FactsByKey facts;
    if (Status learnt = Learn(cluster, facts); !learnt) return learnt;
    std::vector<Ledger::Entry> entries;
    for (Decision& decision : Decide(cluster, facts)) {
      if (!decision.facts->stored || decision.after == decision.before) continue;
      NoteAdded(decision);
      entries.push_back({decision.facts->group, std::move(decision.after)});
    }
    return Write(entries);
  }

 private:
  bool NeedsHealth() const { return std::ranges::count(batch_, Request::Needs::kHealth, &Request::needs) > 0; }

  // The holds that the requests would add by the cache. If every group gets some, it fills `ahead_`.
  std::map<std::string, std::vector<api::Hold>> Expect() {
    const FactsByKey facts = Gather(cache_, batch_);
    NoteLapsed(cache_, facts);
    const std::vector<Decision> decisions = Decide(cache_, facts);
    std::map<std::string, std::vector<api::Hold>> expected;
    std::vector<Ledger::Entry> entries;
    for (const Decision& decision : decisions) {
      const api::ReplicaGroup& judged = *decision.facts->group;
      const api::GroupPtr stored = decision.facts->stored ? cache_.Group(judged.ns, judged.name) : nullptr;
      const std::vector<api::Hold>& added = expected[judged.Key()] = decision.Added();
      if (!stored || stored->resource_version != judged.resource_version || added.empty()) return {};
      // No hold is left out, since the cache may merely lack its pod.
      std::vector<api::Hold>& holds = entries.emplace_back(Ledger::Entry{stored, stored->holds}).holds;
      for (const api::Hold& hold : added) rules::SetHold(holds, hold);
    }
    for (const Decision& decision : decisions) NoteAdded(decision);
    ahead_ = std::move(entries);
    return expected;
  }

  Status Learn(groups::LiveSnapshot& cluster, FactsByKey& facts) {
    if (Status read = cluster.Settle([&] { facts = Gather(cluster, batch_); }); !read) return read;
    if (NoteLapsed(cluster, facts)) return Error::Stale("a hold has lapsed");
    return AskMembers(facts);
  }

  std::vector<Decision> Decide(const groups::Snapshot& cluster, const FactsByKey& facts) {
    std::vector<rules::Group> groups;
    std::vector<Decision> decisions;
    for (const auto& [key, each] : facts) {
      rules::Group& group = groups.emplace_back(groups::Assess(each));
      decisions.push_back({&each, group.holds = rules::OutstandingHolds(group)});
      // This attempt may refuse what an earlier one got as far as holding.
      std::erase_if(group.holds,
                    [&, &own = added_[key]](const api::Hold& hold) { return std::ranges::count(own, hold) > 0; });
    }
    for (const Request* request : batch_) request->decide(cluster, groups);
    for (std::size_t i = 0; i < groups.size(); ++i) decisions[i].after = std::move(groups[i].holds);
    return decisions;
  }

  Status Write(const std::vector<Ledger::Entry>& entries) {
    return entries.empty() ? Status() : OutcomeOf(ledger_.Write(entries).get());
  }

  Status AskMembers(FactsByKey& facts) {
    if (!NeedsHealth()) return {};
    std::vector<profiles::Facts*> asking;
    for (auto& [key, each] : facts) {
      if (each.stored && profiles::AsksMembers(each)) asking.push_back(&each);
    }
    return asking.empty() ? Status() : ledger_.AskMembers(asking);
  }

  // True if one is new. What it stood for may have taken effect after its pod was read, so all must be read again.
  bool NoteLapsed(const groups::Snapshot& cluster, const FactsByKey& facts) {
    const std::size_t known = lapsed_.size();
    for (const auto& [key, each] : facts) {
      for (api::Hold& hold : LapsedHolds(cluster, each)) {
        if (std::ranges::count(lapsed_, hold) == 0) lapsed_.push_back(std::move(hold));
      }
    }
    return lapsed_.size() > known;
  }

  // A hold that renewed another request's is not ours to take back, since that request may still take effect.
  void NoteAdded(const Decision& decision) {
    std::vector<api::Hold>& own = added_[decision.facts->group->Key()];
    for (const api::Hold& hold : decision.after) {
      const auto anothers = [&](const api::Hold& old) {
        return old.uid == hold.uid && std::ranges::count(own, old) == 0;
      };
      if (std::ranges::none_of(decision.before, anothers)) own.push_back(hold);
    }
  }

  Ledger& ledger_;
  const groups::Snapshot& cache_;
  const std::span<const Request* const> batch_;
  std::map<std::string, std::vector<api::Hold>> added_;  // by group: the holds that earlier attempts tried to write
  std::vector<api::Hold> lapsed_;
  std::vector<Ledger::Entry> ahead_;
};

}  // namespace

EvictionContext ContextOf(const groups::Snapshot& cluster, const std::string& ns) {
  return {cluster.Budgets(ns), cluster.Nodes(), cluster.VolumesIn(ns)};
}

Request ToJudge(const Disruption& disruption, Verdict& verdict) {
  return {disruption.pods, Request::Needs::kHealth,
          [&](const groups::Snapshot& cluster, std::span<rules::Group> groups) {
            const bool one_pod =
                disruption.kind == Disruption::Kind::kEviction || disruption.kind == Disruption::Kind::kDelete;
            verdict = Judge(disruption, groups,
                            one_pod ? ContextOf(cluster, disruption.pods.at(0).ns) : EvictionContext(), cluster.Now());
          },
          disruption.scaled, disruption.absent};
}

Status DecideAndHold(Ledger& ledger, const groups::Snapshot& cache, std::span<const Request* const> batch) {
  Approval approval(ledger, cache, batch);
  Status outcome = approval.AttemptWithHoldsAhead();
  while (!outcome && outcome.error().Conflict()) outcome = approval.Attempt();
  return outcome;
}

Result<std::vector<api::Hold>> HoldsToKeep(const rules::Group& group,
                                           const std::function<Result<bool>(const api::Hold&)>& exists) {
  const std::vector<api::Hold> outstanding = rules::OutstandingHolds(group);
  std::vector<api::Hold> kept;
  for (const api::Hold& hold : group.holds) {
    // A pod that the cache lacks may be too new for it, rather than gone.
    const Result<bool> keep =
        group.FindPod(hold.uid) == nullptr ? exists(hold) : std::ranges::count(outstanding, hold) > 0;
    if (!keep) return keep.error();
    if (*keep) kept.push_back(hold);
  }
  return kept;
}

}  // namespace ballast::gate
