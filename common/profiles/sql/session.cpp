#include "common/profiles/sql/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/profiles/sql/password.h"

namespace ballast::profiles {
namespace {

constexpr Endpoint kSqlPort{.port = 3306, .greets = true};
constexpr std::size_t kLargestPacket = 64 << 10;
constexpr std::size_t kNonceSize = 20;
// One byte on the wire becomes a value with its column's name in memory.
constexpr std::size_t kMostSqlValues = 10'000;
constexpr std::size_t kLongestColumnName = 64;

// What a client can do. It never offers local files, compression or several statements at once.
constexpr std::uint32_t kLongPassword = 1;
constexpr std::uint32_t kProtocol41 = 1 << 9;
constexpr std::uint32_t kSpeaksTls = 1 << 11;
constexpr std::uint32_t kSecureConnection = 1 << 15;
constexpr std::uint32_t kPluginAuth = 1 << 19;
constexpr char kUtf8mb4 = 45;

// The first byte of a packet.
constexpr char kOkPacket = '\x00';
constexpr char kNullOrFile = '\xfb';
constexpr char kEndOrSwitch = '\xfe';
constexpr char kErrorPacket = '\xff';

Error NotSql() { return {"its reply is not in MySQL's protocol"}; }

std::string LittleEndian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; number >>= 8) bytes += static_cast<char>(number & 0xff);
  return bytes;
}

// Takes fields off the front of a packet. Beyond its end they are empty, and the packet is broken.
class PacketReader {
 public:
  explicit PacketReader(std::string_view packet) : rest_(packet) {}

  std::string_view Take(std::uint64_t size) {
    broken_ = broken_ || size > rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t Number(std::size_t size) {
    std::uint64_t number = 0;
    for (int shift = 0; const unsigned char byte : Take(size)) number |= std::uint64_t{byte} << 8 * shift++;
    return number;
  }
  std::uint64_t Length() {
    const std::uint64_t first = Number(1);
    broken_ = broken_ || first == 0xfb || first == 0xff;
    return first < 0xfc ? first : Number(first == 0xfe ? 8 : first - 0xfa);
  }
  std::optional<std::string_view> Value() {
    if (!rest_.starts_with(kNullOrFile)) return Take(Length());
    Take(1);
    return std::nullopt;
  }
  std::string_view UntilNul() {
    const std::string_view text = Take(std::min(rest_.find('\0'), rest_.size()));
    if (!rest_.empty()) Take(1);
    return text;
  }
  bool Broken() const { return broken_; }

 private:
  std::string_view rest_;
  bool broken_ = false;
};

struct Greeting {
  bool speaks_tls = false;
  std::string nonce;
  std::string method;
};

Result<Greeting> ReadGreeting(std::string_view packet) {
  PacketReader reader(packet);
  if (reader.Number(1) != 10) return NotSql();
  reader.UntilNul();  // its version
  reader.Take(4);     // the connection's id
  Greeting greeting{.nonce = std::string(reader.Take(8))};
  reader.Take(1);
  const std::uint64_t abilities = reader.Number(2);
  reader.Take(16);
  greeting.nonce += reader.Take(kNonceSize - 8);
  reader.Take(1);
  // The server names another method later, if the user has one.
  greeting.method = reader.UntilNul() == kCachingSha2Password ? kCachingSha2Password : kNativePassword;
  greeting.speaks_tls = (abilities & kSpeaksTls) != 0;
  if (reader.Broken() || (abilities & kProtocol41) == 0) return NotSql();
  return greeting;
}

Error ServerError(std::string_view packet) {
  PacketReader reader(packet.substr(1));
  const std::uint64_t code = reader.Number(2);
  const std::string_view text = reader.UntilNul();
  // It may begin with # and the five letters of an SQL state.
  return Error::Declined(
      fmt::format("error {}: {}", code, text.substr(text.starts_with('#') && text.size() >= 6 ? 6 : 0)));
}

bool EndsList(std::string_view packet) { return packet.front() == kEndOrSwitch && packet.size() < 9; }

}  // namespace

std::string_view SqlRow::operator[](std::string_view column) const {
  const auto found = values.find(column);
  return found == values.end() ? std::string_view() : found->second;
}

