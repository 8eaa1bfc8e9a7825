#pragma once

#include <map>
#include <string>

#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/kube/client.h"
#include "common/profiles/members.h"
#include "extender/peer/untrusted_peer.h"

namespace ballast::members {

// Reaches only a pod's own IP, and only in the group's namespace. Credentials come from the Secret that spec.probe
// names there. A server's certificate is checked against its ca.crt where there is one, and the server's name against
// spec.probe.serverName where that is set. A login goes over unchecked TLS only under spec.probe.scheme.
class Connections final : public profiles::Members {
 public:
  explicit Connections(kube::Client api) : api_(std::move(api)) {}

  Result<http::Response> Send(const api::ReplicaGroup& group, const kube::Pod& pod, profiles::Endpoint endpoint,
                              http::Call call) const override;
  Result<std::unique_ptr<profiles::Wire>> Connect(const api::ReplicaGroup& group, const kube::Pod& pod,
                                                  profiles::Endpoint endpoint, Duration timeout) const override;
  Result<JsonDocument> RunMongo(const api::ReplicaGroup& group, const kube::Pod& pod, profiles::Endpoint endpoint,
                                profiles::MongoCommand command) const override;
  Result<profiles::SecretData> SecretOf(const api::ReplicaGroup& group, Duration timeout) const override;

 private:
  struct Secret {
    std::string version;
    profiles::SecretData data;
    http::ClientTls tls;
  };
  struct Route {
    http::Address address;
    http::UntrustedPeer peer;
  };
  template <class T>
  struct Kept {
    T value;
    MonoTime until;
    MonoTime read = MonoNow();
  };

  Result<Secret> FetchSecret(const std::string& ns, const std::string& names, Duration timeout) const;
  void Doubt(const std::string& key) const REQUIRES(mutex_);
  Result<Secret> ReadSecret(const api::ReplicaGroup& group, Duration timeout) const;
  Result<http::UntrustedPeer> OverTls(const Secret& secret, const std::string& server_name) const;
  Result<Route> RouteTo(const api::ReplicaGroup& group, const kube::Pod& pod, profiles::Endpoint endpoint,
                        Duration timeout, bool may_log_in) const;

  const kube::Client api_;
  mutable Mutex mutex_;
  mutable std::map<std::string, Kept<Result<Secret>>> secrets_ GUARDED_BY(mutex_);
  mutable std::map<std::string, Kept<http::UntrustedPeer>> peers_ GUARDED_BY(mutex_);
};

}  // namespace ballast::members
