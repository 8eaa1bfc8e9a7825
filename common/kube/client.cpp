#include "common/kube/client.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/kube/credentials.h"

namespace ballast::kube {
namespace {

constexpr Bytes kReplyLimit = MiB(256);
constexpr Bytes kUnreadEventsLimit = MiB(64);

// The message of the Status object with which the API server explains a failure.
std::optional<std::string> StatusMessage(const http::Response& response) {
  const auto status = JsonDocument::Parse(response.body);
  if (!status || (*status)["message"].Text().empty()) return std::nullopt;
  return (*status)["message"].String();
}

Error ErrorFrom(const http::Response& response) {
  if (response.status == 401) return {"the API server does not accept our credentials (401 Unauthorized)", 401};
  if (auto message = StatusMessage(response)) return {*std::move(message), response.status};
  return {fmt::format("the API server answered {}: {}", response.status, Trim(response.body).substr(0, 200)),
          response.status};
}

Result<std::string> BodyOf(Result<http::Response> response) {
  if (!response) return response.error();
  if (response->status / 100 != 2) return ErrorFrom(*response);
  return std::move(response->body);
}

std::optional<Duration> RetryAfter(const http::Response& response) {
  if (response.status != 429 && response.status < 500) return std::nullopt;
  for (const auto& [name, value] : response.headers) {
    if (strcasecmp(name.c_str(), "Retry-After") != 0) continue;
    if (const auto seconds = ParseInt(value)) return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 60));
  }
  return std::nullopt;
}

http::Call ListCall(const Scope& scope, const std::string& query, std::string_view metadata_kind) {
  http::Call call{.target = PathOf({scope.resource, scope.ns}) + "?" + query};
  if (!scope.label_selector.empty()) call.target += "&labelSelector=" + EncodeUrl(scope.label_selector);
  if (!scope.field_selector.empty()) call.target += "&fieldSelector=" + EncodeUrl(scope.field_selector);
  if (scope.metadata_only) {
    call.headers.emplace_back("Accept", fmt::format("application/json;as={};g=meta.k8s.io;v=v1", metadata_kind));
  }
  return call;
}

Result<JsonDocument> Parsed(const Result<std::string>& body) {
  if (!body) return body.error();
  auto document = JsonDocument::Parse(*body);
  if (!document) return document.error().Within("the API server's reply");
  return document;
}

}  // namespace

std::string PathOf(const ObjectRef& target) {
  // Dots would otherwise walk up the path.
  const auto segment = [](const std::string& text) { return text == "." || text == ".." ? "%252E" : EncodeUrl(text); };
  std::string path =
      fmt::format("/{}/{}", target.resource.Group().empty() ? "api" : "apis", target.resource.api_version);
  if (!target.ns.empty()) path += "/namespaces/" + segment(target.ns);
  path.append("/").append(target.resource.plural);
  if (!target.name.empty()) path += "/" + segment(target.name);
  if (!target.subresource.empty()) path.append("/").append(target.subresource);
  return path;
}

Client::Client(Transport transport, std::shared_ptr<Credentials> credentials, std::string ns, std::string program)
    : transport_(std::move(transport)),
      credentials_(std::move(credentials)),
      program_(std::move(program)),
      ns_(std::move(ns)) {}

Result<Client> Client::Create(const Config& config, const std::string& program) {
  if (!config.unsupported.empty()) {
    return Error{fmt::format("kubeconfig: {} is not supported; use a token or a client certificate, and no proxy",
                             *config.unsupported.begin())};
  }
  const auto credentials = std::make_shared<Credentials>(config);
  const auto tls = [credentials, ca = config.ca]() -> Result<http::ClientTls> {
    const auto pem = ca.Read();
    if (!pem) return pem.error().Within("certificate-authority");
    // An empty CA would mean the system's roots.
    if (pem->empty() && !ca.empty()) return Error{"certificate-authority: " + ca.file + " is empty"};
    const auto current = credentials->Get();
    if (!current) return current.error();
    return http::ClientTls{*pem, current->pair};
  };
  const auto material = tls();
  if (!material) return material.error();
  if (const Status status = http::CheckTlsMaterial(material->pair, material->ca); !status)
    return status.error().Within("kubeconfig");

  using Verify = http::ClientOptions::Verify;
  auto http = http::Client::Create(
      {config.server, tls, config.skip_verification ? Verify::kNothing : Verify::kChainAndName, config.server_name});
  if (!http) return http.error();
  return Client(std::bind_front(&http::Client::Stream, *std::move(http)), credentials, config.ns, program);
}

Client Client::Through(std::function<Result<http::Response>(const http::Call&)> send, const Config& config,
                       const std::string& program) {
  return {[send = std::move(send)](const http::Call& call, const auto& /*receive*/) { return send(call); },
          std::make_shared<Credentials>(config), config.ns, program};
}

Result<Client> Client::Connect(const ConfigSource& source, const std::string& program) {
  const auto config = LoadConfig(source);
  if (!config) return config.error();
  return Create(*config, program);
}

Client Client::WithTimeout(Duration timeout) const {
  Client copy = *this;
  copy.timeout_ = timeout;
  return copy;
}

Client Client::Until(MonoTime deadline) const {
  Client copy = *this;
  copy.deadline_ = deadline;
  return copy;
}

Client Client::WithStop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

