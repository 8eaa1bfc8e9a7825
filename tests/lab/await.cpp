#include "tests/lab/await.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/base/clock.h"

namespace ballast::lab {

Duration Await(std::string_view what, const std::function<bool()>& condition, Duration timeout) {
  const MonoTime start = MonoNow();
  const auto elapsed = [start] { return std::chrono::ceil<Duration>(MonoNow() - start); };
  while (!condition()) {
    if (elapsed() > timeout)
      throw std::runtime_error(fmt::format("waited {} in vain for: {}", FormatDuration(timeout), what));
    std::this_thread::sleep_for(std::clamp<Duration>(elapsed() / 10, 5ms, 100ms));
  }
  return elapsed();
}

}  // namespace ballast::lab
