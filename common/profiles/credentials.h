#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/api/application_profile.h"
#include "common/profiles/members.h"

namespace ballast::profiles {

// The login in a group's Secret. Whatever a member said passes through Quote on its way into a report, since a member
// may repeat what it was sent.
class Credentials {
 public:
  // From the keys username and password, or else the first of `ways` that the Secret has.
  static Result<Credentials> Of(const api::ReplicaGroup& group, const Members& members,
                                std::span<const api::LoginKeys> ways);

  const Login& UserLogin() const { return login_; }
  bool HasLogin() const { return !headers_.empty(); }
  // Makes the call without the login, and again with it if the member asks for one. So a port that speaks TLS never
  // gets a login in clear. `needs_login` skips the first call, and is only for a port that has already answered.
  Result<http::Response> Send(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                              Endpoint endpoint, http::Call call, bool needs_login = false) const;
  // One short line, or a placeholder if the text holds anything from the Secret.
  std::string Quote(std::string_view text, std::size_t most = 64) const;
  Error Quote(const Error& error) const { return {Quote(error.message, 300), error.http_status, error.kind}; }

 private:
  bool Adopt(const SecretData& secret, const api::LoginKeys& keys);

  Login login_;
  http::Headers headers_;
  std::vector<std::string> secrets_;
};

// What to do about members that do not answer, as the end of a message.
std::string CredentialsAdvice(std::span<const api::LoginKeys> ways);

}  // namespace ballast::profiles
