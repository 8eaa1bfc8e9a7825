#pragma once

#include <atomic>

#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "common/kube/lease.h"
#include "common/profiles/profile.h"
#include "common/rules/operations/plan.h"
#include "extender/cluster/namespace_limiter.h"
#include "extender/cluster/primary_counter.h"
#include "extender/cluster/shared_reads.h"
#include "extender/controllers/operation_events.h"
#include "extender/controllers/room_survey.h"

namespace ballast::extender {

// On the leader: carries out the switchovers, repairs and rollouts that rules::PlanOperations decides. The caches are
// enough to explain why nothing happens; timers, records, requests and evictions follow only from live reads.
class OperationController {
 public:
  OperationController(Caches& caches, View& view, PrimaryCounter& primaries, SharedReads& reads, kube::Client api,
                      const profiles::Members& members, kube::EventRecorder& events, const kube::Election& election,
                      prometheus::Registry& registry, int most_moving, std::string scheduler_name);

  // A thread waits while a member is asked, for seconds if it is cut off.
  void Start() { queue_.Start(2 * NamespaceLimiter::kWidth); }
  void Stop() { queue_.Stop(); }
  void ReviewAll();

 private:
  struct Evaluation {
    profiles::Facts facts;
    RoomSurvey::Rooms rooms;
    std::uint64_t repairs_before = 0;  // how many had started when room was looked for
    std::shared_ptr<const rules::Topology> topology;
    rules::Group group;
    bool lag_measured = false;
    rules::OperationPlan plan;
  };
  // Nothing once it has nothing more to say.
  using Amendment = std::function<std::optional<api::StatusChange>(const api::ReplicaGroup&)>;

  WorkQueue::Outcome Reconcile(const std::string& key);
  Result<profiles::Facts> ReadLive(const api::ReplicaGroup& cached) const;
  // Plans, and answers the plan's questions until it has none.
  Evaluation Consider(profiles::Facts facts, RoomSurvey::Rooms rooms);
  rules::OperationPlan Plan(const Evaluation& evaluation) const;
  void NoteOthers(const std::string& key, rules::OperationContext& context) const;
  WorkQueue::Outcome CarryOut(Evaluation evaluation);
  Result<api::GroupPtr> Store(const api::GroupPtr& stored, const api::StatusChange& change);
  Result<api::GroupPtr> Store(const Evaluation& evaluation);
  Result<api::GroupPtr> StoreStart(Evaluation& evaluation);
  Status Amend(api::GroupPtr stored, const Amendment& amend);
  Status Promote(const Evaluation& evaluation, const api::GroupPtr& stored);
  Status Evict(const rules::OperationPlan& plan, const api::GroupPtr& stored);

  const View& view_;
  PrimaryCounter& primaries_;
  SharedReads& reads_;
  const kube::Client api_;
  const profiles::Members& members_;
  kube::EventRecorder& events_;
  const kube::Election& election_;
  const int most_moving_;
  const kube::Cache<api::ReplicaGroup>::IndexId groups_by_activity_;
  const kube::Cache<api::ReplicaGroup>::IndexId groups_by_seat_;  // the node of the primary
  OperationEvents announcer_;
  RoomSurvey survey_;
  Mutex starting_;  // from counting the operations and primaries until the cache shows one more
  std::atomic<std::uint64_t> repairs_started_ = 0;
  NamespaceLimiter limiter_;
  WorkQueue queue_;
};

}  // namespace ballast::extender