Result<http::Response> Client::Exchange(http::Call call, const std::function<bool(std::string_view)>& receive) const {
  constexpr int kAttempts = 10;
  const MonoTime deadline = MonoNow() + call.timeout;
  call.stop = stop_;
  call.headers.emplace_back("User-Agent", fmt::format("{}/{}", program_, Version()));
  const std::size_t common_headers = call.headers.size();
  for (int attempt = 1;; ++attempt) {
    const auto credentials = credentials_->Get();
    if (!credentials) return credentials.error();
    call.headers.resize(common_headers);
    if (!credentials->token.empty()) call.headers.emplace_back("Authorization", "Bearer " + credentials->token);
    auto response = transport_(call, receive);
    if (!response) return response.error();
    log::Debug("API call",
               {{"method", call.method}, {"target", call.target}, {"status", std::to_string(response->status)}});
    if (response->status / 100 == 2) return response;

    std::optional<Duration> pause = RetryAfter(*response);
    if (response->status == 401) {
      credentials_->Expire();
      if (attempt == 1) pause = 0s;
    }
    if (!pause || attempt == kAttempts || MonoNow() + *pause >= deadline || !SleepFor(*pause, stop_)) return response;
    if (!receive) call.timeout = std::chrono::ceil<Duration>(deadline - MonoNow());
  }
}

Result<std::string> Client::Send(http::Call call) const { return BodyOf(Ask(std::move(call))); }

Result<http::Response> Client::Ask(http::Call call) const {
  call.timeout = deadline_ ? std::chrono::ceil<Duration>(*deadline_ - MonoNow()) : timeout_;
  if (call.timeout <= 0ms) return Error{"there is no time left to ask the API server"};
  call.reply_limit = kReplyLimit;
  return Exchange(std::move(call), nullptr);
}

Result<JsonDocument> Client::Get(const ObjectRef& target) const {
  // The path would be that of the whole collection.
  if (target.name.empty()) return Error{fmt::format("a {} needs a name", target.resource.kind)};
  auto response = Ask({.target = PathOf(target)});
  // Only a CRD's path can be missing. For any other, a bare 404 comes from something in between, such as a balancer.
  if (response && response->status == 404 && target.resource.BuiltIn() && !StatusMessage(*response)) {
    return Error{ErrorFrom(*response).message};
  }
  return Parsed(BodyOf(std::move(response)));
}

Result<std::string> Client::List(const Scope& scope, const std::function<void(JsonView item)>& visit) const {
  std::string next;
  while (true) {
    const std::string query = fmt::format("limit={}{}{}{}", scope.page_size, scope.may_lag ? "&resourceVersion=0" : "",
                                          next.empty() ? "" : "&continue=", EncodeUrl(next));
    const auto page = Parsed(Send(ListCall(scope, query, "PartialObjectMetadataList")));
    if (!page) return page.error();
    const JsonView metadata = (*page)["metadata"];
    // Something else at the server's address must not read as an empty cluster.
    if (!metadata["resourceVersion"].IsString()) return Error{"the API server's reply is not a list"};
    for (const JsonView item : (*page)["items"].Items()) visit(item);
    next = metadata["continue"].Text();
    if (next.empty()) return metadata["resourceVersion"].String();
  }
}

Result<JsonDocument> Client::Write(const char* method, const ObjectRef& target, std::string body,
                                   const char* content_type, std::string_view query) const {
  return Parsed(
      Send({.method = method,
            .target = fmt::format("{}?fieldValidation=Strict&fieldManager={}{}", PathOf(target), program_, query),
            .body = std::move(body),
            .content_type = content_type}));
}

Result<JsonDocument> Client::Post(const ObjectRef& target, std::string body) const {
  return Write("POST", target, std::move(body), "application/json");
}

Status Client::PostEviction(const Object& pod, std::string_view query) const {
  Json eviction{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", {{"name", pod.name}}}};
  if (!pod.uid.empty()) eviction["deleteOptions"]["preconditions"]["uid"] = pod.uid;
  const Status evicted =
      Write("POST", {kPods, pod.ns, pod.name, "eviction"}, Dump(eviction), "application/json", query);
  return !evicted && evicted.error().NotFound() ? Status() : evicted;
}

Result<JsonDocument> Client::Put(const ObjectRef& target, std::string body) const {
  return Write("PUT", target, std::move(body), "application/json");
}

Result<JsonDocument> Client::Patch(const ObjectRef& target, std::string patch, PatchType type) const {
  constexpr std::array kContentTypes{"application/merge-patch+json", "application/json-patch+json",
                                     "application/strategic-merge-patch+json", "application/apply-patch+yaml"};
  return Write("PATCH", target, std::move(patch), kContentTypes.at(static_cast<int>(type)),
               type == PatchType::kApply ? "&force=true" : "");
}

Status Client::Delete(const ObjectRef& target, std::string options) const {
  return Send({.method = "DELETE", .target = PathOf(target), .body = std::move(options)});
}

Status Client::Watch(const Scope& scope, const WatchCall& watch,
                     const std::function<bool(std::string_view)>& receive) const {
  http::Call call = ListCall(scope,
                             fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                         watch.lasts.count(), EncodeUrl(watch.resource_version)),
                             "PartialObjectMetadata");
  call.timeout = watch.lasts + 5s;
  call.idle_timeout = watch.idle_timeout;
  call.reply_limit = kUnreadEventsLimit;
  return BodyOf(Exchange(std::move(call), receive));
}

}  // namespace ballast::kube
