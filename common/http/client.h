#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/base/result.h"
#include "common/base/time.h"
#include "common/http/message.h"
#include "common/http/tls.h"

namespace ballast::http {

// Asked for each new connection, so that rotated files take effect.
struct ClientTls {
  std::string ca;  // the only one trusted; empty for the system's roots
  KeyPair pair;    // empty for none
};

struct ClientOptions {
  std::string url;
  std::function<Result<ClientTls>()> tls;
  enum class Verify { kChainAndName, kNothing } verify = Verify::kChainAndName;
  std::string server_name;  // the name to expect in the certificate, when it is not the URL's host
};

struct Call {
  std::string method = "GET";
  std::string target;  // path and query, already escaped
  Headers headers;
  std::string body;
  std::string content_type = "application/json";
  Duration timeout = 10s;       // for the whole call
  Duration idle_timeout = 24h;  // between two pieces of the reply
  Bytes reply_limit = MiB(1);   // of a streamed reply: how much may wait unread
  std::stop_token stop;
};

// Keeps connections to one trusted server, such as the API server; see UntrustedPeer for others. Thread-safe. It
// follows no redirect. A request may be sent twice when the server has closed a kept connection, so writes must bear
// repeating.
class Client {
 public:
  static Result<Client> Create(ClientOptions options);

  // Any status is a Response; an Error means that no whole reply came.
  Result<Response> Send(const Call& call) const;
  // Hands the body of a 200 reply to `receive` as it comes, until that returns false. Other replies return as usual.
  Result<Response> Stream(const Call& call, const std::function<bool(std::string_view)>& receive) const;

 private:
  struct Connections;
  explicit Client(std::shared_ptr<Connections> connections) : connections_(std::move(connections)) {}
  std::shared_ptr<Connections> connections_;
};

}  // namespace ballast::http
