#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/replica_group.h"
#include "common/api/scheduling_class.h"
#include "common/kube/objects.h"
#include "common/rules/quorum/verdict.h"

// A group as the rules see it. groups::Assess makes one from the cluster's objects and its profile. It is a plain
// value, so a rule can be tried on any state that a test writes down.
namespace ballast::rules {

// Why a member does not count as healthy. The first that applies is given.
enum class Health {
  kHealthy,
  kAbsent,
  kUnscheduled,
  kSettingUp,
  kTerminating,
  kMarkedForDisruption,
  kNodeGone,
  kNodeNotReady,
  kStopped,
  kNotReady,
  kUnhealthy,  // Ready, but it, its peers or its operator say otherwise
  kUnknown,    // Ready, but it could not be asked, or its trouble may be an election
};

// How far a standby is behind. With neither figure, the application itself promotes no member that is behind.
struct Lag {
  std::optional<Bytes> bytes;
  std::optional<Duration> time;
};

// One pod of a group, or a member whose pod is away. A setup Job's pod has the name of the member it prepares, so two
// entries can share a name.
struct Member {
  std::string name;
  kube::PodPtr pod;    // null while away
  kube::NodePtr node;  // null unless the pod is on a known node
  Health health = Health::kHealthy;
  std::string detail;  // for kUnhealthy and kUnknown
  bool votes = true;
  bool joining = false;  // has no vote, but is expected to get one
  bool primary = false;
  bool likely_primary = false;  // will be the primary of a group that has none yet
  bool scaled_away = false;
  std::vector<std::string> claims;
  std::optional<std::string> terminating_claim;  // whose data goes when its pod does
  bool electable = true;                         // false for one that is never the primary, such as an arbiter
  Problem unfit;                                 // why it must not be promoted now: "is fenced"
  std::optional<Lag> lag;                        // none while unknown
  std::optional<std::string> domain;             // under quorum.oneDomainAtATime; none while unknown
  kube::StatefulSetPtr stateful_set;             // null if it has none
  std::optional<WallTime> settles;               // set while it has been healthy for less than quorum.settleTime
  std::optional<std::string> shard;              // none while unknown, and in a store that has none
  bool leads_shard = false;

  // A member is serving, down or unknown. One that is unknown does not count, and is not free to go either.
  bool Healthy() const { return health == Health::kHealthy; }
  bool Down() const { return !Healthy() && health != Health::kUnknown; }
  // Whether placement counts it. A learner is placed as the voter that it will be.
  bool TakesSeat() const { return votes || joining; }
  bool Outdated() const { return pod && stateful_set && stateful_set->Outdates(*pod); }
  // Both keep a worse state that is already known.
  void MarkUnhealthy(std::string why);
  void MarkUnknown(std::string why);
  // "is healthy", "is not Ready" and so on.
  std::string State() const;
};

// What a profile knows about moving its application's primary.
struct Handover {
  Problem unsupported;  // why Ballast cannot move it
  Problem unsettled;    // what the operator is busy with
  Problem lag_problem;  // why the members could not be asked for their lag
  // The member that the operator has been told to promote; empty for none. Unset where requests leave no trace.
  std::optional<std::string> promoting;
  bool by_operator = false;  // the request goes into an operator's object, and not to the application
  bool steps_down = false;   // the application chooses the successor itself
  bool abortable = false;    // whether that request can safely be taken back now
  bool leftover = false;     // the operator's object holds a request of Ballast's, to be removed once it has served
};

// Whether the members have ever answered their profile's probe.
struct ProbeState {
  enum class Kind {
    kAnswered,
    kSilent,   // a person named the profile, so the group's state is unknown
    kGuessed,  // Ballast only recognised the profile, so the group goes by readiness
  };

  Kind kind = Kind::kSilent;
  std::string profile;
  std::string silence;  // what the members did in place of answering, and how to mend that
};

using api::Need;

// All that a profile has to say: the state of each member, and what the application needs of them.
struct Reading {
  std::vector<Member> members;
  std::optional<int> desired_voters;
  std::optional<int> actual_voters;  // only where the application itself has told us
  api::MinHealthy min_healthy;       // the quorum, for any number of voters
  bool assumed = true;               // that quorum is only the careful side, and not known to be the application's
  std::vector<Need> needs;           // beside the quorum
  Objection unusable;                // the group or its class cannot be read, so nothing can be judged
  Problem unknown;                   // why its members' health cannot be known now; placement does not need it
  bool stopping = false;             // its operator or its one workload means to stop all of it
  bool static_members = false;       // new members get a vote only once the old ones have restarted
  bool first_primary_is_a_race = false;
  Handover handover;

  // Sets the quorum that the application is known to need.
  void Require(api::MinHealthy quorum) { min_healthy = quorum, assumed = false; }
  const Member* FindPod(std::string_view uid) const;
  const Member* Primary() const;
  // Whether one StatefulSet, Deployment or other owner makes all the voters.
  bool OneWorkload() const;
  // N for disruptions: the real membership, or else the larger of the desired size and the voters that exist.
  std::optional<int> Voters() const;
  // N for placement.
  int PlannedVoters() const;
};

// One clustered application at one moment, with its owner's settings and Ballast's own records: all that the rules may
// know.
struct Group : Reading {
  std::string ns;
  std::string name;
  api::QuorumSettings quorum;
  api::ClassPtr scheduling_class;
  std::vector<api::Hold> holds;    // those in force
  bool one_set_at_a_time = false;  // each StatefulSet holds one copy of the data
  bool found_by_namespace = false;
  std::optional<ProbeState> probe;  // none for a profile that asks no member
  api::SwitchoverStatus switchover;
  std::optional<std::string> paused_by;  // the object with the pause annotation
  api::OperationStatus operations;
  bool run_by_operator = false;

  std::string Key() const { return kube::Key(ns, name); }
  bool GoesByGuess() const { return probe && probe->kind == ProbeState::Kind::kGuessed; }
  // Null if the class asks nothing of the primary.
  const api::PrimaryPolicy* PrimaryPolicy() const {
    return scheduling_class && scheduling_class->primary ? &*scheduling_class->primary : nullptr;
  }
  // The hold of a disruption that was approved for this member.
  const api::Hold* DisruptionHold(const Member& member) const;
  // Whether others may rely on it to stay: it is serving, has settled, and has not been cleared to go.
  bool Counts(const Member& member) const;
  // The most voters that one failure domain may hold.
  int DomainCap() const;
};

}  // namespace ballast::rules
