#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/override.h"
#include "common/rules/quorum/placement/placement.h"

// The one rule for every way in which a member can be made to leave. The eviction, delete and scale webhooks, the
// scheduler's preemption and the plugin all call it. It is pure; ledger.h gets it current facts, and stores what it
// approves.
namespace ballast::gate {

struct PodRef {
  std::string ns;
  std::string name;
  std::string uid;  // empty for whichever pod has the name when the request is judged

  bool Names(const kube::Pod& pod) const { return pod.name == name && pod.ns == ns && (uid.empty() || pod.uid == uid); }
};

// A request that some pods leave together.
struct Disruption {
  using Kind = rules::Departure;

  Kind kind = Kind::kEviction;
  std::vector<PodRef> pods;  // for a scale-down, any one of the StatefulSet's
  bool dry_run = false;
  kube::StatefulSetPtr scaled;  // for a scale-down: the StatefulSet as it is to become
  kube::ObjectPtr claim;        // for the delete of a claim, which `pods` use
  kube::PodPtr absent;          // for that of a member that has no pod: one that stands in
};

// What one group has against the loss of one pod.
struct GroupRefusal {
  // The removal of the primary may have to wait until the role has moved.
  enum class Switchover { kNone, kToBeRequested, kRequested };

  std::string group;  // its key
  rules::Refusal refusal;
  bool only_warns = false;
  rules::Override override;
  Switchover switchover = Switchover::kNone;
  bool one_workload = false;  // makes all of the group's members, so that to stop it is to stop the application

  bool Stands() const { return !only_warns && !override.active; }
};

struct Verdict {
  std::vector<GroupRefusal> refusals;  // also those that a Warn mode or an override sets aside
  std::vector<std::string> cautions;   // what the caller should know if it goes ahead
  std::vector<std::string> outages;    // what then stops, for want of a copy to spare

  // The one to give the caller; null if the disruption may go ahead.
  const GroupRefusal* Standing() const;
};

// What an eviction is judged by beside its groups.
struct EvictionContext {
  std::vector<kube::BudgetPtr> budgets;             // of the pod's namespace
  std::shared_ptr<const rules::Topology> topology;  // null leaves the member's way back unchecked
  rules::VolumeAffinities volumes;
  const std::set<std::string>* evicted = nullptr;  // for a forecast: the UIDs of pods that go as well
};

// Asks each group about each pod that it has. If the disruption will go ahead, and is no dry run, every one of those
// groups gets a hold for it; otherwise none changes.
Verdict Judge(const Disruption& disruption, std::span<rules::Group> groups, const EvictionContext& context,
              WallTime now);

}  // namespace ballast::gate
