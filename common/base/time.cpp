#include "common/base/time.h"

#include <absl/time/time.h>
#include <fmt/core.h>

namespace ballast {
namespace {

std::string InUtc(const char* format, WallTime time) {
  return absl::FormatTime(format, absl::FromUnixMicros(time.time_since_epoch().count()), absl::UTCTimeZone());
}

}  // namespace

std::optional<WallTime> ParseTime(std::string_view text) {
  // Abseil would also take "infinite-future", and years that overflow a WallTime.
  const bool starts_with_year = text.find_first_not_of("0123456789") == 4;
  absl::Time time;
  if (!starts_with_year || !absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr))
    return std::nullopt;
  return WallTime(std::chrono::microseconds(absl::ToUnixMicros(time)));
}

std::string FormatTime(WallTime time) { return InUtc("%E4Y-%m-%dT%H:%M:%SZ", time); }

std::string FormatMicroTime(WallTime time) { return InUtc("%E4Y-%m-%dT%H:%M:%E6SZ", time); }

Result<Duration> ParseDuration(std::string_view text) {
  absl::Duration duration;
  // Abseil would also take a sign, and "inf".
  if (text.find_first_of("+-i") == 0 || !absl::ParseDuration({text.data(), text.size()}, &duration))
    return Error{fmt::format("\"{}\" is not a duration such as 30s, 5m or 1h30m", text)};
  // Far enough from the clocks' range that adding a duration to a time cannot overflow.
  if (duration > absl::Hours(100 * 365 * 24)) return Error{fmt::format("\"{}\" is longer than 100 years", text)};
  return absl::ToChronoMilliseconds(duration + absl::Microseconds(500));
}

std::string FormatDuration(Duration duration) {
  if (duration <= 0ms) return "0s";
  // Abseil would write 1s500ms as 1.5s.
  const auto part = [](Duration some) { return some == 0ms ? "" : absl::FormatDuration(absl::FromChrono(some)); };
  return part(duration - duration % 1s) + part(duration % 1s);
}

}  // namespace ballast
