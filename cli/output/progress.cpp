#include "cli/output/progress.h"

#include <fmt/core.h>

#include "cli/output/terminal.h"
#include "common/base/clock.h"

namespace ballast::cli {
namespace {

constexpr Duration kQuietStart = 500ms;
constexpr Duration kBetweenDraws = 100ms;
constexpr std::string_view kEraseLine = "\r\x1b[K";
// A line that wraps could not be erased.
constexpr std::size_t kLongestSource = 40;

}  // namespace

Progress::Progress(bool shown) : shown_(shown), next_draw_(MonoNow() + kQuietStart) {}

void Progress::Count(std::string_view source) {
  if (!shown_) return;
  const Lock lock(mutex_);
  ++objects_;
  if (MonoNow() < next_draw_) return;
  next_draw_ = MonoNow() + kBetweenDraws;
  drawn_ = true;
  fmt::print(stderr, "{}Reading {}: {} objects so far", kEraseLine, Printable(source.substr(0, kLongestSource)),
             objects_);
}

void Progress::Clear() {
  const Lock lock(mutex_);
  if (std::exchange(drawn_, false)) fmt::print(stderr, "{}", kEraseLine);
  objects_ = 0;
  next_draw_ = MonoNow() + kQuietStart;
}

}  // namespace ballast::cli
