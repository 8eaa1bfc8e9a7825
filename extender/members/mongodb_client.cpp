#include "extender/members/mongodb_client.h"

#include <fmt/core.h>
#include <mongoc/mongoc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "common/base/text.h"

namespace ballast::members {
namespace {

constexpr std::uint32_t kHeaderSize = 16;
constexpr std::uint32_t kLargestMessage = 256 << 10;
constexpr std::uint32_t kOpReply = 1;
constexpr std::uint32_t kOpMsg = 2013;
constexpr int kDeepest = 16;
// The server says how often the password is hashed, and no deadline can interrupt that. MongoDB's default is 15,000.
constexpr std::int64_t kMostScramRounds = 200'000;

// libmongoc starts itself as it is loaded, and logs from then on: plain text, which may quote a member. Only this
// section runs earlier.
void SilenceLibrary() { mongoc_log_set_handler(nullptr, nullptr); }
[[gnu::used, gnu::section(".preinit_array")]] void (*const kSilenceLibrary)() = SilenceLibrary;

// It also makes a file of counters, which a process that is killed would leave behind.
[[gnu::constructor]] void RemoveCounters() { shm_unlink(fmt::format("/mongoc-{}", getpid()).c_str()); }

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Document {
  Document() { bson_init(&bson); }
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() { bson_destroy(&bson); }

  bson_t bson{};
};

std::uint32_t NumberAt(std::string_view bytes, std::size_t offset) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes.substr(offset, sizeof number).data(), sizeof number);
  return BSON_UINT32_FROM_LE(number);
}

// One of SCRAM's messages from a server, in its usual form. libmongoc leaks an attribute that comes twice.
bool IsPlainScram(std::string_view payload) {
  const std::vector<std::string> parts = Split(payload, ',');
  std::string names;
  for (const std::string& part : parts) names += part.substr(0, 2);
  if (Join(parts, ",") != payload || payload.find('\0') != std::string_view::npos) return false;
  if (names == "r=s=i=") return ParseInt(parts[2].substr(2)).value_or(INT64_MAX) <= kMostScramRounds;
  return names.empty() || names == "v=" || names == "e=";
}

// All that libmongoc needs of the reply to its handshake. The rest would have it track sessions and a topology.
bool HandshakeNeeds(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"ok", "ismaster", "minWireVersion", "maxWireVersion", "saslSupportedMechs", "speculativeAuthenticate"});
  return std::ranges::count(kKeys, key) > 0;
}

bool IsPlainValue(bson_type_t type) {
  constexpr std::array kTypes{BSON_TYPE_DOUBLE, BSON_TYPE_UTF8,  BSON_TYPE_BOOL,
                              BSON_TYPE_INT32,  BSON_TYPE_INT64, BSON_TYPE_DATE_TIME};
  return std::ranges::count(kTypes, type) > 0;
}

// libbson ends the process on some documents that its own validation accepts, and that validation recurses without a
// limit. So it gets only a copy that we have built, with the kinds of value that a probe reads.
bool CopyFields(bson_iter_t fields, bson_t* copy, int depth, bool handshake) {
  while (bson_iter_next(&fields)) {
    const char* key = bson_iter_key(&fields);
    const bson_type_t type = bson_iter_type(&fields);
    if (key[0] == '$' || (handshake && !HandshakeNeeds(key))) continue;
    if (IsPlainValue(type)) {
      if (!bson_append_iter(copy, key, -1, &fields)) return false;
    } else if (type == BSON_TYPE_BINARY && key == std::string_view("payload")) {
      const std::uint8_t* data = nullptr;
      std::uint32_t size = 0;
      bson_iter_binary(&fields, nullptr, &size, &data);
      if (!IsPlainScram({reinterpret_cast<const char*>(data), size}) ||
          !bson_append_binary(copy, key, -1, BSON_SUBTYPE_BINARY, data, size))
        return false;
    } else if (type == BSON_TYPE_DOCUMENT || type == BSON_TYPE_ARRAY) {
      bson_iter_t inner;
      Document part;
      const auto append = type == BSON_TYPE_ARRAY ? bson_append_array : bson_append_document;
      if (depth == kDeepest || !bson_iter_recurse(&fields, &inner) ||
          !CopyFields(inner, &part.bson, depth + 1, false) || !append(copy, key, -1, &part.bson))
        return false;
    }
  }
  return fields.err_off == 0;
}

// The message with such a copy as its body. It must have one document, and no compression, which would let a few
// bytes ask for gigabytes.
std::optional<std::string> Rebuild(std::string_view message, bool handshake) {
  const std::size_t start = kHeaderSize + (handshake ? 20 : 5);
  if (NumberAt(message, 12) != (handshake ? kOpReply : kOpMsg) || message.size() <= start) return std::nullopt;
  const std::string_view body = message.substr(start);
  bson_iter_t fields;
  Document copy;
  if (!bson_iter_init_from_data(&fields, reinterpret_cast<const std::uint8_t*>(body.data()), body.size()) ||
      !CopyFields(fields, &copy.bson, 0, handshake) || !bson_validate(&copy.bson, BSON_VALIDATE_UTF8, nullptr))
    return std::nullopt;
  std::string rebuilt(message.substr(0, kHeaderSize));
  rebuilt.resize(start);
  // An OP_REPLY counts its documents.
  if (handshake) rebuilt[start - 4] = 1;
  rebuilt.append(reinterpret_cast<const char*>(bson_get_data(&copy.bson)), copy.bson.len);
  const std::uint32_t size = BSON_UINT32_TO_LE(static_cast<std::uint32_t>(rebuilt.size()));
  std::memcpy(rebuilt.data(), &size, sizeof size);
  return rebuilt;
}

