#include "common/profiles/valkey/valkey_pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/parallel.h"
#include "common/base/text.h"

namespace ballast::profiles::valkey {
namespace {

// The "key:value" lines of INFO and CLUSTER INFO.
class Info {
 public:
  explicit Info(const std::string& text) {
    for (const std::string& line : Split(text, '\n')) {
      if (const std::size_t colon = line.find(':'); colon != std::string::npos)
        fields_.emplace(line.substr(0, colon), Trim(std::string_view(line).substr(colon + 1)));
    }
  }

  std::string Text(const std::string& key) const { return fields_.contains(key) ? fields_.at(key) : ""; }
  std::optional<std::int64_t> Count(const std::string& key) const {
    const auto number = ParseInt(Text(key));
    return number >= 0 ? number : std::nullopt;
  }
  std::string Mode() const { return Text(fields_.contains("server_mode") ? "server_mode" : "redis_mode"); }

 private:
  std::map<std::string, std::string> fields_;
};

std::vector<ClusterNode> ParseClusterNodes(const std::string& text) {
  constexpr std::size_t kFirstSlot = 8;
  std::vector<ClusterNode> nodes;
  for (const std::string& line : Split(text, '\n')) {
    const std::vector<std::string> words = Split(Trim(line), ' ');
    if (words.size() < kFirstSlot) continue;
    const std::vector<std::string> flags = Split(words[2], ',');
    const auto is = [&](const char* flag) { return std::ranges::count(flags, flag) > 0; };
    nodes.push_back({.id = words[0],
                     .address = words[1].substr(0, words[1].find('@')),
                     .primary = words[3] == "-" ? words[0] : words[3],
                     .myself = is("myself"),
                     .failing = is("fail"),
                     .has_slots = words.size() > kFirstSlot,
                     .promotable = !is("nofailover")});
  }
  return nodes;
}

Status ReadCluster(Session& session, Server& server) {
  const auto state = session.Call({"CLUSTER", "INFO"});
  const auto nodes = state ? session.Call({"CLUSTER", "NODES"}) : state.error();
  if (!nodes) return nodes;
  server.cluster = ParseClusterNodes(nodes->text);
  if (std::ranges::none_of(*server.cluster, &ClusterNode::myself)) return Error{"CLUSTER NODES does not list it"};
  if (!server.problem && Info(state->text).Text("cluster_state") != "ok")
    server.problem = "says that the cluster is down";
  return {};
}

Duration SecondsIn(std::string_view text) {
  return std::clamp<std::int64_t>(ParseInt(text).value_or(0), 0, INT32_MAX) * 1s;
}

// "ip=10.0.0.1,port=6379,state=online,offset=14,lag=0"
Follower ParseFollower(const std::string& text) {
  Follower follower;
  for (const std::string& field : Split(text, ',')) {
    if (field.starts_with("ip=")) follower.host = field.substr(3);
    if (field.starts_with("lag=")) follower.silent_for = SecondsIn(field.substr(4));
  }
  return follower;
}

Result<Server> ReadServer(Session& session, const Info& info) {
  Server server{.run_id = info.Text("run_id"),
                .primary = info.Text("role") == "master",
                .history = info.Text("master_replid"),
                .priority = info.Count("slave_priority").value_or(0)};
  const auto offset = info.Count(server.primary ? "master_repl_offset" : "slave_repl_offset");
  if (!offset || server.run_id.empty()) return Error{"its INFO has no replication state"};
  server.offset = *offset;
  server.primary_silent_for = SecondsIn(info.Text("master_last_io_seconds_ago"));
  for (std::string entry; !(entry = info.Text("slave" + std::to_string(server.followers.size()))).empty();)
    server.followers.push_back(ParseFollower(entry));
  if (info.Text("loading") == "1" || info.Text("master_sync_in_progress") == "1") {
    server.problem = "is loading its data";
  } else if (!server.primary && info.Text("master_link_status") != "up") {
    server.problem = "has no link to its primary";
  }
  if (info.Mode() == "cluster") {
    if (const Status read = ReadCluster(session, server); !read) return read.error();
  }
  return server;
}

// A peer that came back under a new id is listed twice, and its old entry stays down.
std::vector<std::string> LostSentinels(Session& session, const std::string& primary_name) {
  const auto peers = session.Call({"SENTINEL", "SENTINELS", primary_name});
  if (!peers) return {};
  std::map<std::string, bool> reached;
  for (const RespValue& peer : peers->items)
    reached[std::string(peer.Field("ip"))] |= peer.Field("flags").find("_down") == std::string_view::npos;
  std::vector<std::string> lost;
  for (const auto& [host, up] : reached) {
    if (!up) lost.push_back(host);
  }
  return lost;
}

std::optional<std::vector<std::string>> FoundReplicas(Session& session, const std::string& primary_name) {
  const auto replicas = session.Call({"SENTINEL", "REPLICAS", primary_name});
  if (!replicas) return std::nullopt;
  std::vector<std::string> hosts(replicas->items.size());
  std::ranges::transform(replicas->items, hosts.begin(), [](const RespValue& each) { return each.Field("ip"); });
  return hosts;
}

Result<Sentinel> ReadSentinel(Session& session, const Info& info) {
  const auto watched = session.Call({"SENTINEL", "MASTERS"});
  if (!watched) return watched.error();
  const std::string version = info.Text("valkey_version");
  Sentinel sentinel{.coordinates = ParseInt(version.substr(0, version.find('.'))) >= 9};
  if (watched->items.size() == 1) sentinel.primary_name = watched->items[0].Field("name");
  if (watched->items.empty()) sentinel.problem = "has a sentinel that watches no primary";
  for (const RespValue& primary : watched->items) {
    const auto count = [&](const char* key) {
      return static_cast<int>(std::clamp<std::int64_t>(ParseInt(primary.Field(key)).value_or(0), 0, 1'000));
    };
    // A sentinel never forgets a peer, and a failover takes a majority of all that it has seen.
    const int known = count("num-other-sentinels") + 1;
    sentinel.needed = std::max({sentinel.needed, count("quorum"), known / 2 + 1});
    if (primary.Field("flags").find("_down") != std::string_view::npos) {
      sentinel.problem = "has a sentinel that cannot reach the primary";
    } else if (known < count("quorum")) {
      sentinel.problem = "has a sentinel that knows too few of its peers";
    }
  }
  if (sentinel.primary_name.empty()) return sentinel;
  sentinel.lost = LostSentinels(session, sentinel.primary_name);
  sentinel.replicas = FoundReplicas(session, sentinel.primary_name);
  return sentinel;
}

}  // namespace

std::span<const api::LoginKeys> Logins() {
  static const std::vector<api::LoginKeys> kLogins{{.username = "default", .password_key = "password"},
                                                   {.username = "default", .password_key = "valkey-password"},
                                                   {.username = "default", .password_key = "redis-password"},
                                                   {.username = "default", .password_key = "default-password"},
                                                   {.username = "default", .password_key = "auth"}};
  return kLogins;
}

Result<Session> Session::Open(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                              Endpoint endpoint, const Credentials& credentials, Duration timeout) {
  auto wire = members.Connect(group, pod, endpoint, timeout);
  if (!wire) return wire.error();
  return Session(*std::move(wire), credentials);
}

Result<RespValue> Session::Call(const std::vector<std::string>& command) {
  auto reply = connection_.Call(command);
  const Login& login = credentials_.UserLogin();
  const auto says = [&](const char* code) { return !reply && reply.error().message.starts_with(code); };
  if ((says("NOAUTH") || says("NOPERM")) && !login.password.empty() && !std::exchange(logged_in_, true)) {
    // Redis 5 knows no users.
    reply = login.username == "default" ? connection_.Call({"AUTH", login.password})
                                        : connection_.Call({"AUTH", login.username, login.password});
    if (reply) reply = connection_.Call(command);
  }
  if (reply) return reply;
  return credentials_.Quote(reply.error());
}

PodAnswer AskPod(const Members& members, const api::ReplicaGroup& group, const kube::PodPtr& pod,
                 const Credentials& credentials) {
  std::array<PodAnswer, 2> found;
  InParallel(found.size(), found.size(), [&](std::size_t i) {
    auto session = Session::Open(members, group, *pod, i == 0 ? kServer : kSentinel, credentials);
    const auto reply = session ? session->Call({"INFO"}) : session.error();
    if (!reply) {
      found.at(i) = {pod, reply.error(), reply.error()};
    } else if (const Info info(reply->text); info.Mode() == "sentinel") {
      found.at(i) = {pod, Error{"a sentinel listens on its port"}, ReadSentinel(*session, info)};
    } else {
      found.at(i) = {pod, ReadServer(*session, info), Error{"a server listens on its port"}};
    }
  });
  // spec.probe.port may be a sentinel's.
  return {pod, found[0].server, found[0].sentinel ? found[0].sentinel : found[1].sentinel};
}

}  // namespace ballast::profiles::valkey
