#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/profiles/credentials.h"
#include "common/profiles/valkey/resp.h"

// What the server and the sentinel in one pod of Valkey or Redis say about themselves.
namespace ballast::profiles::valkey {

inline constexpr Endpoint kServer{6379};
inline constexpr Endpoint kSentinel{.port = 26379, .fixed_port = true};

std::span<const api::LoginKeys> Logins();

// A line of CLUSTER NODES.
struct ClusterNode {
  std::string id;
  std::string address;
  std::string primary;  // its own id, if it is one
  bool myself = false;
  bool failing = false;
  bool has_slots = false;
  bool promotable = true;
};

// A replica, as its primary sees it.
struct Follower {
  std::string host;
  Duration silent_for{};
};

struct Server {
  std::string run_id;
  bool primary = false;
  std::string history;  // the replication id, which a primary and its replicas share
  std::int64_t offset = 0;
  std::int64_t priority = 0;
  Duration primary_silent_for{};
  std::vector<Follower> followers;
  Problem problem;
  std::optional<std::vector<ClusterNode>> cluster;
};

struct Sentinel {
  std::string primary_name;       // empty if it watches several
  int needed = 0;                 // of all sentinels, to agree on a failover
  bool coordinates = false;       // whether it has SENTINEL FAILOVER ... COORDINATED
  std::vector<std::string> lost;  // the hosts of the other sentinels that it cannot reach
  Problem problem;
  std::optional<std::vector<std::string>> replicas;  // the hosts of those that it has found so far
};

struct PodAnswer {
  kube::PodPtr pod;
  Result<Server> server = Error{"it was not asked"};
  Result<Sentinel> sentinel = Error{"it was not asked"};
};

// A connection that logs in when the server asks for that. Its errors are safe to show.
class Session {
 public:
  static Result<Session> Open(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                              Endpoint endpoint, const Credentials& credentials, Duration timeout = 1500ms);
  Result<RespValue> Call(const std::vector<std::string>& command);

 private:
  Session(std::unique_ptr<Wire> wire, const Credentials& credentials)
      : connection_(std::move(wire)), credentials_(credentials) {}

  RespConnection connection_;
  const Credentials& credentials_;
  bool logged_in_ = false;
};

PodAnswer AskPod(const Members& members, const api::ReplicaGroup& group, const kube::PodPtr& pod,
                 const Credentials& credentials);

}  // namespace ballast::profiles::valkey
