#include "common/gate/ledger.h"

#include <algorithm>
#include <map>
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
    if (kube::PodPtr pod = cluster.Pod(ref.ns, ref.name); pod && ref.Names(*pod)) pods.push_back(std::move(pod));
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

// One batch, over as many attempts as it takes.
class Approval {
 public:
  Approval(Ledger& ledger, const groups::Snapshot& cache, std::span<const Request* const> batch)
      : ledger_(ledger), cache_(cache), batch_(batch) {}

  Status Attempt() {
    // A binding is checked for the groups that the cache knows, as the filter before it was.
    using enum groups::LiveSnapshot::UnseenGroups;
    groups::LiveSnapshot cluster(cache_, ledger_, NeedsHealth() ? kSought : kIgnored);
    FactsByKey facts;
    if (Status read = cluster.Settle([&] { facts = Gather(cluster, batch_); }); !read) return read;
    if (NoteLapsed(cluster, facts)) return Error::Stale("a hold has lapsed");
    if (Status asked = AskMembers(facts); !asked) return asked;

    std::vector<rules::Group> groups;
    std::vector<std::vector<api::Hold>> before;
    for (const auto& [key, each] : facts) {
      rules::Group& group = groups.emplace_back(groups::Assess(each));
      before.push_back(group.holds = rules::OutstandingHolds(group));
      // This attempt may refuse what an earlier one got as far as holding in some of its groups.
      std::erase_if(group.holds,
                    [&, &own = added_[key]](const api::Hold& hold) { return std::ranges::count(own, hold) > 0; });
    }
    for (const Request* request : batch_) request->decide(cluster, groups);

    std::vector<Ledger::Entry> entries;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const profiles::Facts& each = facts.at(groups[i].Key());
      if (!each.stored || groups[i].holds == before[i]) continue;
      NoteAdded(groups[i], before[i]);
      entries.push_back({each.group, std::move(groups[i].holds)});
    }
    Status outcome;
    for (Status& written : entries.empty() ? std::vector<Status>() : ledger_.Write(entries)) {
      if (!written && (outcome || outcome.error().Conflict())) outcome = std::move(written);
    }
    return outcome;
  }

 private:
  bool NeedsHealth() const { return std::ranges::count(batch_, Request::Needs::kHealth, &Request::needs) > 0; }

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
  void NoteAdded(const rules::Group& group, const std::vector<api::Hold>& before) {
    std::vector<api::Hold>& own = added_[group.Key()];
    for (const api::Hold& hold : group.holds) {
      const auto anothers = [&](const api::Hold& old) {
        return old.uid == hold.uid && std::ranges::count(own, old) == 0;
      };
      if (std::ranges::none_of(before, anothers)) own.push_back(hold);
    }
  }

  Ledger& ledger_;
  const groups::Snapshot& cache_;
  const std::span<const Request* const> batch_;
  std::map<std::string, std::vector<api::Hold>> added_;  // by group: the holds that earlier attempts tried to write
  std::vector<api::Hold> lapsed_;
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
          disruption.scaled};
}

Status DecideAndHold(Ledger& ledger, const groups::Snapshot& cache, std::span<const Request* const> batch) {
  Approval approval(ledger, cache, batch);
  while (true) {
    Status outcome = approval.Attempt();
    if (outcome || !outcome.error().Conflict()) return outcome;
  }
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
