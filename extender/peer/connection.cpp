#include "extender/peer/connection.h"

#include <fmt/core.h>

#include <utility>  // Boost 1.74 uses std::exchange without including it
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
// clang-format on
#include <algorithm>
#include <functional>

#include "common/base/clock.h"

namespace ballast::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Failure = boost::system::error_code;

constexpr std::int64_t kLargestRead = 16 << 10;

Error NoAnswerFrom(std::string_view scheme, const Address& address, std::string_view cause) {
  return {fmt::format("no answer from {}://{}: {}", scheme, address.ToString(), cause)};
}

}  // namespace

// Asio's operations as blocking steps that share a deadline.
class Connection::Socket {
 public:
  explicit Socket(const Options& options) : options_(options), deadline_(MonoNow() + options.timeout) {}

  // Nothing runs after a failure, since the operation that was given up still points into its caller's buffer.
  Status Attempt(const std::function<Status()>& step) {
    if (!state_) return state_;
    try {
      if (const Status status = step(); !status) state_ = NoAnswer(status.error().message);
    } catch (const boost::system::system_error& failure) {
      state_ = NoAnswer(failure.what());
    }
    return state_;
  }

  Error NoAnswer(std::string_view cause) const { return NoAnswerFrom(options_.scheme, options_.address, cause); }

  Status Connect() {
    Failure failure;
    const tcp::endpoint endpoint(asio::ip::make_address(options_.address.host, failure), options_.address.port);
    if (failure) return Error{"that is not an IP address"};
    socket_.async_connect(endpoint, [this](Failure outcome) { note_(outcome, 0); });
    if (Status connected = Finish(); !connected || options_.tls == nullptr) return connected;
    std::ignore = socket_.set_option(tcp::no_delay(true), failure);
    return options_.tls_later ? Status() : Handshake();
  }

  Status Write(std::string_view bytes) {
    const asio::const_buffer buffer(bytes.data(), bytes.size());
    tls_ ? asio::async_write(*tls_, buffer, note_) : asio::async_write(socket_, buffer, note_);
    return Finish();
  }

  // Leaves `bytes` empty at the end of the stream.
  Status Read(std::string& bytes) {
    if (closed_) return {};
    // One byte past the limit tells a reply that just fits from one that does not.
    bytes.resize(std::clamp<std::int64_t>(options_.reply_limit.count - received_, 0, kLargestRead - 1) + 1);
    tls_ ? tls_->async_read_some(asio::buffer(bytes), note_) : socket_.async_read_some(asio::buffer(bytes), note_);
    Status status = Finish();
    // Many servers, such as Python's, end a reply by closing, without TLS's own goodbye.
    closed_ = failure_ == asio::error::eof || failure_ == asio::ssl::error::stream_truncated;
    if (!status && !closed_) return status;
    bytes.resize(transferred_);
    received_ += std::ssize(bytes);
    if (received_ <= options_.reply_limit.count) return {};
    return Error{fmt::format("the reply is larger than {} bytes", options_.reply_limit.count)};
  }

  Status Handshake() {
    SSL* handle = tls_.emplace(socket_, *options_.tls).native_handle();
    if (const std::string& name = options_.server_name; !name.empty()) {
      if (SSL_set1_host(handle, name.c_str()) != 1) return Error{"the server name cannot be checked"};
      if (!IsIpAddress(name)) SSL_set_tlsext_host_name(handle, name.c_str());
    }
    tls_->async_handshake(asio::ssl::stream_base::client, [this](Failure outcome) { note_(outcome, 0); });
    Status shaken = Finish();
    if (const long verdict = SSL_get_verify_result(handle);
        !shaken && SSL_get_verify_mode(handle) != SSL_VERIFY_NONE && verdict != X509_V_OK) {
      return Error{fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict))};
    }
    return shaken;
  }

 private:
  // Runs the operation that was just begun.
  Status Finish() {
    failure_ = asio::error::timed_out;
    io_.restart();
    {
      const std::stop_callback on_stop(options_.stop, [this] { io_.stop(); });
      io_.run_until(deadline_);
    }
    if (options_.stop.stop_requested()) return Error{"cancelled"};
    if (failure_ == asio::error::timed_out) return Error{"no whole reply in " + FormatDuration(options_.timeout)};
    return failure_ ? Error{failure_.message()} : Status();
  }

  const Options options_;
  const MonoTime deadline_;
  Status state_;
  std::int64_t received_ = 0;
  bool closed_ = false;

  // The outcome of the last operation.
  Failure failure_;
  std::size_t transferred_ = 0;
  const std::function<void(Failure, std::size_t)> note_ = [this](Failure failure, std::size_t size) {
    failure_ = failure;
    transferred_ = size;
  };
  asio::io_context io_{1};
  tcp::socket socket_{io_};
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

Result<Connection> Connection::Open(const Options& options) {
  std::unique_ptr<Socket> socket;
  try {
    socket = std::make_unique<Socket>(options);
  } catch (const boost::system::system_error& failure) {
    return NoAnswerFrom(options.scheme, options.address, failure.what());
  }
  if (const Status status = socket->Attempt([&] { return socket->Connect(); }); !status) return status.error();
  return Connection(std::move(socket));
}

Connection::Connection(std::unique_ptr<Socket> socket) : socket_(std::move(socket)) {}
Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

Status Connection::Write(std::string_view bytes) {
  return socket_->Attempt([&] { return socket_->Write(bytes); });
}

Result<std::optional<std::string>> Connection::ReadSome() {
  std::string bytes;
  if (const Status status = socket_->Attempt([&] { return socket_->Read(bytes); }); !status) return status.error();
  if (bytes.empty()) return std::nullopt;
  return bytes;
}

Status Connection::StartTls() {
  return socket_->Attempt([&] { return socket_->Handshake(); });
}

Error Connection::NoAnswer(std::string_view cause) const { return socket_->NoAnswer(cause); }

}  // namespace ballast::http
