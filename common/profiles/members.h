#pragma once

#include <map>
#include <mutex>
#include <string>

#include "common/api/replica_group.h"
#include "common/http/untrusted_peer.h"
#include "common/kube/client.h"
#include "common/kube/objects.h"

namespace ballast::profiles {

// Where a profile's application listens, unless the group's spec.probe says otherwise.
struct Endpoint {
  int port = 0;
  bool https = false;  // also the default once the probe's Secret holds a certificate or a CA
};

struct Login {
  std::string username;
  std::string password;
};

// The only way from a profile to its members. Calls may come from several threads.
class Members {
 public:
  virtual ~Members() = default;
  virtual Result<http::Response> Send(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                      http::Call call) const = 0;
  // For an application that trades it for a token. Send uses it for basic authentication, unless the call has an
  // Authorization header. Empty when there is none.
  virtual Login LoginFor(const api::ReplicaGroup& /*group*/) const { return {}; }
};

// Sends only to a pod's own IP, and only in the group's namespace. Credentials come from the Secret that spec.probe
// names there: ca.crt, tls.crt and tls.key, username and password. A server's certificate is checked against ca.crt
// where there is one, and its name against spec.probe.serverName where that is set.
class MemberConnections final : public Members {
 public:
  explicit MemberConnections(kube::Client api) : api_(std::move(api)) {}

  Result<http::Response> Send(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                              http::Call call) const override;
  Login LoginFor(const api::ReplicaGroup& group) const override;

 private:
  struct Secret {
    std::string version;
    http::ClientTls tls;
    Login login;
  };
  template <class T>
  struct Kept {
    T value;
    MonoTime until;
  };

  Result<Secret> ReadSecret(const std::string& ns, const std::string& name) const;
  Result<http::UntrustedPeer> OverTls(const Secret& secret, const std::string& server_name) const;

  const kube::Client api_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Kept<Result<Secret>>> secrets_;
  mutable std::map<std::string, Kept<http::UntrustedPeer>> peers_;
};

}  // namespace ballast::profiles
