#pragma once

#include <memory>
#include <string>

#include "common/http/address.h"
#include "common/http/client.h"
#include "extender/peer/connection.h"

namespace ballast::http {

// Calls servers that tenants run. cpprestsdk buffers a header or a chunk of any size before its caller sees a byte,
// so a pod that answered without end could exhaust our memory. Here every part of a reply has a limit. Each call has
// its own connection, so none is ever sent twice. Thread-safe.
class UntrustedPeer {
 public:
  // With no CA and no name, the server's certificate is not checked. With a CA alone, only its signature is.
  static Result<UntrustedPeer> OverTls(const ClientTls& tls, const std::string& server_name);
  // Without TLS.
  UntrustedPeer() = default;

  // `address` must be an IP address.
  Result<Response> Send(const Address& address, const Call& call) const;
  // For protocols other than HTTP. `timeout` runs from now, and it and `reply_limit` cover the connection's whole life.
  Result<Connection> Connect(const Address& address, Duration timeout, Bytes reply_limit,
                             std::stop_token stop = {}) const;
  // The same for a protocol that begins in clear. If this peer has TLS, it begins with Connection::StartTls.
  Result<Connection> ConnectBeforeTls(const Address& address, Duration timeout, Bytes reply_limit) const;
  bool HasTls() const { return tls_ != nullptr; }

 private:
  struct Tls;
  Result<Connection> Open(Connection::Options options) const;

  std::shared_ptr<Tls> tls_;
};

}  // namespace ballast::http
