#include "common/base/text.h"

// Without this, cpprestsdk defines a macro named U.
#define _TURN_OFF_PLATFORM_STRING
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <cpprest/base_uri.h>

#include <charconv>

namespace ballast {
namespace {

// Debian builds Abseil with a string_view of its own.
absl::string_view ForAbseil(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ForAbseil(text));
  return {trimmed.data(), trimmed.size()};
}

std::vector<std::string> Split(std::string_view text, char separator) {
  return absl::StrSplit(ForAbseil(text), separator, absl::SkipEmpty());
}

std::string Join(const std::vector<std::string>& pieces, std::string_view separator) {
  return absl::StrJoin(pieces, ForAbseil(separator));
}

std::string JoinSome(std::vector<std::string> names) {
  constexpr std::size_t kMost = 5;
  if (names.size() <= kMost) return Join(names);
  const std::size_t more = names.size() - kMost;
  names.resize(kMost);
  return Join(names) + " and " + std::to_string(more) + " more";
}

std::optional<std::int64_t> ParseInt(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string EncodeBase64(std::string_view bytes) { return absl::Base64Escape(ForAbseil(bytes)); }

Result<std::string> DecodeBase64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape(ForAbseil(text), &bytes)) return Error{"not valid base64"};
  return bytes;
}

std::string EncodeUrl(std::string_view text) { return web::uri::encode_data_string(std::string(text)); }

}  // namespace ballast
