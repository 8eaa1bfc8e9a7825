#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/time.h"

namespace ballast::resize {

struct Forecast {
  std::int64_t expected = 0;  // further use within the lead time
  std::optional<double> seconds_until_full;
};

// The last hour of one figure, bytes or inodes in use, and what it says about the future.
//
// Growth counts only as far as it was sustained: the rate over a window is that of its slowest third, and is trusted
// for three times the window's length. So a steady writer is believed within seconds, and a burst is never projected
// to more than a few times its own size, whatever the lead time.
class Growth {
 public:
  // Times must not go back.
  void Add(MonoTime time, std::int64_t used);
  Forecast Predict(std::int64_t free, Duration lead_time) const;
  std::size_t PointsKept() const { return points_.size(); }

 private:
  struct Point {
    double time;  // in seconds
    double used;
  };

  double UsedAt(double time) const;
  double SustainedRate(double window) const;

  std::vector<Point> points_;  // oldest first, and sparser with age
  double last_gap_ = 0;
};

}  // namespace ballast::resize
