#include "extender/members/connections.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/http/address.h"
#include "extender/members/mongodb_client.h"

namespace ballast::members {
namespace {

// A Secret is read again when it may be the cause of some trouble, and otherwise seldom.
constexpr Duration kKeepSecret = 10min;
constexpr Duration kKeepDoubtedSecret = 20s;
constexpr Duration kKeepFailure = 2s;
constexpr Duration kKeepUnusedTls = 1min;
constexpr Bytes kMostRead = MiB(1);

template <class Map>
void DropExpired(Map& kept) {
  std::erase_if(kept, [now = MonoNow()](const auto& entry) { return entry.second.until <= now; });
}

class TcpWire final : public profiles::Wire {
 public:
  TcpWire(http::UntrustedPeer peer, http::Connection connection)
      : peer_(std::move(peer)), connection_(std::move(connection)) {}

  Status Write(std::string_view bytes) override { return connection_.Write(bytes); }
  Result<std::string> Read() override {
    auto piece = connection_.ReadSome();
    if (!piece) return piece.error();
    if (!*piece) return connection_.NoAnswer("it closed the connection");
    return std::move(**piece);
  }
  bool WantsTls() const override { return peer_.HasTls(); }
  Status StartTls() override { return WantsTls() ? connection_.StartTls() : Wire::StartTls(); }

