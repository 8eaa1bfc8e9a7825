#include "common/profiles/valkey/resp.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ballast::profiles {
namespace {

constexpr int kDeepestResp = 4;
// Four bytes on the wire become a value of fifty in memory.
constexpr int kMostRespValues = 20'000;

Error NotResp() { return {"its reply is not in Valkey's protocol"}; }

}  // namespace

std::string_view RespValue::Field(std::string_view key) const {
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i].text == key) return items[i + 1].text;
  }
  return {};
}

Result<RespValue> RespConnection::Call(const std::vector<std::string>& command) {
  std::string request = fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  if (const Status written = wire_->Write(request); !written) return written.error();
  values_left_ = kMostRespValues;
  return ReadValue(0);
}

Status RespConnection::Receive() {
  const auto piece = wire_->Read();
  if (piece) received_ += *piece;
  return piece;
}

Result<std::string> RespConnection::ReadLine() {
  std::size_t searched = read_;
  while (received_.find('\n', searched) == std::string::npos) {
    searched = received_.size();
    if (const Status more = Receive(); !more) return more.error();
  }
  const std::size_t end = received_.find('\n', searched);
  if (end < read_ + 2 || received_[end - 1] != '\r') return NotResp();
  const std::size_t start = std::exchange(read_, end + 1);
  return received_.substr(start, end - 1 - start);
}

Result<RespValue> RespConnection::ReadValue(int depth) {
  if (depth > kDeepestResp || values_left_-- == 0) return NotResp();
  const auto line = ReadLine();
  if (!line) return line.error();
  const char type = line->front();
  std::string rest = line->substr(1);
  if (type == '-') return depth == 0 ? Error::Declined(std::move(rest)) : Error{std::move(rest)};
  if (type == '+' || type == ':') return RespValue{std::move(rest)};
  const auto size = ParseInt(rest);
  if (!size || (type != '$' && type != '*')) return NotResp();

  RespValue value;
  for (std::int64_t i = 0; type == '*' && i < *size; ++i) {
    auto item = ReadValue(depth + 1);
    if (!item) return item;
    value.items.push_back(*std::move(item));
  }
  if (type == '*' || *size < 0) return value;
  while (std::ssize(received_) - static_cast<std::int64_t>(read_) - 2 < *size) {
    if (const Status more = Receive(); !more) return more.error();
  }
  value.text = received_.substr(read_, *size);
  read_ += *size + 2;
  return value;
}

}  // namespace ballast::profiles
