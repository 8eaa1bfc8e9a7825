#include "extender/controllers/operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/groups/live_snapshot.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/holds.h"
#include "common/rules/resize/policy.h"

namespace ballast::extender {
namespace {

using rules::Act;

constexpr Duration kGatherRoleChanges = 250ms;
constexpr Duration kTimeForReads = 20s;
constexpr Duration kTimeForEvictions = 30s;
constexpr Duration kCachePatience = 10s;
constexpr int kMostSwaps = 10;
constexpr std::size_t kEvictionsAtOnce = 8;
constexpr const char* kMoving = "moving";
constexpr const char* kRepairing = "repairing";

std::vector<std::string> ActivitiesOf(const api::ReplicaGroup& group) {
  std::vector<std::string> activities;
  if (group.switchover.intent || group.operations.current) activities.emplace_back(kMoving);
  if (rules::UnconfirmedMove(group.operations)) activities.emplace_back(kRepairing);
  return activities;
}

bool ChangesRecords(const rules::OperationPlan& plan, const api::ReplicaGroup& stored) {
  return plan.switchover != stored.switchover || plan.operations != stored.operations;
}

Status RequestEviction(const kube::Client& api, const std::string& ns, const api::Hold& pod) {
  const Status evicted = api.Evict({ns, pod.pod, pod.uid});
  if (evicted) return {};
  Error error = evicted.error();
  if (error.Forbidden() && error.message.find("cannot create") != std::string::npos)
    error.message =
        fmt::format("Ballast has no right to evict here. Add {} to the chart's extender.evict.namespaces", ns);
  return error;
}

}  // namespace

OperationController::OperationController(Caches& caches, View& view, PrimaryCounter& primaries, SharedReads& reads,
                                         kube::Client api, const profiles::Members& members,
                                         kube::EventRecorder& events, const kube::Election& election,
                                         prometheus::Registry& registry, int most_moving, std::string scheduler_name)
    : view_(view),
      primaries_(primaries),
      reads_(reads),
      api_(std::move(api)),
      members_(members),
      events_(events),
      election_(election),
      most_moving_(most_moving),
      groups_by_activity_(caches.groups.AddIndex(ActivitiesOf)),
      groups_by_seat_(
          caches.groups.AddIndex([](const api::ReplicaGroup& group) { return std::vector{group.switchover.node}; })),
      announcer_(events, registry),
      survey_(view, api_, std::move(scheduler_name)),
      queue_("operations", [this](const std::string& key) { return Reconcile(key); }) {
  const auto review = [this](const std::string& key) { queue_.Add(key, kGatherRoleChanges); };
  view.OnGroupChange(review);
  view.OnReport(review);
  // One primary more or fewer in a domain can give any group of the class a reason to move.
  caches.groups.OnChange([this, &caches](const api::GroupPtr& before, const api::GroupPtr& after) {
    if (!before || (after && before->switchover.node == after->switchover.node) || before->switchover.node.empty())
      return;
    const api::ClassPtr scheduling_class = view_.Class(before->spec.class_name);
    if (!scheduling_class || !scheduling_class->primary || scheduling_class->primary->spread_by.empty()) return;
    for (const api::GroupPtr& group : caches.groups.By(caches.groups_by_class, before->spec.class_name))
      queue_.Add(group->Key(), kGatherRoleChanges);
  });
}

void OperationController::ReviewAll() {
  for (const api::GroupPtr& group : view_.Cached().groups.All()) queue_.Add(group->Key());
}

void OperationController::NoteOthers(const std::string& key, rules::OperationContext& context) const {
  for (const api::GroupPtr& other : view_.Cached().groups.By(groups_by_activity_, kMoving)) {
    if (other->Key() == key) continue;
    ++context.moving;
    if (other->operations.current && other->ns == kube::SplitKey(key).first) ++context.moving_beside;
  }
  for (const api::GroupPtr& other : view_.Cached().groups.By(groups_by_activity_, kRepairing)) {
    if (other->Key() == key) continue;
    const api::Replaced moved = *rules::UnconfirmedMove(other->operations);
    const kube::PodPtr pod = view_.Pod(other->ns, moved.name);
    if (other->operations.current) {
      context.landing = context.landing || !pod || pod->uid == moved.uid || pod->node.empty();
    } else if (pod && pod->AwaitsNode()) {
      context.landing = true;
      context.stranded = std::max(context.stranded, pod->Key());
    }
  }
}

rules::OperationPlan OperationController::Plan(const Evaluation& evaluation) const {
  const rules::Group& group = evaluation.group;
  const auto cannot_grow = [&](const std::string& name) {
    const auto claim = view_.Cached().claims.Get(group.ns, name);
    return claim && claim->annotations.Has(resize::kCannotGrowKey);
  };
  const auto holds_a_primary = [&](const std::string& node) {
    return std::ranges::any_of(view_.Cached().groups.By(groups_by_seat_, node),
                               [&](const api::GroupPtr& other) { return other->Key() != group.Key(); });
  };
  rules::OperationContext context{.topology = *evaluation.topology,
                                  .now = WallNow(),
                                  .volumes = view_.VolumesIn(group.ns),
                                  .cannot_grow = cannot_grow,
                                  .budgets = view_.Budgets(group.ns),
                                  .primaries = primaries_.Around(group),
                                  .holds_a_primary = holds_a_primary,
                                  .suspended = view_.Suspension(group.ns),
                                  .most_moving = most_moving_,
                                  .lag_measured = evaluation.lag_measured,
                                  .rooms = evaluation.rooms};
  NoteOthers(group.Key(), context);
  return rules::PlanOperations(group, context);
}

OperationController::Evaluation OperationController::Consider(profiles::Facts facts, RoomSurvey::Rooms rooms) {
  Evaluation evaluation{std::move(facts), std::move(rooms), repairs_started_, view_.Nodes()};
  evaluation.group = groups::Assess(evaluation.facts);
  for (rules::Member& member : evaluation.group.members)
    member.node = view_.Cached().autoscalers.WithDrift(member.node);
  rules::HeedStoredHolds(evaluation.group, evaluation.facts.group->holds);
  for (evaluation.plan = Plan(evaluation); evaluation.plan.Asks(); evaluation.plan = Plan(evaluation)) {
    if (const rules::RoomQuestion& question = evaluation.plan.question; evaluation.plan.act == Act::kFindRoom) {
      evaluation.rooms[question.uid] = survey_.Ask(evaluation.facts, evaluation.group, *evaluation.topology, question);
    } else {
      profiles::MeasureLag(evaluation.facts, members_, evaluation.group);
      evaluation.lag_measured = true;
    }
  }
  return evaluation;
}

WorkQueue::Outcome OperationController::Reconcile(const std::string& key) {
  const api::GroupPtr stored = view_.Cached().groups.Get(key);
  if (!stored || !election_.IsLeader()) return WorkQueue::Done();
  if (!view_.Cached().Health()) return 1s;
  const NamespaceLimiter::Place place = limiter_.Enter(stored->ns);
  if (!place) return Between(kGatherRoleChanges, 2s);
  if (!stored->switchover.intent) {
    Evaluation cached = Consider(groups::FactsOf(view_, stored), survey_.Recent(key));
    if (cached.plan.act == Act::kNothing && !ChangesRecords(cached.plan, *stored)) return CarryOut(std::move(cached));
  }
  Result<profiles::Facts> facts = ReadLive(*stored);
  if (!facts) return facts.error();
  return facts->group ? CarryOut(Consider(*std::move(facts), {})) : WorkQueue::Done();
}

// The group is read before its members, as for an eviction. So of an operation and a hold, the later one either sees
// the earlier or loses the swap.
Result<profiles::Facts> OperationController::ReadLive(const api::ReplicaGroup& cached) const {
  ReaderUntil reader(reads_, MonoNow() + kTimeForReads);
  groups::LiveSnapshot cluster(view_, reader);
  profiles::Facts facts;
  const Status read = cluster.Settle([&] {
    const api::GroupPtr group = cluster.Group(cached.ns, cached.name);
    facts = group ? groups::FactsOf(cluster, group) : profiles::Facts();
  });
  if (!read) return read.error();
  if (facts.group) facts.report = profiles::AskMembers(facts, members_);
  return facts;
}

WorkQueue::Outcome OperationController::CarryOut(Evaluation evaluation) {
  if (!election_.IsLeader()) return WorkQueue::Done();
  const rules::OperationPlan& plan = evaluation.plan;
  const auto written = plan.starts ? StoreStart(evaluation) : Store(evaluation);
  if (!written) return written.error().NotFound() ? WorkQueue::Done() : written.error();
  if (!*written) return kGatherRoleChanges;
  Status acted;
  if (plan.act == Act::kEvict) acted = Evict(plan, *written);
  if (plan.act == Act::kPromote) acted = Promote(evaluation, *written);
  if (plan.act == Act::kWithdraw) acted = profiles::WithdrawSwitchover(evaluation.facts, api_);
  if (acted) return plan.requeue_after;
  if (plan.act == Act::kWithdraw && !acted.error().Conflict())
    events_.Warning(kube::kReplicaGroups, **written, "SwitchoverNotWithdrawn", acted.error().message);
  return acted.error();
}

// Null if the evaluation has to be made anew.
Result<api::GroupPtr> OperationController::StoreStart(Evaluation& evaluation) {
  const Lock lock(starting_);
  const rules::OperationPlan& plan = evaluation.plan = Plan(evaluation);
  const bool repairs = plan.act == Act::kEvict && plan.operations.current->kind == api::OperationKind::kRepair;
  // Another repair's pod may have taken the room that was found.
  if (plan.Asks() || (repairs && repairs_started_ != evaluation.repairs_before)) return api::GroupPtr();
  auto written = Store(evaluation);
  if (!plan.starts || (!written && written.error().http_status / 100 == 4)) return written;
  // After any other error, it may have been stored all the same.
  const std::string key = evaluation.group.Key();
  for (const MonoTime deadline = MonoNow() + kCachePatience; MonoNow() < deadline && election_.IsLeader();) {
    const std::uint64_t revision = view_.Revision();
    const api::GroupPtr cached = view_.Cached().groups.Get(key);
    if (!cached ||
        (cached->switchover.intent == plan.switchover.intent && cached->operations.current == plan.operations.current))
      break;
    view_.AwaitRevisionAfter(revision, MonoNow() + 100ms);
  }
  if (repairs) ++repairs_started_;
  primaries_.Changed(key);
  return written;
}

Result<api::GroupPtr> OperationController::Store(const Evaluation& evaluation) {
  const api::GroupPtr& stored = evaluation.facts.group;
  const rules::OperationPlan& plan = evaluation.plan;
  std::vector<api::Condition> conditions = stored->conditions;
  const auto show = [&](std::string_view type, const std::optional<rules::Wait>& wait) {
    std::erase_if(conditions, [&](const api::Condition& each) { return !wait && each.type == type; });
    if (!wait) return;
    api::Condition condition = wait->AsCondition(type);
    condition.observed_generation = stored->generation;
    api::SetCondition(conditions, std::move(condition), evaluation.facts.now);
  };
  show(rules::kPrimaryPlacedCondition, plan.primary);
  show(rules::kMembersPlacedCondition, plan.repair);
  show(rules::kRolledOutCondition, plan.rollout);
  if (conditions == stored->conditions && !ChangesRecords(plan, *stored)) return stored;

  api::StatusChange change{.conditions = conditions, .switchover = plan.switchover, .operations = plan.operations};
  if (!plan.holds.empty()) change.holds = stored->holds;
  for (const api::Hold& hold : plan.holds) rules::SetHold(*change.holds, hold);
  return Store(stored, change);
}

Result<api::GroupPtr> OperationController::Store(const api::GroupPtr& stored, const api::StatusChange& change) {
  const auto json =
      api_.Patch({kube::kReplicaGroups, stored->ns, stored->name, "status"}, api::StatusPatch(*stored, change));
  if (!json) return json.error();
  auto written = std::make_shared<const api::ReplicaGroup>(api::ParseReplicaGroup(json->Root()));
  announcer_.Announce(*stored, *written);
  return written;
}

// The members' status changes all through an operation, so this swap often fails at first.
Status OperationController::Amend(api::GroupPtr stored, const Amendment& amend) {
  for (int swap = 0;; ++swap) {
    const std::optional<api::StatusChange> change = amend(*stored);
    if (!change) return {};
    const auto written = Store(stored, *change);
    if (written || !written.error().Conflict() || swap == kMostSwaps) return written;
    const auto current = groups::Fetch<api::ReplicaGroup>(api_, view_.Profiles(), stored->ns, stored->name);
    if (!current || !*current) return current;
    stored = *current;
  }
}

Status OperationController::Promote(const Evaluation& evaluation, const api::GroupPtr& stored) {
  const api::Intent& intent = *evaluation.plan.switchover.intent;
  const auto named = [&](const std::string& name) -> const rules::Member& {
    return *std::ranges::find(evaluation.group.members, name, &rules::Member::name);
  };
  const rules::SwitchoverReply reply =
      profiles::RequestSwitchover(evaluation.facts, named(intent.from), named(intent.to), api_, members_);
  if (reply.kind != rules::SwitchoverReply::Kind::kAccepted)
    log::Info("a switchover was not confirmed", {{"group", stored->Key()}, {"error", reply.message}});
  return Amend(stored, [&](const api::ReplicaGroup& group) -> std::optional<api::StatusChange> {
    if (group.switchover.intent != intent) return std::nullopt;
    api::SwitchoverStatus status = rules::AfterRequest(evaluation.group, group.switchover, reply, WallNow());
    if (status == group.switchover) return std::nullopt;
    return api::StatusChange{.switchover = std::move(status)};
  });
}

Status OperationController::Evict(const rules::OperationPlan& plan, const api::GroupPtr& stored) {
  const std::vector<api::Hold>& holds = plan.holds;
  const kube::Client api = api_.Until(MonoNow() + kTimeForEvictions);
  std::vector<Status> replies(holds.size());
  InParallel(holds.size(), kEvictionsAtOnce,
             [&](std::size_t i) { replies[i] = RequestEviction(api, stored->ns, holds[i]); });

  std::vector<api::Hold> refused;
  std::string message;
  for (std::size_t i = 0; i < holds.size(); ++i) {
    if (replies[i]) continue;
    const Error& error = replies[i].error();
    log::Info("an eviction was not confirmed",
              {{"group", stored->Key()}, {"pod", holds[i].pod}, {"error", error.message}});
    // Any other may yet take effect, so its hold stays until it lapses.
    if (error.http_status / 100 != 4 || error.http_status == 408) continue;
    refused.push_back(holds[i]);
    message = error.message;
  }
  return Amend(stored, [&](const api::ReplicaGroup& group) -> std::optional<api::StatusChange> {
    if (refused.empty() || group.operations.current != plan.operations.current) return std::nullopt;
    return rules::AfterRefusal(group, refused, message, WallNow());
  });
}

}  // namespace ballast::extender
