#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/quorum_settings.h"
#include "common/base/result.h"
#include "common/kube/resource.h"
#include "common/kube/selectors.h"

// The spec of an ApplicationProfile: how to recognise an application, what to ask its members, and how to read the
// replies. The CRD describes each field.
namespace ballast::api {

inline constexpr kube::Resource kApplicationProfiles{"ballast.dev/v1alpha1", "applicationprofiles",
                                                     "ApplicationProfile"};

// A JSON Pointer.
struct Pointer {
  std::string text;
  std::vector<std::string> segments;

  bool operator==(const Pointer&) const = default;
};

// One comparison with a reply.
struct Check {
  enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kAtMost, kAtLeast, kIsSelf, kStatusIn };

  Pointer field;
  Operator op = Operator::kExists;
  std::vector<std::string> values;
  double bound = 0;  // for kAtMost and kAtLeast; a duration is in nanoseconds
  std::optional<std::string> if_absent;
  std::string message;  // what it means when this fails

  bool operator==(const Check&) const = default;
};
// All must hold.
using Checks = std::vector<Check>;

// What a reply says about one member. An empty part says nothing.
struct MemberReading {
  std::optional<Pointer> id;
  Checks votes;
  Checks leads;
  Checks healthy;
  std::optional<Pointer> position;

  bool operator==(const MemberReading&) const = default;
};

// What a reply says about other members.
struct ListReading {
  Pointer each;  // a segment "*" stands for every item
  Checks when;
  Pointer entries;
  bool membership = false;
  bool omits_self = false;
  std::optional<Pointer> name;
  std::optional<Pointer> address;
  std::optional<int> first_id;
  MemberReading entry;
  bool changes_at_restart = false;

  bool operator==(const ListReading&) const = default;
};

// What a reply says about where the copies of each shard are.
struct ShardReading {
  Pointer each;  // a segment "*" stands for every item
  Checks when;
  std::string title;
  std::optional<Pointer> name;
  Pointer copies;
  bool omits_self = false;
  Pointer member;
  std::optional<Pointer> member_name;  // from the whole reply; a segment "*" stands for `member`
  Checks counts;
  MinHealthy min_healthy;
  bool voters = false;
  bool fixed = false;

  bool operator==(const ShardReading&) const = default;
};

struct ProbeRequest {
  std::string path;
  bool to_leader = false;
  bool needs_login = false;
  bool optional = false;  // left out if the login lacks the right to it
  std::vector<int> statuses{200};
  Checks expect;
  MemberReading member;
  Checks may_stop;
  std::vector<ListReading> lists;
  std::optional<Pointer> cluster;
  std::vector<ShardReading> shards;
  std::optional<Pointer> peers;  // how many members it reaches

  bool operator==(const ProbeRequest&) const = default;
};

// One way in which a Secret may hold a login.
struct LoginKeys {
  std::string username;  // for a Secret that holds only the password
  std::string username_key;
  std::string password_key;
  std::string token_key;
  std::string token_header;  // empty for a bearer token

  bool operator==(const LoginKeys&) const = default;
};

// A POST after which the leader hands over to a member of its own choice.
struct StepDown {
  std::string path;
  bool needs_login = false;

  bool operator==(const StepDown&) const = default;
};

struct HttpProbe {
  int port = 0;
  bool https = false;
  std::vector<LoginKeys> logins;
  std::optional<int> max_lag;
  std::vector<ProbeRequest> requests;
  std::optional<StepDown> step_down;

  bool operator==(const HttpProbe&) const = default;
};

// A StatefulSet must meet both parts.
struct Recognition {
  std::vector<std::string> images;
  kube::LabelSelector pod_labels;
  std::vector<std::string> join_by;

  bool operator==(const Recognition&) const = default;
};

struct ApplicationSpec {
  std::vector<Recognition> recognise;
  std::optional<MinHealthy> min_healthy;
  QuorumSettings quorum;
  std::optional<HttpProbe> probe;
  std::string no_switchover;
  Problem problem;  // the first reason why it cannot be used

  bool operator==(const ApplicationSpec&) const = default;
};

// It trusts no schema, so a spec that the API server never saw gets the same checks.
ApplicationSpec ParseApplicationSpec(JsonView spec);

}  // namespace ballast::api