 private:
  const http::UntrustedPeer peer_;
  http::Connection connection_;
};

}  // namespace

Result<Connections::Secret> Connections::FetchSecret(const std::string& ns, const std::string& names,
                                                     Duration timeout) const {
  Secret read;
  for (const std::string& listed : Split(names, ',')) {
    const std::string name(Trim(listed));
    const auto json = api_.WithTimeout(timeout).Get({kube::kSecrets, ns, name});
    if (!json) return json.error().Within("cannot read Secret " + name);
    // A Secret that is there for its CA has a server's certificate too, which is not ours to show.
    const bool ca_only = !read.version.empty();
    if (ca_only && !(*json)["data"]["ca.crt"]) return Error{fmt::format("Secret {} has no ca.crt", name)};
    read.version += fmt::format("{}/{}@{} ", ns, name, (*json)["metadata"]["resourceVersion"].Text());
    for (const auto& [field, encoded] : (*json)["data"].Fields()) {
      auto value = DecodeBase64(encoded.Text());
      if (value && (!ca_only || field == "ca.crt")) read.data[std::string(field)] = *std::move(value);
    }
  }
  const auto field = [&](std::string_view key) { return read.data.contains(key) ? read.data.find(key)->second : ""; };
  read.tls = {field("ca.crt"), {field("tls.crt"), field("tls.key")}};
  if (const Status usable = http::CheckTlsMaterial(read.tls.pair, read.tls.ca); !usable)
    return usable.error().Within("Secret " + names);
  return read;
}

void Connections::Doubt(const std::string& key) const {
  if (const auto kept = secrets_.find(key); kept != secrets_.end())
    kept->second.until = std::min(kept->second.until, kept->second.read + kKeepDoubtedSecret);
}

Result<Connections::Secret> Connections::ReadSecret(const api::ReplicaGroup& group, Duration timeout) const {
  const std::string& name = group.spec.probe.secret_name;
  if (name.empty()) return Secret();
  const std::string key = kube::Key(group.ns, name);
  Lock lock(mutex_);
  const api::QuorumStatus& status = group.status;
  // Until its members have answered, a group is healthy by readiness alone.
  if (status.answered_as.empty() || !status.healthy_voters || status.healthy_voters < status.voters) Doubt(key);
  if (const auto kept = secrets_.find(key); kept != secrets_.end() && MonoNow() < kept->second.until)
    return kept->second.value;
  lock.unlock();

  const Result<Secret> secret = FetchSecret(group.ns, name, timeout);
  lock.lock();
  DropExpired(secrets_);
  secrets_.insert_or_assign(key, Kept<Result<Secret>>{secret, MonoNow() + (secret ? kKeepSecret : kKeepFailure)});
  return secret;
}

Result<http::UntrustedPeer> Connections::OverTls(const Secret& secret, const std::string& server_name) const {
  const std::string key = fmt::format("{} {}", server_name, secret.version);
  const Lock lock(mutex_);
  auto kept = peers_.find(key);
  if (kept == peers_.end()) {
    auto peer = http::UntrustedPeer::OverTls(secret.tls, server_name);
    if (!peer) return peer;
    DropExpired(peers_);
    kept = peers_.emplace(key, Kept<http::UntrustedPeer>{*std::move(peer)}).first;
  }
  kept->second.until = MonoNow() + kKeepUnusedTls;
  return kept->second.value;
}

Result<Connections::Route> Connections::RouteTo(const api::ReplicaGroup& group, const kube::Pod& pod,
                                                profiles::Endpoint endpoint, Duration timeout, bool may_log_in) const {
  if (pod.ns != group.ns) return Error{"the pod is not in the group's namespace"};
  // A finished pod's IP may already belong to another.
  if (!http::IsIpAddress(pod.ip) || pod.phase == kube::Pod::Phase::kFinished) return Error{"the pod has no IP address"};
  const api::ProbeSettings& probe = group.spec.probe;
  const auto secret = ReadSecret(group, timeout);
  if (!secret) return secret.error();

  const bool tls =
      probe.https.value_or(endpoint.https || !secret->tls.ca.empty() || !secret->tls.pair.certificate.empty());
  const auto is_login = [](const auto& entry) { return !entry.first.starts_with("tls."); };
  if (tls && !probe.https && secret->tls.ca.empty() && may_log_in && std::ranges::any_of(secret->data, is_login)) {
    return Error::Declined(
        fmt::format("the Secret has no ca.crt, so Ballast cannot check who would get the login. Name a Secret that has "
                    "one, as in \"{},CA\", or set "
                    "spec.probe.scheme: HTTPS to do without",
                    probe.secret_name));
  }
  auto peer = tls ? OverTls(*secret, probe.server_name) : http::UntrustedPeer();
  if (!peer) return peer.error();
  const int port = probe.port == 0 || endpoint.fixed_port ? endpoint.port : probe.port;
  return Route{{pod.ip, static_cast<std::uint16_t>(port)}, *std::move(peer)};
}

Result<http::Response> Connections::Send(const api::ReplicaGroup& group, const kube::Pod& pod,
                                         profiles::Endpoint endpoint, http::Call call) const {
  const bool may_log_in = !call.headers.empty() || !call.body.empty();
  const auto route = RouteTo(group, pod, endpoint, call.timeout, may_log_in);
  if (!route) return route.error();
  auto response = route->peer.Send(route->address, call);
  if (!response || (may_log_in && (response->status == 401 || response->status == 403))) {
    const Lock lock(mutex_);
    Doubt(kube::Key(group.ns, group.spec.probe.secret_name));
  }
  return response;
}

Result<std::unique_ptr<profiles::Wire>> Connections::Connect(const api::ReplicaGroup& group, const kube::Pod& pod,
                                                             profiles::Endpoint endpoint, Duration timeout) const {
  const auto route = RouteTo(group, pod, endpoint, timeout, true);
  if (!route) return route.error();
  auto connection = endpoint.greets ? route->peer.ConnectBeforeTls(route->address, timeout, kMostRead)
                                    : route->peer.Connect(route->address, timeout, kMostRead);
  if (!connection) return connection.error();
  return std::make_unique<TcpWire>(route->peer, *std::move(connection));
}

Result<JsonDocument> Connections::RunMongo(const api::ReplicaGroup& group, const kube::Pod& pod,
                                           profiles::Endpoint endpoint, profiles::MongoCommand command) const {
  const auto wire = Connect(group, pod, endpoint, command.timeout);
  if (!wire) return wire.error();
  auto reply = RunMongoCommand(**wire, command);
  if (!command.login.username.empty() && (!reply || (*reply)["ok"].Number() != 1)) {
    const Lock lock(mutex_);
    Doubt(kube::Key(group.ns, group.spec.probe.secret_name));
  }
  return reply;
}

Result<profiles::SecretData> Connections::SecretOf(const api::ReplicaGroup& group, Duration timeout) const {
  const auto secret = ReadSecret(group, timeout);
  if (!secret) return secret.error();
  return secret->data;
}

}  // namespace ballast::members
