#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/json_view.h"
#include "common/base/result.h"
#include "common/base/time.h"
#include "common/http/client.h"
#include "common/kube/config.h"
#include "common/kube/object.h"
#include "common/kube/resource.h"

namespace ballast::kube {

// One object, or a subresource of it.
struct ObjectRef {
  Resource resource;
  std::string ns;  // empty for a cluster-scoped one
  std::string name;
  std::string_view subresource;
};

// Which objects of a kind.
struct Scope {
  Resource resource;
  std::string ns;  // empty for all
  std::string label_selector;
  std::string field_selector;
  bool metadata_only = false;
  int page_size = 500;   // 0 lists them all in one call
  bool may_lag = false;  // the API server answers from its own cache, in one call
};

enum class PatchType { kMerge, kJson, kStrategic, kApply };

class Credentials;

// Talks to the API server. Cheap to copy, and thread-safe. An Error carries the server's status code and message.
// Writes are validated strictly, so a field that the server does not know is an error and not silently dropped.
class Client {
 public:
  static Result<Client> Create(const Config& config, const std::string& program);
  static Result<Client> Connect(const ConfigSource& source, const std::string& program);
  // For a proxy that connects and signs in. Of `config`, only the token and namespace count. It cannot watch.
  static Client Through(std::function<Result<http::Response>(const http::Call&)> send, const Config& config,
                        const std::string& program);

  // A copy whose calls have another deadline (10 s by default), or end early on `stop`.
  Client WithTimeout(Duration timeout) const;
  Client WithStop(std::stop_token stop) const;
  // A copy whose calls all end by one time.
  Client Until(MonoTime deadline) const;

  // The namespace of the context or of the service account.
  const std::string& Namespace() const { return ns_; }

  // Reads are consistent: they show every write that finished before them. NotFound() means that the object is
  // gone, so neither an empty name nor a proxy's 404 for a built-in kind gives it.
  Result<JsonDocument> Get(const ObjectRef& target) const;
  // Reads page by page, and returns the list's resourceVersion.
  Result<std::string> List(const Scope& scope, const std::function<void(JsonView item)>& visit) const;

  // The target has a name only when it is a subresource.
  Result<JsonDocument> Post(const ObjectRef& target, std::string body) const;
  Result<JsonDocument> Put(const ObjectRef& target, std::string body) const;
  // A metadata.resourceVersion in the patch makes it a compare-and-swap. kApply forces its fields.
  Result<JsonDocument> Patch(const ObjectRef& target, std::string patch, PatchType type = PatchType::kMerge) const;
  // `options` is a DeleteOptions. Without a name, deletes the collection.
  Status Delete(const ObjectRef& target, std::string options = {}) const;
  // With a UID, a later pod of that name gives a conflict. A pod that has gone counts as evicted.
  Status Evict(const Object& pod) const { return PostEviction(pod, ""); }
  // As a dry run.
  Status TryEviction(const Object& pod) const { return PostEviction(pod, "&dryRun=All"); }

  // Any other call. Returns the body of a 2xx reply.
  Result<std::string> Send(http::Call call) const;

  struct WatchCall {
    std::string resource_version;
    std::chrono::seconds lasts;
    Duration idle_timeout = 24h;
  };
  // Hands over the raw stream until the server ends it or `receive` returns false.
  Status Watch(const Scope& scope, const WatchCall& watch, const std::function<bool(std::string_view)>& receive) const;

 private:
  // Takes a call to the API server, in the manner of http::Client::Stream.
  using Transport =
      std::function<Result<http::Response>(const http::Call&, const std::function<bool(std::string_view)>& receive)>;

  Client(Transport transport, std::shared_ptr<Credentials> credentials, std::string ns, std::string program);
  // These return the last reply, whatever its status.
  Result<http::Response> Ask(http::Call call) const;
  Result<http::Response> Exchange(http::Call call, const std::function<bool(std::string_view)>& receive) const;
  Result<JsonDocument> Write(const char* method, const ObjectRef& target, std::string body, const char* content_type,
                             std::string_view query = {}) const;
  Status PostEviction(const Object& pod, std::string_view query) const;

  Transport transport_;
  std::shared_ptr<Credentials> credentials_;
  std::string program_;
  std::string ns_;
  Duration timeout_ = 10s;
  std::optional<MonoTime> deadline_;
  std::stop_token stop_;
};

// The target's URL path, escaped.
std::string PathOf(const ObjectRef& target);

}  // namespace ballast::kube
