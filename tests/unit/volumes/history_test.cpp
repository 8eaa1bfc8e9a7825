#include "agent/rules/history.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <random>

// Generated histories, judged by when each really reaches its limit.
namespace ballast::resize {
namespace {

constexpr double kGiB = 1 << 30;
constexpr int kStepsADay = 48;
const WallTime kStart = *ParseTime("2026-03-01T07:00:00Z");

using Use = std::function<double(double day)>;  // in GiB

struct Outcome {
  int forecasts = 0;
  int writes = 0;
};

// Twenty days, in which the agent is replaced every 31 hours and keeps only what it has stored.
Outcome Follow(const Use& use, double limit) {
  double truth = 0;
  while (use(truth) < limit) truth += 1.0 / kStepsADay;
  History history;
  std::string stored;
  Outcome outcome;
  for (int step = 0; step < 20 * kStepsADay; ++step) {
    if (step % 62 == 0) (history = {}).Merge(stored);
    const double day = static_cast<double>(step) / kStepsADay;
    const WallTime now = kStart + step * 30min;
    const Bytes used{static_cast<std::int64_t>(use(day) * kGiB)};
    history.Add(now, used);
    if (const auto text = history.DueToStore(now)) history.Merge(stored = *text), ++outcome.writes;
    const auto left = history.SecondsUntil({static_cast<std::int64_t>(limit * kGiB) - used.count}, used, now);
    // Nothing foretells a burst, and each of those below is over by then.
    if (!left || day < 9) continue;
    ++outcome.forecasts;
    EXPECT_NEAR(*left / 86400, truth - day, (truth - day) / 4) << "on day " << day;
  }
  return outcome;
}

TEST(History, EachShapeIsForecastWithinAQuarterOnFourWritesADay) {
  const auto cycle = [](double day) { return 10 * std::sin(2 * std::numbers::pi * day); };
  const std::map<std::string, Use> shapes{
      {"steady", [](double day) { return 20 + 2 * day; }},
      {"a daily cycle", [&](double day) { return 20 + 2 * day + cycle(day); }},
      {"compaction every 2 hours", [](double day) { return 20 + 2 * day + 6 * std::fmod(day * 12, 1); }},
      {"a burst", [](double day) { return 20 + 2 * day + (day > 7.3 ? 25 : 0); }}};
  for (const auto& [name, use] : shapes) {
    SCOPED_TRACE(name);
    const Outcome outcome = Follow(use, 120);
    EXPECT_GT(outcome.forecasts, 5 * kStepsADay);
    EXPECT_LE(outcome.writes, 4 * 20);
  }
}

TEST(History, MixturesAreForecastWithinAQuarterOrNotAtAll) {
  int forecasts = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 dice(seed);
    const auto up_to = [&](double most) { return std::uniform_real_distribution(0.0, most)(dice); };
    const double rate = 0.5 + up_to(3);
    const double swing = up_to(8);
    const double garbage = up_to(15);
    const double compactions_a_day = 0.4 + up_to(4);
    const double burst = up_to(30);
    const double burst_day = up_to(8);
    const auto use = [&](double day) {
      return 20 + rate * day + swing * std::sin(2 * std::numbers::pi * day) +
             garbage * std::fmod(day * compactions_a_day, 1) + (day > burst_day ? burst : 0);
    };
    forecasts += Follow(use, 80 + 50 * rate).forecasts;
  }
  EXPECT_GT(forecasts, 1000);
}

TEST(History, AVolumeThatOnlySwingsHasNoForecastAndStoredNonsenseIsLeftOut) {
  History history;
  history.Merge("soon = 2026-13-01=5 2026-03-01=-1 2999-01-01=7 2999-01-01T00:00:00Z");
  for (int hour = 0; hour < 24 * 14; ++hour) history.Add(kStart + hour * 1h, GiB(10 + hour % 24));
  EXPECT_FALSE(history.SecondsUntil(GiB(5), GiB(10), kStart + 24h * 14));
  EXPECT_EQ(history.DueToStore(kStart + 24h * 14).value().find("2999"), std::string::npos);
}

}  // namespace
}  // namespace ballast::resize
