#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/base/result.h"
#include "common/base/time.h"
#include "common/http/address.h"

namespace boost::asio::ssl {
class context;
}

namespace ballast::http {

// A TCP connection, plain or TLS, to a peer that may stall or send without end. UntrustedPeer::Connect makes one.
// All calls block, and share one deadline and one limit on the bytes read. An error names the peer and is final: later
// calls return it again. For one thread; another can cancel through the stop token.
class Connection {
 public:
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  Status Write(std::string_view bytes);
  // At least one byte, or nothing once the peer has closed the connection. Even over TLS, that does not prove that the
  // reply is whole.
  Result<std::optional<std::string>> ReadSome();

  // Only for one from UntrustedPeer::ConnectBeforeTls, and while that peer lives.
  Status StartTls();
  // Words a fault in what the peer sent like the connection's own errors.
  Error NoAnswer(std::string_view cause) const;

 private:
  friend class UntrustedPeer;
  class Socket;
  struct Options {
    Address address;
    std::string_view scheme;  // for errors
    Duration timeout;
    Bytes reply_limit;
    std::stop_token stop;
    boost::asio::ssl::context* tls = nullptr;
    std::string server_name;
    bool tls_later = false;
  };

  static Result<Connection> Open(const Options& options);
  explicit Connection(std::unique_ptr<Socket> socket);

  std::unique_ptr<Socket> socket_;
};

}  // namespace ballast::http
