#include "common/profiles/members.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"

namespace ballast::profiles {
namespace {

Error NoTimeLeft() { return {"Ballast has no time left to ask it"}; }
Error OnlyHttp() { return {"this program reaches members only over HTTP"}; }

}  // namespace

Result<std::unique_ptr<Wire>> Members::Connect(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/,
                                               Endpoint /*endpoint*/, Duration /*timeout*/) const {
  return OnlyHttp();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): those that override it change the command
Result<JsonDocument> Members::RunMongo(const api::ReplicaGroup&, const kube::Pod&, Endpoint, MongoCommand) const {
  return OnlyHttp();
}

Result<SecretData> Members::SecretOf(const api::ReplicaGroup& /*group*/, Duration /*timeout*/) const {
  return SecretData();
}

bool Askable(const kube::Pod& pod) {
  return !pod.ip.empty() && !pod.stopped && !pod.deleting && pod.phase != kube::Pod::Phase::kFinished;
}

Result<JsonDocument> AskMember(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                               Endpoint endpoint, const std::string& path, std::stop_token stop) {
  const auto response =
      members.Send(group, pod, endpoint, {.target = path, .timeout = 1500ms, .stop = std::move(stop)});
  if (!response) return Error{fmt::format("{} cannot be asked: {}", pod.name, response.error().message)};
  if (response->status != 200)
    return Error{fmt::format("{} answered {} to {}", pod.name, response->status, path), response->status};
  auto json = JsonDocument::Parse(response->body);
  if (!json || !json->Root().IsObject())
    return Error{fmt::format("the reply of {} to {} is not a JSON object", pod.name, path), response->status};
  return json;
}

Duration MembersUntil::Limit(Duration timeout) const {
  return std::clamp(std::chrono::ceil<Duration>(deadline_ - MonoNow()), 0ms, timeout);
}

Result<http::Response> MembersUntil::Send(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                          http::Call call) const {
  call.timeout = Limit(call.timeout);
  if (call.timeout == 0ms) return NoTimeLeft();
  return members_.Send(group, pod, endpoint, std::move(call));
}

Result<std::unique_ptr<Wire>> MembersUntil::Connect(const api::ReplicaGroup& group, const kube::Pod& pod,
                                                    Endpoint endpoint, Duration timeout) const {
  const Duration left = Limit(timeout);
  if (left == 0ms) return NoTimeLeft();
  return members_.Connect(group, pod, endpoint, left);
}

Result<JsonDocument> MembersUntil::RunMongo(const api::ReplicaGroup& group, const kube::Pod& pod, Endpoint endpoint,
                                            MongoCommand command) const {
  command.timeout = Limit(command.timeout);
  if (command.timeout == 0ms) return NoTimeLeft();
  return members_.RunMongo(group, pod, endpoint, std::move(command));
}

Result<SecretData> MembersUntil::SecretOf(const api::ReplicaGroup& group, Duration timeout) const {
  const Duration left = Limit(timeout);
  if (left == 0ms) return NoTimeLeft();
  return members_.SecretOf(group, left);
}

}  // namespace ballast::profiles
