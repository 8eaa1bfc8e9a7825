#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/api/replica_group.h"
#include "common/base/json_view.h"
#include "common/http/client.h"
#include "common/kube/objects.h"

namespace ballast::profiles {

// Where a profile's application listens, unless the group's spec.probe says otherwise.
struct Endpoint {
  int port = 0;
  bool https = false;       // also the default once the probe's Secret holds a certificate or a CA
  bool fixed_port = false;  // of a second process in the pod, which spec.probe.port is not about
  bool greets = false;      // in clear, and TLS begins only with Wire::StartTls
};

struct Login {
  std::string username;
  std::string password;
};

// The keys of a Secret, with their decoded values.
using SecretData = std::map<std::string, std::string, std::less<>>;

// A connection to a member, for a protocol other than HTTP. One deadline and one limit on the bytes read cover its
// life.
class Wire {
 public:
  virtual ~Wire() = default;
  virtual Status Write(std::string_view bytes) = 0;
  // At least one byte.
  virtual Result<std::string> Read() = 0;
  // For an endpoint that greets: whether the group asks for TLS, and its handshake.
  virtual bool WantsTls() const { return false; }
  virtual Status StartTls() { return Error{"this connection has no TLS"}; }
};

// For MongoDB's admin database.
struct MongoCommand {
  std::string json;
  Login login;  // empty for none
  Duration timeout = 1500ms;
};

// The only way from a profile to its members. Calls may come from several threads.
class Members {
 public:
  virtual ~Members() = default;
  virtual Result<http::Response> Send(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                      http::Call call) const = 0;
  virtual Result<std::unique_ptr<Wire>> Connect(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                                Duration timeout) const;
  // The reply as relaxed Extended JSON, also if it says "ok": 0. An error may quote the member.
  virtual Result<JsonDocument> RunMongo(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                        MongoCommand command) const;
  // The Secret that the group's spec.probe names; empty when there is none.
  virtual Result<SecretData> SecretOf(const api::ReplicaGroup& group, Duration timeout) const;
};

// Whether its application may be running, and so is worth asking.
bool Askable(const kube::Pod& pod);

// The body of a member's reply to a GET, which must have the status 200 and be a JSON object.
Result<JsonDocument> AskMember(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                               Endpoint endpoint, const std::string& path, std::stop_token stop = {});

// Makes every call end by one time, whatever timeout the profile asks for.
class MembersUntil final : public Members {
 public:
  MembersUntil(const Members& members, MonoTime deadline) : members_(members), deadline_(deadline) {}

  Result<http::Response> Send(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                              http::Call call) const override;
  Result<std::unique_ptr<Wire>> Connect(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                        Duration timeout) const override;
  Result<JsonDocument> RunMongo(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                MongoCommand command) const override;
  Result<SecretData> SecretOf(const api::ReplicaGroup& group, Duration timeout) const override;

 private:
  Duration Limit(Duration timeout) const;

  const Members& members_;
  const MonoTime deadline_;
};

}  // namespace ballast::profiles
