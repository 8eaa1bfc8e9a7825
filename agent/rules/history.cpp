#include "agent/rules/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "common/base/text.h"

namespace ballast::resize {
namespace {

constexpr double kDay = 86400;
constexpr int kDaysKept = 15;
constexpr std::size_t kLeastDays = 4;

std::int64_t DayOf(WallTime time) { return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count(); }

struct Peak {
  double day;
  double used;
};

struct Trend {
  double per_day;
  double error;  // the standard error of that
};

// By least squares, through three peaks or more.
Trend TrendOf(std::span<const Peak> peaks) {
  const auto count = static_cast<double>(peaks.size());
  Peak mean{0, 0};
  for (const Peak& peak : peaks) mean = {mean.day + peak.day / count, mean.used + peak.used / count};
  double days = 0;
  double both = 0;
  double uses = 0;
  for (const Peak& peak : peaks) {
    days += std::pow(peak.day - mean.day, 2);
    both += (peak.day - mean.day) * (peak.used - mean.used);
    uses += std::pow(peak.used - mean.used, 2);
  }
  return {both / days, std::sqrt(std::max(0.0, uses - both * both / days) / (count - 2) / days)};
}

// Takes out the largest rise from one peak to the next, if it is far beyond the spread of the others.
void RemoveStep(std::vector<Peak>& peaks) {
  std::vector<std::pair<double, std::size_t>> rises;
  for (std::size_t i = 1; i < peaks.size(); ++i)
    rises.emplace_back((peaks[i].used - peaks[i - 1].used) / (peaks[i].day - peaks[i - 1].day), i);
  std::ranges::sort(rises);
  const double usual = rises[rises.size() / 2].first;
  const auto [largest, at] = rises.back();
  if (largest - usual <= 3 * (rises[rises.size() - 2].first - rises.front().first)) return;
  const double step = (largest - usual) * (peaks[at].day - peaks[at - 1].day);
  for (std::size_t i = at; i < peaks.size(); ++i) peaks[i].used -= step;
}

}  // namespace

void History::Merge(std::string_view stored) {
  for (const std::string& part : Split(stored, ' ')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos) stored_ = std::max(stored_, ParseTime(part));
    const auto day = ParseTime(part.substr(0, equals) + "T00:00:00Z");
    const auto used = ParseInt(part.substr(equals + 1));
    if (day && used >= 0) peaks_[DayOf(*day)] = std::max(peaks_[DayOf(*day)], *used);
  }
}

void History::Add(WallTime now, Bytes used) {
  const std::int64_t today = DayOf(now);
  if (!first_seen_) first_seen_ = now;
  // Days and times to come are from a wrong clock.
  if (stored_ > now + 1h) stored_.reset();
  peaks_.erase(peaks_.upper_bound(today), peaks_.end());
  peaks_.erase(peaks_.begin(), peaks_.lower_bound(today - kDaysKept));
  peaks_[today] = std::max(peaks_[today], used.count);
}

std::optional<std::string> History::DueToStore(WallTime now) const {
  if (!first_seen_ || now < (stored_ ? *stored_ + 6h : *first_seen_ + 10min)) return std::nullopt;
  std::string text = FormatTime(now);
  for (const auto& [day, used] : peaks_)
    text += fmt::format(" {:.10}={}", FormatTime(WallTime(std::chrono::days(day))), used);
  return text;
}

std::optional<double> History::SecondsUntil(Bytes room, Bytes used, WallTime now) const {
  // The first day and today were seen only in part.
  if (peaks_.size() < kLeastDays + 2) return std::nullopt;
  std::vector<Peak> peaks;
  for (auto day = std::next(peaks_.begin()); day != std::prev(peaks_.end()); ++day)
    peaks.push_back({static_cast<double>(day->first), static_cast<double>(day->second)});
  const Peak last = peaks.back();
  RemoveStep(peaks);
  const Trend trend = TrendOf(peaks);
  const double lately = TrendOf(std::span(peaks).last(3)).per_day;
  if (trend.per_day < 1 || trend.error > trend.per_day / 48 || std::abs(lately - trend.per_day) > trend.per_day / 8)
    return std::nullopt;
  const double since_last = Seconds(now.time_since_epoch()) / kDay - (last.day + 1);
  const double above_use = std::max(0.0, last.used + trend.per_day * since_last - static_cast<double>(used.count));
  return std::max(0.0, static_cast<double>(room.count) - above_use) / trend.per_day * kDay;
}

}  // namespace ballast::resize