std::optional<int> SqlRow::Count(std::string_view column) const {
  const auto number = ParseInt((*this)[column]);
  return number && *number >= 0 && *number <= 1'000'000'000 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

Result<SqlSession> SqlSession::Open(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                                    const Credentials& credentials, Duration timeout) {
  auto wire = members.Connect(group, pod, kSqlPort, timeout);
  if (!wire) return credentials.Quote(wire.error());
  SqlSession session(*std::move(wire), credentials);
  if (const Status login = session.LogIn(); !login) return credentials.Quote(login.error());
  session.logged_in_ = true;
  return session;
}

SqlSession::~SqlSession() {
  sequence_ = 0;
  if (wire_ && logged_in_) std::ignore = Send("\x01");
}

Result<std::vector<SqlRow>> SqlSession::Query(std::string_view statement) {
  sequence_ = 0;
  const Status sent = Send('\x03' + std::string(statement));
  auto rows = sent ? ReadRows() : sent.error();
  if (!rows) return credentials_.Quote(rows.error());
  return rows;
}

Status SqlSession::LogIn() {
  const auto packet = Receive();
  const auto greeting = packet ? ReadGreeting(*packet) : packet.error();
  if (!greeting) return greeting;

  const bool tls = wire_->WantsTls();
  const std::string head =
      LittleEndian(kLongPassword | kProtocol41 | kSecureConnection | kPluginAuth | (tls ? kSpeaksTls : 0), 4) +
      LittleEndian(kLargestPacket, 4) + kUtf8mb4 + std::string(23, '\0');
  if (tls) {
    if (!greeting->speaks_tls) return Error{"it does not offer TLS"};
    // What came in clear must not pass for what TLS has protected.
    if (!received_.empty()) return NotSql();
    if (Status sent = Send(head); !sent) return sent;
    if (Status started = wire_->StartTls(); !started) return started;
  }
  const Login& login = credentials_.UserLogin();
  const std::string proof = Scramble(greeting->method, login.password, greeting->nonce).value();
  const Status sent =
      Send(head + login.username + '\0' + LittleEndian(proof.size(), 1) + proof + greeting->method + '\0');
  return sent ? Authenticate(greeting->method, greeting->nonce) : sent;
}

Status SqlSession::Authenticate(std::string method, std::string nonce) {
  auto packet = Receive();
  if (packet && packet->front() == kEndOrSwitch) {
    PacketReader reader(std::string_view(*packet).substr(1));
    method = reader.UntilNul();
    nonce = reader.Take(kNonceSize);
    const auto proof = Scramble(method, credentials_.UserLogin().password, nonce);
    if (!proof) {
      return Error::Declined(fmt::format("the user logs in with {}, and Ballast only with {} or {}",
                                         credentials_.Quote(method), kCachingSha2Password, kNativePassword));
    }
    if (reader.Broken()) return NotSql();
    if (Status sent = Send(*proof); !sent) return sent;
    packet = Receive();
  }
  constexpr std::string_view kCached = "\x01\x03";
  constexpr std::string_view kNotCached = "\x01\x04";
  if (packet && method == kCachingSha2Password && (*packet == kCached || *packet == kNotCached)) {
    if (Status sent = *packet == kNotCached ? SendPassword(nonce) : Status(); !sent) return sent;
    packet = Receive();
  }
  if (packet && packet->front() != kOkPacket) return NotSql();
  return packet;
}

Status SqlSession::SendPassword(std::string_view nonce) {
  const std::string& password = credentials_.UserLogin().password;
  // Within TLS, the server takes it in no other form.
  if (wire_->WantsTls()) return Send(password + '\0');
  const Status asked = Send("\x02");
  const auto key = asked ? Receive() : asked.error();
  const auto encrypted = key ? EncryptPassword(password, nonce, std::string_view(*key).substr(1)) : key;
  return encrypted ? Send(*encrypted) : encrypted;
}

Result<std::vector<SqlRow>> SqlSession::ReadRows() {
  std::vector<SqlRow> rows;
  auto packet = Receive();
  if (!packet) return packet.error();
  if (packet->front() == kOkPacket) return rows;
  if (packet->front() == kNullOrFile) return Error{"it asked for a file of Ballast's, and got none"};
  const std::uint64_t width = PacketReader(*packet).Length();

  std::vector<std::string> columns;
  while ((packet = Receive()) && !EndsList(*packet)) {
    PacketReader reader(*packet);
    // Its catalogue, its schema, and two names of its table.
    for (int skipped = 0; skipped < 4; ++skipped) reader.Value();
    columns.emplace_back(reader.Value().value_or("").substr(0, kLongestColumnName));
    if (reader.Broken() || columns.size() > kMostSqlValues) return NotSql();
  }
  if (!packet) return packet.error();
  if (columns.empty() || columns.size() != width) return NotSql();

  while ((packet = Receive()) && !EndsList(*packet)) {
    PacketReader reader(*packet);
    SqlRow& row = rows.emplace_back();
    for (const std::string& column : columns) {
      if (const auto value = reader.Value()) row.values.emplace(column, *value);
    }
    if (reader.Broken() || rows.size() * columns.size() > kMostSqlValues) return NotSql();
  }
  if (!packet) return packet.error();
  return rows;
}

Status SqlSession::Send(std::string_view payload) {
  return wire_->Write(LittleEndian(payload.size(), 3) + LittleEndian(sequence_++, 1) + std::string(payload));
}

Result<std::string> SqlSession::Receive() {
  constexpr std::size_t kHeader = 4;
  const auto size = [this] { return PacketReader(received_).Number(3); };
  while (received_.size() < kHeader || (size() <= kLargestPacket && received_.size() < kHeader + size())) {
    const auto piece = wire_->Read();
    if (!piece) return piece.error();
    received_ += *piece;
  }
  if (size() == 0 || size() > kLargestPacket) return NotSql();
  std::string packet = received_.substr(kHeader, size());
  sequence_ = static_cast<std::uint8_t>(received_[3] + 1);
  received_.erase(0, kHeader + packet.size());
  if (packet.front() == kErrorPacket) return ServerError(packet);
  return packet;
}

Report AskOverSql(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins,
                  const std::function<Report(const Round&)>& ask) {
  return AskInRound(facts, members, logins, [&](const Round& round) {
    if (round.credentials.HasLogin()) return ask(round);
    return Report{.unknown = "its members answer only to a login, and Ballast has none. " + CredentialsAdvice(logins)};
  });
}

}  // namespace ballast::profiles