// A wire as libmongoc's kind of stream. It blocks, since the wire has a deadline of its own.
class WireStream : public mongoc_stream_t {
 public:
  explicit WireStream(profiles::Wire& wire) : mongoc_stream_t{}, wire_(wire) {
    destroy = failed = [](mongoc_stream_t*) {};
    close = flush = [](mongoc_stream_t*) { return 0; };
    check_closed = timed_out = should_retry = [](mongoc_stream_t*) { return false; };
    writev = [](mongoc_stream_t* stream, mongoc_iovec_t* pieces, std::size_t count, std::int32_t) {
      return static_cast<WireStream*>(stream)->Write({pieces, count});
    };
    readv = [](mongoc_stream_t* stream, mongoc_iovec_t* pieces, std::size_t count, std::size_t, std::int32_t) {
      return static_cast<WireStream*>(stream)->Read({pieces, count});
    };
    poll = [](mongoc_stream_poll_t* waits, std::size_t count, std::int32_t) {
      for (mongoc_stream_poll_t& wait : std::span(waits, count)) wait.revents = wait.events;
      return static_cast<ssize_t>(count);
    };
  }

  // libmongoc's own words for it would name a host that does not exist.
  const Status& Outcome() const { return outcome_; }

  // For mongoc_client_set_stream_initiator. There is one connection, so it cannot be opened again.
  static mongoc_stream_t* Open(const mongoc_uri_t* /*uri*/, const mongoc_host_list_t* /*host*/, void* self,
                               bson_error_t* error) {
    auto* stream = static_cast<WireStream*>(self);
    if (!std::exchange(stream->opened_, true)) return stream;
    bson_set_error(error, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_CONNECT, "the connection has ended");
    return nullptr;
  }

 private:
  ssize_t Write(std::span<const mongoc_iovec_t> pieces) {
    std::string bytes;
    for (const mongoc_iovec_t& piece : pieces) bytes.append(static_cast<const char*>(piece.iov_base), piece.iov_len);
    if (outcome_) outcome_ = wire_.Write(bytes);
    return outcome_ ? std::ssize(bytes) : -1;
  }

  ssize_t Read(std::span<const mongoc_iovec_t> pieces) {
    if (outcome_ && checked_.empty()) outcome_ = ReceiveMessage();
    if (!outcome_) return -1;
    std::size_t given = 0;
    for (const mongoc_iovec_t& piece : pieces)
      given += checked_.copy(static_cast<char*>(piece.iov_base), piece.iov_len, given);
    checked_.erase(0, given);
    return static_cast<ssize_t>(given);
  }

  Status ReceiveMessage() {
    const Error malformed{"its reply is not a plain MongoDB message of at most 256 KiB"};
    if (Status header = Receive(kHeaderSize); !header) return header;
    const std::uint32_t size = NumberAt(received_, 0);
    if (size < kHeaderSize || size > kLargestMessage) return malformed;
    if (Status rest = Receive(size); !rest) return rest;
    checked_ = Rebuild(std::string_view(received_).substr(0, size), !std::exchange(greeted_, true)).value_or("");
    received_.erase(0, size);
    return checked_.empty() ? malformed : Status();
  }

  Status Receive(std::size_t size) {
    while (received_.size() < size) {
      const auto piece = wire_.Read();
      if (!piece) return piece;
      received_ += *piece;
    }
    return {};
  }

  profiles::Wire& wire_;
  bool opened_ = false;
  bool greeted_ = false;
  std::string received_;
  std::string checked_;
  Status outcome_;
};

Owned<mongoc_client_t> ClientOver(WireStream& stream, const profiles::Login& login) {
  mongoc_init();
  const Owned<mongoc_uri_t> uri(mongoc_uri_new("mongodb://member/?directConnection=true&appname=ballast"),
                                mongoc_uri_destroy);
  if (!login.username.empty()) {
    mongoc_uri_set_username(uri.get(), login.username.c_str());
    mongoc_uri_set_password(uri.get(), login.password.c_str());
  }
  Owned<mongoc_client_t> client(mongoc_client_new_from_uri(uri.get()), mongoc_client_destroy);
  mongoc_client_set_stream_initiator(client.get(), WireStream::Open, &stream);
  return client;
}

}  // namespace

Result<JsonDocument> RunMongoCommand(profiles::Wire& wire, const profiles::MongoCommand& command) {
  WireStream stream(wire);
  const Owned<mongoc_client_t> client = ClientOver(stream, command.login);
  bson_error_t error{};
  Document request;
  if (!bson_init_from_json(&request.bson, command.json.c_str(), -1, &error)) {
    // It has destroyed the document.
    bson_init(&request.bson);
    return Error{error.message};
  }

  Document reply;
  mongoc_client_command_simple(client.get(), "admin", &request.bson, nullptr, &reply.bson, &error);
  if (!stream.Outcome()) return stream.Outcome().error();
  if (!bson_has_field(&reply.bson, "ok"))
    return Error{error.code != 0 ? error.message : "its reply has no field \"ok\""};
  const Owned<void> json(bson_as_relaxed_extended_json(&reply.bson, nullptr), bson_free);
  return JsonDocument::Parse(json ? static_cast<const char*>(json.get()) : "");
}

}  // namespace ballast::members
