#include <algorithm>

#include "common/base/parallel.h"
#include "common/gate/ledger.h"
#include "common/groups/assess.h"
#include "common/groups/gather.h"
#include "common/rules/quorum/placement/way_back.h"
#include "common/rules/quorum/report.h"
#include "extender/controllers/controller.h"

namespace ballast::extender {
namespace {

using Selectors = std::vector<kube::LabelSelector>;

// A member's start is several changes in a row, and one write can cover them.
constexpr Duration kGatherChanges = 250ms;
// A status write costs the API server more than a binding does, and a burst of placements should not have to share.
constexpr Duration kRoutineGap = 100ms;
constexpr const char* kEveryGroup = "*";

// Holds and disruption marks lapse, and an absent member's volume changes, with no event for its group.
std::optional<Duration> RequeueAfter(const rules::Group& group) {
  if (!group.holds.empty() ||
      std::ranges::any_of(group.members, [](const rules::Member& member) { return member.settles.has_value(); }))
    return 1s;
  const bool unsettled = std::ranges::any_of(group.members, [](const rules::Member& member) {
    return member.health == rules::Health::kMarkedForDisruption || (!member.node && !member.claims.empty());
  });
  return unsettled ? std::optional<Duration>(5s) : std::nullopt;
}

Result<std::vector<api::Hold>> HoldsToKeep(const kube::Client& api, const rules::Group& group) {
  constexpr std::size_t kReadsAtOnce = 8;
  std::vector<Result<bool>> exists(group.holds.size(), true);
  std::vector<std::size_t> unseen;
  for (std::size_t i = 0; i < group.holds.size(); ++i) {
    if (group.FindPod(group.holds[i].uid) == nullptr) unseen.push_back(i);
  }
  InParallel(unseen.size(), kReadsAtOnce, [&](std::size_t turn) {
    const api::Hold& hold = group.holds[unseen[turn]];
    const auto pod = api.Get({kube::kPods, group.ns, hold.pod});
    exists[unseen[turn]] =
        pod || pod.error().NotFound() ? Result<bool>(pod && (*pod)["metadata"]["uid"].Text() == hold.uid) : pod.error();
  });
  return gate::HoldsToKeep(group, [&](const api::Hold& hold) { return exists[&hold - group.holds.data()]; });
}

// For whoever wonders why a member is judged as it is, and on how recent a word.
void AddAnswers(const profiles::Report& report, api::QuorumStatus& status) {
  constexpr std::size_t kLongestAnswer = 600;
  std::size_t room = 32 << 10;
  status.answered_after = report.answered_after;
  for (api::MemberStatus& shown : status.members) {
    const profiles::MemberReport* answer = report.Of(shown.uid);
    for (const std::string& line : answer != nullptr ? answer->answers : std::vector<std::string>()) {
      if (room < kLongestAnswer) break;
      room -= shown.answers.emplace_back(line.substr(0, kLongestAnswer)).size();
    }
  }
}

class StatusController final : public Controller {
 public:
  explicit StatusController(const Context& context) : Controller(context, {"group status", 2}) {
    const auto review = [this](const std::string& key) { queue_.Add(key, kGatherChanges); };
    view_.OnGroupChange(review);
    view_.OnReport(review);
    caches_.namespaces.OnChange([this, review](const auto&, const auto& after) {
      if (!after) return;
      for (const api::GroupPtr& group : caches_.groups.All(after->name)) review(group->Key());
    });
    // The first node that suits a class, and the loss of the last, change no member.
    view_.OnTopologyChange([this] { queue_.Add(kEveryGroup, 2s); });
    caches_.eviction_hooks.OnChange([this](const auto& before, const auto& after) {
      const auto covered = [](const auto& hooks) {
        return hooks ? std::pair(hooks->evictions, hooks->deletes) : std::pair<Selectors, Selectors>();
      };
      if (covered(before) != covered(after)) ReviewAll();
    });
  }

  void Start() override {
    Controller::Start();
    routine_.Start(1);
  }

  void Stop() override {
    Controller::Stop();
    routine_.Stop();
  }

  void ReviewAll() override {
    for (const api::GroupPtr& group : caches_.groups.All()) queue_.Add(group->Key());
  }

 private:
  enum class Pace { kPrompt, kRoutine };

