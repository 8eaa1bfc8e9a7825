#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

// Runs the product's own rules and gate in a world whose every step a seed decides, and checks the promises after each.
// With BALLAST_TRACE=1 a run prints its steps.
namespace ballast::simulation {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A safeguard to take out, to show that the simulation notices. None is a switch in the product: each changes what the
// real code is told, or what is done with its answer.
enum class Sabotage {
  kNone,
  kNoCompareAndSwap,
  kCachedReads,
  kHoldsNeverExpire,
  kNoOffers,
  kNoOwnership,            // an automatic group has only its selector
  kNoDesiredSize,          // a group's size is that of its member list
  kCachedClasses,          // an approval takes classes from the cache,
  kCachedGroups,           // or groups
  kAnyContainerStops,      // a pod is stopped once one of its containers is
  kGroupsJudgedApart,      // each group holds a pod, whatever the others say
  kDeletesHeldApart,       // deletes see only each other's holds, and so do evictions
  kScaleDownsHeldApart,    // likewise
  kOperationsHoldNothing,  // a repair or a rollout stores no hold for the pod that it evicts
  kTrustWaitsForHealth,    // answers count only once they have shown a healthy majority
  kObjectionNeedsReady,    // the objection of a member whose pod is not Ready is dropped
  kSilenceIsDown,          // a member that Ballast cannot reach is known to be unhealthy
  kScaleDownsKeepOnlyQuorum,
};

// What the runs got round to, so that a simulation in which nothing happens cannot pass. A fault counts only when a
// request is decided under it.
struct Coverage {
  // About healthy voters, under a class that refuses.
  struct Answers {
    std::int64_t approved = 0;
    std::int64_t refused = 0;
  };

  struct Operations {
    std::int64_t moves = 0;
    std::int64_t steps = 0;  // of rollouts
    std::int64_t handovers = 0;
    std::int64_t failures = 0;
  };

  struct Applications {
    std::int64_t approved = 0;
    std::int64_t adopted_in_outage = 0;
    std::int64_t unreachable = 0;
    std::array<std::int64_t, 4> refused{};  // for an objection, a shard, a successor and the quorum
  };

  Operations operations;
  Applications applications;
  std::int64_t bindings = 0;
  std::int64_t disruptions = 0;
  std::int64_t refusals = 0;
  std::int64_t conflicts = 0;
  std::int64_t switchovers = 0;
  std::int64_t resizes = 0;
  std::int64_t batches = 0;
  std::int64_t joint_preemptions = 0;
  std::int64_t beside_deployment = 0;
  std::int64_t beside_job = 0;
  std::int64_t sidecar_down = 0;
  std::int64_t shrunk = 0;
  std::int64_t groups_disagree = 0;
  std::int64_t only_warned = 0;
  std::int64_t class_unseen = 0;
  std::int64_t group_missing = 0;
  std::int64_t group_unseen = 0;
  std::int64_t stalled = 0;
  Answers deletes;
  Answers rollouts;
  Answers scale_downs;
  std::int64_t refused_for_other_kind = 0;
  std::int64_t repairs = 0;
  std::int64_t scaled_away = 0;

  auto Named() const {
    return std::to_array<std::pair<std::string_view, std::int64_t>>(
        {{"bindings", bindings},
         {"disruptions", disruptions},
         {"refusals", refusals},
         {"conflicts", conflicts},
         {"switchovers", switchovers},
         {"resizes", resizes},
         {"batches of several requests", batches},
         {"preemptions of several pods", joint_preemptions},
         {"decisions beside a Deployment's pod", beside_deployment},
         {"decisions beside a Job's pod", beside_job},
         {"decisions on a voter whose sidecar is down", sidecar_down},
         {"decisions on a member list that has shrunk", shrunk},
         {"refusals by one of two groups", groups_disagree},
         {"refusals that were only warnings", only_warned},
         {"decisions before the cache had a class's edit", class_unseen},
         {"decisions before the group was made", group_missing},
         {"decisions before the cache had the group", group_unseen},
         {"decisions while a watch stalled", stalled},
         {"approved deletes by people", deletes.approved},
         {"refused deletes by people", deletes.refused},
         {"approved deletes by rollouts", rollouts.approved},
         {"refused deletes by rollouts", rollouts.refused},
         {"approved scale-downs", scale_downs.approved},
         {"refused scale-downs", scale_downs.refused},
         {"refusals while a voter was held for another kind of request", refused_for_other_kind},
         {"deletes of a broken member", repairs},
         {"decisions beside a voter that is being scaled away", scaled_away}});
  }
};

// Each throws a Violation when an invariant breaks. The same seed gives the same run.
void SimulateQuorum(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);
void SimulateOperations(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);
void SimulateApplications(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);
void SimulateResize(std::uint64_t seed, Sabotage sabotage, Coverage& coverage);

}  // namespace ballast::simulation
