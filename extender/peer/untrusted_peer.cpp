#include "extender/peer/untrusted_peer.h"

#include <fmt/core.h>

#include <utility>  // Boost 1.74 uses std::exchange without including it
// clang-format off
#include <boost/asio/error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
// clang-format on

namespace ballast::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Failure = boost::system::error_code;

constexpr std::size_t kHeaderLimit = 32 << 10;

Status WriteRequest(Connection& connection, const Address& address, const Call& call) {
  std::string request =
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n", call.method, call.target, address.ToString());
  for (const auto& [name, value] : call.headers) {
    // A value can be a token that a member gave us.
    if (value.find_first_of("\r\n") != std::string::npos)
      return connection.NoAnswer("the header " + name + " is more than one line");
    request += fmt::format("{}: {}\r\n", name, value);
  }
  if (call.method != "GET")
    request += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", call.content_type, call.body.size());
  return connection.Write(request.append("\r\n").append(call.body));
}

Result<Response> ReadResponse(Connection& connection, Bytes body_limit) {
  beast::http::response_parser<beast::http::string_body> parser;
  parser.header_limit(kHeaderLimit);
  parser.body_limit(body_limit.count);
  std::string unparsed;
  while (!parser.is_done()) {
    const auto piece = connection.ReadSome();
    if (!piece) return piece.error();
    Failure failure;
    if (*piece) {
      unparsed += **piece;
    } else if (parser.is_header_done()) {
      parser.put_eof(failure);
    } else {
      return connection.NoAnswer(Failure(asio::error::eof).message());
    }
    asio::const_buffer rest = asio::buffer(unparsed);
    while (!failure && rest.size() > 0 && !parser.is_done()) rest += parser.put(rest, failure);
    unparsed.erase(0, unparsed.size() - rest.size());
    if (failure == beast::http::error::body_limit || failure == beast::http::error::header_limit ||
        unparsed.size() > kHeaderLimit) {
      return connection.NoAnswer(
          fmt::format("the reply is larger than {} bytes, or its headers than {}", body_limit.count, kHeaderLimit));
    }
    if (failure && failure != beast::http::error::need_more)
      return connection.NoAnswer("the reply is not HTTP: " + failure.message());
  }
  auto message = parser.release();
  Response response{static_cast<int>(message.result_int()), std::move(message.body()),
                    std::string(message["Content-Type"])};
  for (const auto& field : message) response.headers.emplace_back(field.name_string(), field.value());
  return response;
}

}  // namespace

struct UntrustedPeer::Tls {
  asio::ssl::context context{asio::ssl::context::tls_client};
  std::string server_name;
};

Result<UntrustedPeer> UntrustedPeer::OverTls(const ClientTls& tls, const std::string& server_name) {
  UntrustedPeer peer;
  peer.tls_ = std::make_shared<Tls>();
  peer.tls_->server_name = server_name;
  SSL_CTX* context = peer.tls_->context.native_handle();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (tls.pair != KeyPair()) {
    if (const Status status = UseKeyPair(context, tls.pair); !status) return status.error();
  }
  if (tls.ca.empty() && server_name.empty()) return peer;
  if (const Status status = TrustOnly(context, tls.ca); !status) return status.error();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return peer;
}

Result<Connection> UntrustedPeer::Open(Connection::Options options) const {
  if (tls_) {
    options.tls = &tls_->context;
    options.server_name = tls_->server_name;
  }
  return Connection::Open(options);
}

Result<Connection> UntrustedPeer::Connect(const Address& address, Duration timeout, Bytes reply_limit,
                                          std::stop_token stop) const {
  return Open({address, tls_ ? "tls" : "tcp", timeout, reply_limit, std::move(stop)});
}

Result<Connection> UntrustedPeer::ConnectBeforeTls(const Address& address, Duration timeout, Bytes reply_limit) const {
  return Open({.address = address, .scheme = "tcp", .timeout = timeout, .reply_limit = reply_limit, .tls_later = true});
}

Result<Response> UntrustedPeer::Send(const Address& address, const Call& call) const {
  // The parser keeps the limits here: the call's is on the body, and the framing of chunks must not count against it.
  auto connection = Open({address, tls_ ? "https" : "http", call.timeout, Bytes{INT64_MAX}, call.stop});
  if (!connection) return connection.error();
  if (const Status written = WriteRequest(*connection, address, call); !written) return written.error();
  return ReadResponse(*connection, call.reply_limit);
}

}  // namespace ballast::http
