// Two extender replicas in a world that misbehaves. This file decides what happens next.

#include <array>
#include <optional>

#include "tests/unit/simulation/disruptions.h"
#include "tests/unit/simulation/operations.h"
#include "tests/unit/simulation/scheduling.h"

namespace ballast::simulation {
namespace {

constexpr int kStormySteps = 1000;
// A repair waits for a whole group, so its faults come further apart, for longer.
constexpr int kOperationsLull = 40;
constexpr int kCalmSteps = 40'000;

class Run {
 public:
  explicit Run(const Trial& trial) : trial_(trial) {
    for (auto& replica : replicas_) replica.emplace(trial_, world_);
  }

  void Play() {
    for (int step = 0; step < kStormySteps * (trial_.scenario.operations ? 4 : 1); ++step) {
      Tick();
      dice_.OneIn(trial_.scenario.operations ? kOperationsLull : 10) ? Disturb() : Progress();
      Check();
    }
    calm_ = true;
    world_.Calm();
    operations_.Calm();
    for (auto& replica : replicas_) replica->stalled.reset();
    groups::Objects to_drain = world_.Live().List(kube::kPods, kNamespace);
    for (int step = 0; step < kCalmSteps; ++step) {
      std::erase_if(to_drain, [&](const kube::ObjectPtr& pod) { return world_.Living(*pod) == nullptr; });
      if (to_drain.empty() && world_.Whole() && (!trial_.scenario.operations || operations_.AtRest())) return;
      Tick();
      // One drain at a time, so that it also has to outlast the holds of requests that nobody repeats.
      if (!to_drain.empty() && dice_.OneIn(80)) disruptions_.Evict(*dice_.Pick(replicas_), to_drain.front()->name);
      if (dice_.OneIn(20)) Pass(2s);
      Progress();
      Check();
    }
    throw Violation("a legal drain, rollout, repair or placement did not finish after the faults had stopped");
  }

 private:
  void Check() {
    disruptions_.Expire();
    disruptions_.Check(operations_.UnderWay());
    scheduling_.Check();
  }

  void Disturb() {
    const std::size_t roll = dice_.Below(31);
    auto& replica = dice_.Pick(replicas_);
    if (roll < 9) {
      if (world_.Pods().empty()) return;
      const bool dry_run = dice_.OneIn(12);
      const TruePod& pod = dice_.Pick(world_.Pods()).second;
      return roll < 6 ? disruptions_.Evict(*replica, pod.name, dry_run) : disruptions_.Delete(*replica, pod, dry_run);
    }
    if (roll < 11) return disruptions_.Preempt(*replica);
    if (roll < 13) return world_.Crash();
    if (roll < 15) return world_.CrashSidecar();
    if (roll == 15 && dice_.OneIn(3)) return world_.EditTemplate();
    if (roll == 15 && trial_.scenario.operations) return world_.ExcludeZone();
    if (roll == 16 && dice_.OneIn(2)) return Restart(replica);
    if (roll == 17) return ChangeScheduler();
    if (roll == 18) return disruptions_.LoseOne();
    if (roll == 19) return scheduling_.LoseOne();
    if (roll == 20) return Pass(std::chrono::seconds(dice_.Below(45)));
    if (roll == 21) return TouchGroup();
    if (roll == 22) return world_.EditClass();
    if (roll == 23 || roll == 24) return world_.MakeGroup();
    if (roll > 24 && roll < 28 && trial_.scenario.stalls)
      replica->stalled = dice_.OneIn(4) ? std::nullopt : std::optional(dice_.Pick(kWatches));
    if (roll >= 28) Scale(*replica);
  }

  // Rarely up, since that excuses the approvals under way, and no request for it is refused.
  void Scale(Replica& replica) {
    const int replicas = kFewestMembers + static_cast<int>(dice_.Below(kMostMembers - kFewestMembers + 1));
    if (replicas < world_.Now().desired || dice_.OneIn(4)) disruptions_.Scale(replica, replicas);
  }

  void Progress() {
    Replica& replica = *dice_.Pick(replicas_);
    const std::size_t roll = dice_.Below(33);
    const bool slow_api = trial_.scenario.slow_api && !calm_;
    if (roll < 16) {
      if (disruptions_.Serve() && slow_api && dice_.OneIn(8)) Pass(std::chrono::seconds(dice_.Below(24)));
      return;
    }
    if (roll < 21) return world_.Reconcile();
    if (roll < 23) return scheduling_.Filter(*replicas_.at(scheduler_));
    if (roll < 24) return scheduling_.Bind();
    if (roll < 25) return slow_api ? world_.Reconcile() : disruptions_.CarryOut();
    if (roll < 27) return replica.Follow();
    if (roll < 28) return replica.ClearHolds();
    if (roll < 31) return operations_.Control(replica);
    if (roll < 32) return Pass(300ms);
    if (dice_.OneIn(trial_.scenario.slow_controller && !calm_ ? 20 : 2)) disruptions_.Control(replica);
  }

  // No two steps happen at the same time.
  void Tick() { Pass(1ms); }

  void Pass(Duration time) {
    world_.Pass(time);
    disruptions_.Expire();
    scheduling_.Expire();
    operations_.Finish();
  }

  // As a report on its status does.
  void TouchGroup() {
    const auto all = world_.Live().All<api::ReplicaGroup>(kNamespace);
    if (!all.empty()) world_.WriteGroup(*dice_.Pick(all), [](api::ReplicaGroup&) {});
  }

  void Restart(std::optional<Replica>& replica) {
    if (&replica == &replicas_.at(scheduler_)) scheduling_.Settle();
    disruptions_.Abandon(*replica);
    operations_.Abandon(*replica);
    replica.emplace(trial_, world_);
  }

  // The new leader's extender confirms its cache before it places anything.
  void ChangeScheduler() {
    scheduling_.Settle();
    scheduler_ = 1 - scheduler_;
    replicas_.at(scheduler_)->Confirm();
  }

  Trial trial_;
  Dice& dice_ = trial_.dice;
  World world_{trial_};
  std::array<std::optional<Replica>, 2> replicas_;
  std::size_t scheduler_ = 0;
  bool calm_ = false;
  Disruptions disruptions_{trial_, world_};
  Scheduling scheduling_{trial_, world_};
  Operations operations_{trial_, world_, disruptions_};
};

}  // namespace

void SimulateQuorum(std::uint64_t seed, Sabotage sabotage, Coverage& coverage) {
  Run({Dice(seed), sabotage, coverage}).Play();
}

void SimulateOperations(std::uint64_t seed, Sabotage sabotage, Coverage& coverage) {
  Trial trial{Dice(seed), sabotage, coverage};
  trial.scenario.operations = trial.scenario.rollouts = true;
  Run(trial).Play();
}

}  // namespace ballast::simulation
