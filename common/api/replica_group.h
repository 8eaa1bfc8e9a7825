#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/api/need.h"
#include "common/api/operation.h"
#include "common/api/quorum_settings.h"
#include "common/kube/object.h"
#include "common/kube/selectors.h"

// The ReplicaGroup resource: its spec, its status, and the patches that change that status.
namespace ballast::api {

// How a profile reaches a member's own API. Zero and empty mean the profile's default.
struct ProbeSettings {
  int port = 0;
  std::optional<bool> https;
  std::string secret_name;
  std::string server_name;

  bool operator==(const ProbeSettings&) const = default;
};

struct GroupSpec {
  std::string class_name;
  std::string profile = "generic";
  std::optional<kube::LabelSelector> selector;
  std::string target_name;
  std::optional<int> replicas;
  std::optional<MinHealthy> min_healthy;
  std::optional<kube::LabelSelector> primary_selector;
  QuorumSettings quorum;
  ProbeSettings probe;
  std::string replica_set;  // of a MongoDB cluster

  bool operator==(const GroupSpec&) const = default;
};

// An approval whose effect may not be visible yet. It is written before the approval is given.
struct Hold {
  enum class Purpose { kEviction, kPreemption, kBinding, kDelete };

  std::string uid;
  std::string pod;
  Purpose purpose = Purpose::kEviction;
  std::string node;  // for a binding
  WallTime expires;

  bool operator==(const Hold&) const = default;
};

// Longer than the 34 s after which the API server gives up on the request that was approved.
inline constexpr Duration kHoldLifetime = 40s;

struct Condition {
  std::string type;
  std::optional<bool> status;  // none for Unknown
  std::string reason;
  std::string message;
  WallTime since;
  std::int64_t observed_generation = 0;

  bool operator==(const Condition&) const = default;
};

struct MemberStatus {
  std::string name;
  std::string node;
  std::map<std::string, std::string> domains;
  bool voter = true;
  bool healthy = false;
  std::string problem;
  std::vector<std::string> claims;
  std::string veto;
  std::string shard;  // the name of its primary, or its value of quorum.shardBy
  std::vector<std::string> answers;
  std::string uid;       // of its pod
  bool unknown = false;  // it is not healthy, and not known to be down either
  std::optional<WallTime> settles;
  std::string owner_kind;  // of a pod that no StatefulSet makes

  bool operator==(const MemberStatus&) const = default;
};

// The part of the status that reports on quorum. A figure that is not known is absent.
struct QuorumStatus {
  std::int64_t observed_generation = 0;
  std::optional<int> voters;
  std::optional<int> min_healthy;
  std::optional<int> healthy_voters;
  int disruptions_allowed = 0;
  int max_per_domain = 0;
  std::string primary;
  std::vector<MemberStatus> members;
  std::vector<Need> needs;     // the quorum comes first
  std::string answered_as;     // the profile as which a member has once answered
  std::string answered_after;  // the Replacement::asked that was known before the members were last asked
  std::string no_switchover;   // why Ballast cannot move the primary
  WallTime observed_at;        // when the members and the needs were last found to have changed

  bool operator==(const QuorumStatus&) const = default;
};

struct ReplicaGroup : kube::Object {
  GroupSpec spec;
  Problem problem;  // why the spec cannot be used
  std::vector<std::string> owner_uids;
  QuorumStatus status;
  std::vector<Hold> holds;
  std::vector<Condition> conditions;
  SwitchoverStatus switchover;
  OperationStatus operations;

  // Made by Ballast, which also keeps it up to date and removes it.
  bool Automatic() const;
  // Whether a user has set any of the fields that Ballast leaves to them.
  bool Edited() const;
  // The StatefulSets that an automatic group was made for. Empty for a written group, and for an operator's.
  std::vector<std::string> StatefulSets() const;
  // Null when the status has none of this type.
  const Condition* FindCondition(std::string_view type) const;
};
using GroupPtr = std::shared_ptr<const ReplicaGroup>;

ReplicaGroup ParseReplicaGroup(JsonView json);
Condition ParseCondition(JsonView json);

// Sets one condition among others. Its time moves only when its status does.
void SetCondition(std::vector<Condition>& conditions, Condition condition, WallTime now);

// A change to some parts of a group's status. Each writer leaves the others' parts alone.
struct StatusChange {
  std::optional<QuorumStatus> quorum;
  std::optional<std::vector<Hold>> holds;
  std::optional<std::vector<Condition>> conditions;
  std::optional<SwitchoverStatus> switchover;
  std::optional<OperationStatus> operations;
};

// A merge patch for the status subresource, which fails with a conflict if `object` is no longer current.
std::string StatusPatch(const kube::Object& object, const StatusChange& change);

}  // namespace ballast::api
