#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/replica_group.h"
#include "common/api/scheduling_class.h"
#include "common/kube/objects.h"
#include "common/rules/verdict.h"

namespace ballast::rules {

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
  kUnhealthy,  // Ready, but the application says otherwise or cannot be asked
};

// One pod of a group, or a member whose pod is away. A setup Job's pod has the name of the member it prepares, so two
// entries can share a name.
struct Member {
  std::string name;
  kube::PodPtr pod;    // null while away
  kube::NodePtr node;  // null unless the pod is on a known node
  Health health = Health::kHealthy;
  std::string detail;  // for kUnhealthy
  bool votes = true;
  bool joining = false;  // has no vote, but is expected to get one
  bool primary = false;
  bool likely_primary = false;  // will be the primary of a group that has none yet
  bool scaled_away = false;
  std::vector<std::string> claims;

  bool Healthy() const { return health == Health::kHealthy; }
  // Whether placement counts it. A learner is placed as the voter that it will be.
  bool TakesSeat() const { return votes || joining; }
  // Keeps a worse state that Kubernetes already shows.
  void MarkUnhealthy(std::string why);
  // "is not Ready" and so on; empty when healthy.
  std::string Problem() const;
};

// One clustered application at one moment: all that the rules may know.
struct Group {
  std::string ns;
  std::string name;
  std::vector<Member> members;
  std::optional<int> desired_voters;
  std::optional<int> actual_voters;  // only where the application itself has told us
  api::MinHealthy min_healthy;
  api::QuorumSettings quorum;
  api::ClassPtr scheduling_class;
  std::vector<api::Hold> holds;  // those in force
  bool found_by_namespace = false;
  bool first_primary_is_a_race = false;
  bool switching_over = false;
  Objection unusable;   // the group or its class cannot be read, so nothing can be judged
  std::string unknown;  // why its members' health cannot be known now; placement does not need it

  std::string Key() const { return kube::Key(ns, name); }
  const Member* FindPod(std::string_view uid) const;
  const Member* Primary() const;
  // The hold of an eviction or preemption that was approved for this member.
  const api::Hold* DisruptionHold(const Member& member) const;

  // N for disruptions: the real membership, or else the larger of the desired size and the voters that exist.
  std::optional<int> Voters() const;
  // N for placement.
  int PlannedVoters() const;
  // The most voters that one failure domain may hold.
  int DomainCap() const;
};

}  // namespace ballast::rules