  void ReviewPlaceable() {
    const auto topology = view_.Nodes();
    for (const api::GroupPtr& stored : caches_.groups.All()) {
      const api::ClassPtr scheduling_class = view_.Class(stored->spec.class_name);
      const rules::Group outline{.quorum = view_.QuorumOf(*stored), .scheduling_class = scheduling_class};
      const api::Condition* told = stored->FindCondition(rules::kPlaceableCondition);
      if (told != nullptr && told->status == rules::NoNodeSuits(*topology, outline).has_value())
        queue_.Add(stored->Key());
    }
  }

  rules::Coverage CoverageOf(const std::string& ns) const {
    const auto object = caches_.namespaces.Get(ns);
    return object && caches_.eviction_hooks.Synced() ? groups::CoverageOf(caches_.eviction_hooks.All(), object->labels)
                                                     : rules::Coverage();
  }

  WorkQueue::Outcome Reconcile(const std::string& key) override {
    if (key == kEveryGroup) ReviewPlaceable();
    return Update(key, Pace::kPrompt);
  }

  WorkQueue::Outcome Update(const std::string& key, Pace pace) {
    const api::GroupPtr stored = caches_.groups.Get(key);
    if (!stored) return WorkQueue::Done();

    const profiles::Facts facts = groups::FactsOf(view_, stored);
    rules::Group group = groups::Assess(facts);
    const auto holds = HoldsToKeep(api_, group);
    if (!holds) return holds.error();
    group.holds = *holds;

    const auto topology = view_.Nodes();
    const rules::VolumeAffinities affinity_of = view_.VolumesIn(group.ns);
    api::QuorumStatus quorum = rules::Summarise(*topology, group, affinity_of);
    if (facts.report) AddAnswers(*facts.report, quorum);
    quorum.observed_generation = stored->generation;
    quorum.observed_at = stored->status.observed_at;
    std::vector<api::Condition> conditions = stored->conditions;
    for (api::Condition& condition : rules::QuorumConditions(*topology, group, affinity_of, CoverageOf(group.ns))) {
      condition.observed_generation = stored->generation;
      api::SetCondition(conditions, std::move(condition), facts.now);
    }
    if (!group.probe)
      std::erase_if(conditions, [](const api::Condition& each) { return each.type == rules::kConfirmedCondition; });
    if (quorum == stored->status && conditions == stored->conditions && *holds == stored->holds)
      return RequeueAfter(group);
    if (pace == Pace::kPrompt && *holds == stored->holds && rules::IsRoutineChange(*stored, quorum, conditions)) {
      routine_.Add(key);
      return RequeueAfter(group);
    }

    if (quorum != stored->status) quorum.observed_at = facts.now;
    const auto written = api_.Patch({kube::kReplicaGroups, group.ns, group.name, "status"},
                                    api::StatusPatch(*stored, {quorum, *holds, conditions}));
    if (!written) return written.error().NotFound() ? WorkQueue::Done() : written.error();
    AnnounceQuorum(*stored, conditions);
    AnnounceClaims(*stored, conditions);
    if (pace == Pace::kRoutine) SleepFor(kRoutineGap, {});
    return RequeueAfter(group);
  }

  void AnnounceClaims(const api::ReplicaGroup& before, const std::vector<api::Condition>& conditions) {
    const api::Condition* was = before.FindCondition(rules::kClaimsCondition);
    const auto is = std::ranges::find(conditions, rules::kClaimsCondition, &api::Condition::type);
    if (is->status == false && (was == nullptr || was->message != is->message))
      events_.Warning(kube::kReplicaGroups, before, is->reason, is->message);
  }

  void AnnounceQuorum(const api::ReplicaGroup& before, const std::vector<api::Condition>& conditions) {
    const api::Condition* was = before.FindCondition(rules::kQuorateCondition);
    const auto is = std::ranges::find(conditions, rules::kQuorateCondition, &api::Condition::type);
    if (was == nullptr || was->status == is->status) return;
    if (is->status == true) events_.Normal(kube::kReplicaGroups, before, "Quorate", is->message);
    // A loss that might have been an election was first reported as unknown.
    const bool was_in_doubt = !was->status && before.status.healthy_voters && is->status == false;
    if (was->status == true || was_in_doubt)
      events_.Warning(kube::kReplicaGroups, before, is->status ? "QuorumLost" : "QuorumUnknown", is->message);
  }

  WorkQueue routine_{"routine group status",
                     [this](const std::string& key) { return OnLeader([&] { return Update(key, Pace::kRoutine); }); }};
};

}  // namespace

std::unique_ptr<Controller> MakeStatusController(const Controller::Context& context) {
  return std::make_unique<StatusController>(context);
}

}  // namespace ballast::extender
