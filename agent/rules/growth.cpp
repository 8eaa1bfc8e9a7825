#include "agent/rules/growth.h"

#include <algorithm>
#include <cmath>

namespace ballast::resize {
namespace {

constexpr double kShortestWindow = 6;
constexpr int kWindows = 10;  // each twice the one before
constexpr double kLongestWindow = kShortestWindow * (1 << (kWindows - 1));
constexpr int kParts = 3;
constexpr double kTrust = 3;
constexpr double kMostExpected = 1e18;

}  // namespace

void Growth::Add(MonoTime time, std::int64_t used) {
  const Point point{Seconds(time.time_since_epoch()), static_cast<double>(used)};
  if (!points_.empty()) {
    if (point.time <= points_.back().time) return;
    last_gap_ = point.time - points_.back().time;
  }
  if (points_.size() >= 2 && points_.back().used == point.used && points_[points_.size() - 2].used == point.used) {
    points_.back() = point;
  } else {
    points_.push_back(point);
  }

  std::size_t kept = 1;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    const bool redundant = i + 1 < points_.size() &&
                           points_[i + 1].time - points_[kept - 1].time <= (point.time - points_[i + 1].time) / 4;
    if (!redundant) points_[kept++] = points_[i];
  }
  points_.resize(kept);
  while (points_.size() > 2 && points_[1].time < point.time - kLongestWindow) points_.erase(points_.begin());
}

double Growth::UsedAt(double time) const {
  const auto after = std::ranges::lower_bound(points_, time, {}, &Point::time);
  if (after == points_.begin()) return after->used;
  const Point& before = *std::prev(after);
  return std::lerp(before.used, after->used, (time - before.time) / (after->time - before.time));
}

double Growth::SustainedRate(double window) const {
  const double part = window / kParts;
  double least = HUGE_VAL;
  double later = points_.back().used;
  for (int i = 1; i <= kParts && least > 0; ++i) {
    const double earlier = UsedAt(points_.back().time - i * part);
    least = std::min(least, later - earlier);
    later = earlier;
  }
  return least / part;
}

Forecast Growth::Predict(std::int64_t free, Duration lead_time) const {
  if (points_.size() <= 2 && (points_.empty() || points_.front().used == points_.back().used)) return {};
  const double known = points_.back().time - points_.front().time;
  double expected = 0;
  std::optional<double> soonest_trusted;
  std::optional<double> by_longest_window;
  for (int doublings = 0; doublings < kWindows; ++doublings) {
    const double window = std::ldexp(kShortestWindow, doublings);
    if (window > known) break;
    // Between two samples, a burst looks like steady growth.
    if (window / kParts < last_gap_ * 0.9) continue;
    const double rate = SustainedRate(window);
    if (rate <= 0) continue;
    expected = std::max(expected, rate * std::min(Seconds(lead_time), kTrust * window));
    const double left = static_cast<double>(free) / rate;
    by_longest_window = left;
    if (left <= kTrust * window) soonest_trusted = std::min(left, soonest_trusted.value_or(left));
  }
  return {static_cast<std::int64_t>(std::min(expected, kMostExpected)),
          soonest_trusted ? soonest_trusted : by_longest_window};
}

}  // namespace ballast::resize
