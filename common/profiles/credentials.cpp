#include "common/profiles/credentials.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"

namespace ballast::profiles {

Result<Credentials> Credentials::Of(const api::ReplicaGroup& group, const Members& members,
                                    std::span<const api::LoginKeys> ways) {
  const auto secret = members.SecretOf(group, 1500ms);
  if (!secret) return secret.error();
  Credentials credentials;
  for (const auto& [key, value] : *secret) {
    // A user's name is often the application's too, which every message would then seem to repeat.
    if (Trim(value).empty() || key == "username") continue;
    credentials.secrets_.emplace_back(Trim(value));
    credentials.secrets_.push_back(EncodeBase64(value));
  }
  bool found = credentials.Adopt(*secret, {.username_key = "username", .password_key = "password"});
  for (const api::LoginKeys& keys : ways) found = found || credentials.Adopt(*secret, keys);
  return credentials;
}

bool Credentials::Adopt(const SecretData& secret, const api::LoginKeys& keys) {
  // `echo` and editors end a file with a newline, and charts drop it when they read the value.
  const auto line = [&](const std::string& key) -> std::string {
    const auto found = secret.find(key);
    return found == secret.end() ? "" : found->second.substr(0, found->second.find_last_not_of("\r\n") + 1);
  };
  if (const std::string token(Trim(line(keys.token_key))); !token.empty()) {
    headers_ = {keys.token_header.empty() ? std::pair<std::string, std::string>("Authorization", "Bearer " + token)
                                          : std::pair(keys.token_header, token)};
    return true;
  }
  const Login login{keys.username_key.empty() ? keys.username : line(keys.username_key), line(keys.password_key)};
  if (login.username.empty() || login.password.empty()) return false;
  login_ = login;
  secrets_.push_back(EncodeBase64(login.username + ":" + login.password));
  headers_ = {{"Authorization", "Basic " + secrets_.back()}};
  return true;
}

Result<http::Response> Credentials::Send(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                                         Endpoint endpoint, http::Call call, bool needs_login) const {
  if (!needs_login) {
    auto response = members.Send(group, pod, endpoint, call);
    if (!response || !HasLogin() || (response->status != 401 && response->status != 403)) return response;
  }
  call.headers.insert(call.headers.end(), headers_.begin(), headers_.end());
  return members.Send(group, pod, endpoint, std::move(call));
}

std::string Credentials::Quote(std::string_view text, std::size_t most) const {
  // A server may shorten what it repeats.
  constexpr std::size_t kTelling = 16;
  const auto shows = [text](std::string_view secret) {
    return text.find(secret.substr(0, kTelling)) != std::string_view::npos ||
           (text.size() >= kTelling && secret.find(text) != std::string_view::npos);
  };
  if (std::ranges::any_of(secrets_, shows)) return "(withheld: it repeats the Secret)";
  std::string line(text.substr(0, most));
  std::ranges::replace_if(line, [](char each) { return each < ' ' || each > '~'; }, '?');
  return text.size() > most ? line + "..." : line;
}

std::string CredentialsAdvice(std::span<const api::LoginKeys> ways) {
  std::vector<std::string> keys{"username and password"};
  for (const api::LoginKeys& way : ways) keys.push_back(way.token_key.empty() ? way.password_key : way.token_key);
  return fmt::format(
      "If it needs TLS or a login, name a Secret in spec.probe.secretName or in the StatefulSet's annotation {}. "
      "Ballast reads its keys ca.crt, tls.crt and tls.key, and one of: {}. A second Secret, after a comma, can give "
      "the CA",
      api::kProbeSecretAnnotation, Join(keys, "; "));
}

}  // namespace ballast::profiles
