#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/base/time.h"

namespace ballast::resize {

// A volume's highest use on each of the last 15 days, and what that says about the weeks ahead. A peak is what fills a
// volume, and a day's peak is free of the daily cycle. It is kept on the claim, so it outlasts the agent and follows
// the pod. Pure.
class History {
 public:
  // Adds what any agent has stored. Parts that cannot be read are left out.
  void Merge(std::string_view stored);
  void Add(WallTime now, Bytes used);
  // What to store, when that is due: ten minutes after the first figure, and then every six hours.
  std::optional<std::string> DueToStore(WallTime now) const;

  // Seconds until a peak has grown by `room` over the present use. Nothing without four whole days, or unless they
  // show one steady rate. A single step, such as an import, does not count towards the rate.
  std::optional<double> SecondsUntil(Bytes room, Bytes used, WallTime now) const;

 private:
  std::map<std::int64_t, std::int64_t> peaks_;  // by day of UTC
  std::optional<WallTime> stored_;
  std::optional<WallTime> first_seen_;
};

}  // namespace ballast::resize
