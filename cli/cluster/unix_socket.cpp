#include "cli/cluster/unix_socket.h"

#include <utility>  // Boost 1.74 uses std::exchange without including it
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
// clang-format on

namespace ballast::cli {

Result<http::Response> SendOverUnixSocket(const std::string& path, const http::Call& call) {
  namespace wire = boost::beast::http;
  using boost::system::error_code;
  wire::request<wire::string_body> request;
  request.method_string(call.method);
  request.target(call.target);
  request.set("Host", "localhost");
  for (const auto& [name, value] : call.headers) request.insert(name, value);
  if (!call.body.empty()) request.set("Content-Type", call.content_type);
  request.body() = call.body;
  request.prepare_payload();

  wire::response_parser<wire::string_body> parser;
  parser.body_limit(static_cast<std::uint64_t>(call.reply_limit.count));
  boost::beast::flat_buffer unparsed;
  // Beast reads no more at a time than the buffer has room for.
  unparsed.reserve(64 << 10);
  std::optional<error_code> outcome;
  // These go first, with any operation that was given up and still points at the variables above.
  boost::asio::io_context io(1);
  boost::asio::local::stream_protocol::socket socket(io);
  socket.async_connect(path.c_str(), [&](error_code refused) {
    if (refused) {
      outcome = refused;
      return;
    }
    // A write that fails makes the read fail too.
    wire::async_write(socket, request, [](error_code, std::size_t) {});
    wire::async_read(socket, unparsed, parser, [&](error_code read, std::size_t) { outcome = read; });
  });
  io.run_for(call.timeout);
  if (!outcome) return Error{"no whole reply in " + FormatDuration(call.timeout)};
  if (*outcome) return Error{outcome->message()};

  auto& reply = parser.get();
  http::Response response{static_cast<int>(reply.result_int()), std::move(reply.body()),
                          std::string(reply["Content-Type"])};
  for (const auto& field : reply) response.headers.emplace_back(field.name_string(), field.value());
  return response;
}

}  // namespace ballast::cli
