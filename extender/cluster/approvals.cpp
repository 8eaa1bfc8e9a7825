#include "extender/cluster/approvals.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/parallel.h"
#include "common/groups/profile_choice.h"

namespace ballast::extender {
namespace {

constexpr std::size_t kGroupsAtOnce = 8;
// A watch shows a write at about the time of its reply. One that takes longer is not worth the wait.
constexpr Duration kWatchPatience = 100ms;

class ApiLedger final : public gate::Ledger {
 public:
  ApiLedger(const View& view, SharedReads& reads, const kube::Client& api, const profiles::Members& members,
            MonoTime deadline)
      : view_(view), reads_(reads), api_(api.Until(deadline)), members_(members, deadline), deadline_(deadline) {}

  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries) override {
    return reads_.Read(queries, deadline_);
  }

  Status AskMembers(std::span<profiles::Facts* const> groups) override {
    InParallel(groups.size(), kGroupsAtOnce,
               [&](std::size_t i) { groups[i]->report = profiles::AskMembers(*groups[i], members_); });
    // A member that we cut short has not failed.
    return MonoNow() < deadline_ ? Status() : Error{"it was waiting for the members to answer"};
  }

  std::future<std::vector<Status>> Write(std::span<const Entry> entries) override {
    return std::async(std::launch::async, [this, entries] {
      std::vector<Status> outcomes(entries.size());
      InParallel(entries.size(), kGroupsAtOnce, [&](std::size_t i) {
        const api::ReplicaGroup& group = *entries[i].group;
        outcomes[i] = api_.Patch({kube::kReplicaGroups, group.ns, group.name, "status"},
                                 api::StatusPatch(group, {.holds = entries[i].holds}));
      });
      return outcomes;
    });
  }

  bool AwaitCachedAfter(const api::ReplicaGroup& group) override {
    for (const MonoTime patience = std::min(deadline_, MonoNow() + kWatchPatience); MonoNow() < patience;) {
      const std::uint64_t revision = view_.Revision();
      // While the groups are listed again, they do not arrive in order.
      if (const api::GroupPtr cached = view_.Group(group.ns, group.name);
          cached && cached->resource_version != group.resource_version)
        return static_cast<bool>(view_.Cached().groups.Health());
      view_.AwaitRevisionAfter(revision, patience);
    }
    return false;
  }

 private:
  const View& view_;
  SharedReads& reads_;
  const kube::Client api_;
  const profiles::MembersUntil members_;
  const MonoTime deadline_;
};

}  // namespace

Result<gate::Verdict> Approvals::Decide(const gate::Disruption& disruption, MonoTime deadline) {
  gate::Verdict verdict;
  if (const Status decided = Decide(gate::ToJudge(disruption, verdict), deadline); !decided) return decided.error();
  return verdict;
}

Status Approvals::Decide(const gate::Request& request, MonoTime deadline) {
  const kube::PodPtr pod = view_.Pod(request.pods.at(0).ns, request.pods.at(0).name);
  const std::set<std::string> keys = pod ? view_.GroupKeysOf(*pod) : std::set<std::string>();
  const bool asks_members =
      request.needs == gate::Request::Needs::kHealth && std::ranges::any_of(keys, [this](const std::string& key) {
        const api::GroupPtr group = view_.Cached().groups.Get(key);
        const groups::ProfilePtr profile = group ? groups::ProfileNamed(view_, group->spec.profile) : nullptr;
        return profile != nullptr && profile->probe.ask;
      });
  const NamespaceLimiter::Place place = asks_members ? limiter_.Enter(pod->ns) : nullptr;
  if (asks_members && !place)
    return Error{"it is still waiting for other members in this namespace to answer, so try again"};

  const gate::Request* const alone = &request;
  // A binding must not wait for an eviction's probes.
  Status outcome = keys.empty() ? Run({&alone, 1}, deadline)
                                : DecideInTurn(*keys.begin() + (asks_members ? " health" : ""), request, deadline);
  if (outcome || MonoNow() < deadline) return outcome;
  return Error{
      fmt::format("its own time budget for this request ran out ({}). This says nothing about the group, so try again",
                  outcome.error().message)};
}

Status Approvals::DecideInTurn(const std::string& key, const gate::Request& request, MonoTime deadline) {
  Waiter own{&request, deadline};
  Lock lock(mutex_);
  Queue& queue = queues_[key];
  const auto place = queue.waiters.insert(queue.waiters.end(), &own);
  while (!own.outcome) {
    if (own.taken) {
      queue.changed.wait(lock);
    } else if (MonoNow() >= deadline) {
      own.outcome = Error{"it was queued behind other requests for this group"};
    } else if (queue.busy) {
      queue.changed.wait_until(lock, deadline);
    } else {
      std::vector<Waiter*> batch;
      std::vector<const gate::Request*> requests;
      MonoTime earliest = deadline;
      for (Waiter* waiter : queue.waiters) {
        if (waiter->outcome) continue;
        waiter->taken = true;
        batch.push_back(waiter);
        requests.push_back(waiter->request);
        earliest = std::min(earliest, waiter->deadline);
      }
      queue.busy = true;
      lock.unlock();
      const Status outcome = Run(requests, earliest);
      lock.lock();
      queue.busy = false;
      const MonoTime now = MonoNow();
      for (Waiter* waiter : batch) {
        waiter->taken = false;
        // One request's deadline does not end the others.
        if (outcome || now < earliest || now >= waiter->deadline) waiter->outcome = outcome;
      }
      queue.changed.notify_all();
    }
  }
  queue.waiters.erase(place);
  if (queue.waiters.empty()) queues_.erase(key);
  return *own.outcome;
}

Status Approvals::Run(std::span<const gate::Request* const> batch, MonoTime deadline) {
  ApiLedger ledger(view_, reads_, api_, members_, deadline);
  // Other threads wait for this batch, so it must end with an outcome.
  try {
    return gate::DecideAndHold(ledger, view_, batch);
  } catch (const std::exception& failure) {
    return Error{fmt::format("internal error: {}", failure.what())};
  }
}

}  // namespace ballast::extender
