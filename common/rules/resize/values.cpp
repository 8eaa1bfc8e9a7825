#include "common/rules/resize/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::resize {
namespace {

constexpr std::string_view kPrefixes = "kmgtpe";
constexpr std::string_view kCapitalPrefixes = "KMGTPE";
// Nobody means a size below this when they leave the unit out.
constexpr Bytes kLeastBareSize = KiB(64);

struct Parts {
  std::string number;
  std::string unit;
};

Parts Separate(std::string_view text) {
  const std::string tidy = Tidy(text);
  // Blanks inside the number stay there and spoil it.
  const std::string_view view = tidy;
  const std::size_t end = std::min(view.find_first_not_of("+-0123456789., \t"), view.size());
  return {std::string(Trim(view.substr(0, end))), std::string(view.substr(end))};
}

// "Gi" for every spelling that starts with a g, and so on. Empty for the rest.
std::string BinaryUnitLike(const std::string& unit) {
  const std::size_t index = unit.empty() ? std::string_view::npos : kPrefixes.find(absl::ascii_tolower(unit[0]));
  return index == std::string_view::npos ? "" : std::string{kCapitalPrefixes[index], 'i'};
}

// A comma before exactly three digits is taken for a thousands separator, and any other for a decimal point.
std::string WithoutCommas(std::string number) {
  if (const std::size_t comma = number.rfind(','); comma != std::string::npos && number.size() - comma == 4) {
    std::erase(number, ',');
  }
  std::ranges::replace(number, ',', '.');
  return number;
}

std::optional<double> ReadNumber(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string SuggestSize(const Parts& parts) {
  const std::string number = WithoutCommas(parts.number);
  const std::string unit = BinaryUnitLike(parts.unit);
  if (!ReadNumber(number) || unit.empty()) return "write a size such as \"10Gi\"";
  if (parts.unit == unit || unit == "Ki") return fmt::format("did you mean \"{}{}\"?", number, unit);
  return fmt::format("did you mean \"{0}{1}\" (or \"{0}{2}\", in powers of ten)?", number, unit, unit[0]);
}

Typed<Bytes> ReadQuantity(std::string_view text, bool percent_allowed) {
  Parts parts = Separate(text);
  if (const std::string binary = absl::AsciiStrToLower(BinaryUnitLike(parts.unit)),
      typed = absl::AsciiStrToLower(parts.unit);
      !binary.empty() && (typed == binary || typed == binary + "b")) {
    parts.unit = BinaryUnitLike(parts.unit);
  }
  const auto size = kube::ParseQuantity(parts.number + parts.unit);
  if (!size) return {std::nullopt, "is not a size; " + SuggestSize(parts)};
  if (size->count <= 0) return {*size};

  const std::string meaning = fmt::format("means {} byte{}", size->count, size->count == 1 ? "" : "s");
  if (parts.unit == "m") return {*size, fmt::format("{}, as m is a thousandth; {}", meaning, SuggestSize(parts))};
  if (*size >= kLeastBareSize || !(parts.unit.empty() || parts.unit == "u" || parts.unit == "n")) return {*size};
  const double number = ReadNumber(parts.number).value_or(0);
  if (percent_allowed && number <= 100) {
    return {*size, fmt::format("{}; did you mean \"{:g}%\"?", meaning, number < 1 ? number * 100 : number)};
  }
  return {*size, fmt::format("{}; did you mean \"{}{}\"?", meaning, parts.number, percent_allowed ? "Mi" : "Gi")};
}

Typed<Bytes> Positive(Typed<Bytes> size, std::string_view example) {
  if (size.value && size.value->count <= 0) return {std::nullopt, fmt::format("must be above zero, like {}", example)};
  return size;
}

Typed<Amount> ReadPercent(std::string_view tidy) {
  const std::string number(Trim(tidy.substr(0, tidy.find_last_not_of('%') + 1)));
  const auto percent = ReadNumber(number);
  if (percent && *percent >= 0 && *percent <= 100) return {Amount{percent}};
  if (percent) return {std::nullopt, "is not between 0% and 100%; for more, write a size such as \"10Gi\""};
  if (const std::string likely = WithoutCommas(number); ReadNumber(likely)) {
    return {std::nullopt, fmt::format("is not a percentage; did you mean \"{}%\"?", likely)};
  }
  return {std::nullopt, "is not a percentage such as \"20%\""};
}

}  // namespace

std::int64_t Amount::Of(std::int64_t whole) const {
  if (!percent) return size.count;
  // In doubles and truncated, as pvc-autoresizer does it.
  const double part = static_cast<double>(whole) * *percent / 100;
  return part >= static_cast<double>(whole) ? whole : static_cast<std::int64_t>(part);
}

std::string Tidy(std::string_view text) {
  // No-break, thin, narrow no-break and zero-width spaces, and the byte-order mark.
  const std::string plain = absl::StrReplaceAll(
      std::string(text), {{"\u00a0", " "}, {"\u2009", " "}, {"\u202f", " "}, {"\u200b", " "}, {"\ufeff", " "}});
  return std::string(Trim(plain));
}

Typed<bool> ReadSwitch(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(Tidy(text));
  if (word == "true" || word == "false") return {word == "true"};
  const bool negative = word == "no" || word == "off" || word == "0" || word == "disabled";
  return {std::nullopt, fmt::format("is neither true nor false; did you mean \"{}\"?", !negative)};
}

Typed<Bytes> ReadLimit(std::string_view text) {
  Typed<Bytes> limit = ReadQuantity(text, false);
  if (limit.value && limit.value->count < 0) limit.doubt = "is below zero; write the largest size, such as \"100Gi\"";
  return limit;
}

Typed<Bytes> ReadSize(std::string_view text) { return Positive(ReadQuantity(text, false), "\"1Gi\""); }

Typed<Amount> ReadAmount(std::string_view text) {
  if (const std::string tidy = Tidy(text); tidy.ends_with('%')) return ReadPercent(tidy);
  Typed<Bytes> size = Positive(ReadQuantity(text, true), "\"1Gi\", or a percentage, like \"0%\"");
  if (!size.value) return {std::nullopt, std::move(size.doubt)};
  return {Amount{.size = *size.value}, std::move(size.doubt)};
}

Typed<Amount> ReadInodePercent(std::string_view text) {
  const std::string tidy = Tidy(text);
  if (tidy.ends_with('%')) return ReadPercent(tidy);
  const auto number = ReadNumber(tidy);
  const std::string likely = number && *number >= 0 && *number <= 100 ? tidy : "10";
  return {std::nullopt,
          fmt::format("is not a percentage; write \"{}%\", or put a count in ballast.dev/min-free-inodes", likely)};
}

Typed<std::int64_t> ReadCount(std::string_view text) {
  const Parts parts = Separate(text);
  const auto count = kube::ParseQuantity(parts.number + parts.unit);
  if (count && count->count >= 0 && parts.unit != "m") return {count->count};
  return {std::nullopt, "is not a count such as \"5000\" or \"50k\""};
}

Typed<Duration> ReadDuration(std::string_view text) {
  // A blank may stand next to a unit, but does not join two numbers.
  std::string joined;
  for (const std::string& piece : Split(Tidy(text), ' ')) {
    joined +=
        !joined.empty() && absl::ascii_isdigit(joined.back()) && absl::ascii_isdigit(piece[0]) ? " " + piece : piece;
  }
  if (const auto duration = ParseDuration(joined)) return {*duration};

  const Parts parts = Separate(text);
  const auto number = ReadNumber(WithoutCommas(parts.number));
  const char unit = parts.unit.empty() ? 's' : absl::ascii_tolower(parts.unit[0]);
  if (!number || *number < 0 || std::string_view("smhd").find(unit) == std::string_view::npos) {
    return {std::nullopt, "is not a duration such as \"90s\" or \"6h\""};
  }
  return {std::nullopt, fmt::format("is not a duration; did you mean \"{:g}{}\"?", unit == 'd' ? *number * 24 : *number,
                                    unit == 'd' ? 'h' : unit)};
}

}  // namespace ballast::resize
