#include "common/http/untrusted_peer.h"

#include <fmt/core.h>

#include <utility>  // Boost 1.74 uses std::exchange without including it
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
// clang-format on
#include <optional>

#include "common/base/clock.h"

namespace ballast::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using Failure = boost::system::error_code;

constexpr std::size_t kHeaderLimit = 32 << 10;

// One request, as blocking steps that share a deadline.
class Exchange {
 public:
  explicit Exchange(const Call& call) : call_(call), deadline_(MonoNow() + call.timeout) {}

  Status Connect(const Address& address, asio::ssl::context* tls, const std::string& server_name) {
    Failure failure;
    const tcp::endpoint endpoint(asio::ip::make_address(address.host, failure), address.port);
    if (failure) return Error{"that is not an IP address"};
    socket_.async_connect(endpoint, [this](Failure outcome) { Note(outcome, 0); });
    if (Status connected = Finish(); !connected || tls == nullptr) return connected;
    std::ignore = socket_.set_option(tcp::no_delay(true), failure);

    SSL* handle = tls_.emplace(socket_, *tls).native_handle();
    if (!server_name.empty()) {
      if (SSL_set1_host(handle, server_name.c_str()) != 1) return Error{"the server name cannot be checked"};
      if (!IsIpAddress(server_name)) SSL_set_tlsext_host_name(handle, server_name.c_str());
    }
    tls_->async_handshake(asio::ssl::stream_base::client, [this](Failure outcome) { Note(outcome, 0); });
    Status shaken = Finish();
    if (const long verdict = SSL_get_verify_result(handle);
        !shaken && SSL_get_verify_mode(handle) != SSL_VERIFY_NONE && verdict != X509_V_OK) {
      return Error{fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict))};
    }
    return shaken;
  }

  Status Write(const std::string& host) {
    std::string request =
        fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n", call_.method, call_.target, host);
    for (const auto& [name, value] : call_.headers) {
      // A value can be a token that a member gave us.
      if (value.find_first_of("\r\n") != std::string::npos)
        return Error{"the header " + name + " is more than one line"};
      request += fmt::format("{}: {}\r\n", name, value);
    }
    if (call_.method != "GET")
      request += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", call_.content_type, call_.body.size());
    request.append("\r\n").append(call_.body);
    tls_ ? asio::async_write(*tls_, asio::buffer(request), note_)
         : asio::async_write(socket_, asio::buffer(request), note_);
    return Finish();
  }

  Result<Response> Read() {
    beast::http::response_parser<beast::http::string_body> parser;
    parser.header_limit(kHeaderLimit);
    parser.body_limit(call_.reply_limit.count);
    beast::flat_buffer buffer;
    while (!parser.is_done()) {
      const asio::mutable_buffer room = buffer.prepare(16 << 10);
      tls_ ? tls_->async_read_some(room, note_) : socket_.async_read_some(room, note_);
      const Status received = Finish();
      if (!received && !(failure_ == asio::error::eof && parser.is_header_done())) return received.error();
      Failure failure;
      if (!received) parser.put_eof(failure);
      buffer.commit(transferred_);
      while (!failure && buffer.size() > 0 && !parser.is_done()) buffer.consume(parser.put(buffer.data(), failure));
      if (failure == beast::http::error::body_limit || failure == beast::http::error::header_limit ||
          buffer.size() > kHeaderLimit) {
        return Error{fmt::format("the reply is larger than {} bytes, or its headers than {}", call_.reply_limit.count,
                                 kHeaderLimit)};
      }
      if (failure && failure != beast::http::error::need_more)
        return Error{"the reply is not HTTP: " + failure.message()};
    }
    auto message = parser.release();
    Response response{static_cast<int>(message.result_int()), std::move(message.body()),
                      std::string(message["Content-Type"])};
    for (const auto& field : message) response.headers.emplace_back(field.name_string(), field.value());
    return response;
  }

 private:
  void Note(Failure failure, std::size_t transferred) {
    failure_ = failure;
    transferred_ = transferred;
  }

  // Runs the operation that was just begun.
  Status Finish() {
    failure_ = asio::error::timed_out;
    io_.restart();
    {
      const std::stop_callback on_stop(call_.stop, [this] { io_.stop(); });
      io_.run_until(deadline_);
    }
    if (call_.stop.stop_requested()) return Error{"cancelled"};
    if (failure_ == asio::error::timed_out) return Error{"no whole reply in " + FormatDuration(call_.timeout)};
    return failure_ ? Error{failure_.message()} : Status();
  }

  const Call& call_;
  const MonoTime deadline_;
  Failure failure_;
  std::size_t transferred_ = 0;
  const std::function<void(Failure, std::size_t)> note_ = [this](Failure failure, std::size_t size) {
    Note(failure, size);
  };
  asio::io_context io_{1};
  tcp::socket socket_{io_};
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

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
  // Python's HTTP server ends a reply by closing, without TLS's own goodbye.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  if (tls.pair != KeyPair()) {
    if (const Status status = UseKeyPair(context, tls.pair); !status) return status.error();
  }
  if (tls.ca.empty() && server_name.empty()) return peer;
  if (const Status status = TrustOnly(context, tls.ca); !status) return status.error();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return peer;
}

Result<Response> UntrustedPeer::Send(const Address& address, const Call& call) const {
  const auto exchange = [&]() -> Result<Response> {
    Exchange steps(call);
    Status status =
        tls_ ? steps.Connect(address, &tls_->context, tls_->server_name) : steps.Connect(address, nullptr, "");
    if (status) status = steps.Write(address.ToString());
    return status ? steps.Read() : status.error();
  };
  std::string cause;
  try {
    Result<Response> response = exchange();
    if (response) return response;
    cause = response.error().message;
  } catch (const boost::system::system_error& failure) {
    cause = failure.what();
  }
  return Error{fmt::format("no answer from {}://{}: {}", tls_ ? "https" : "http", address.ToString(), cause)};
}

}  // namespace ballast::http
