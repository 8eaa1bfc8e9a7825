#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <stdexcept>

#include "common/base/flags.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/base/work_queue.h"
#include "common/base/yaml.h"
#include "tests/lab/await.h"

namespace ballast {
namespace {

using lab::Must;
using testing::HasSubstr;

TEST(Durations, FollowGosSyntax) {
  EXPECT_EQ(Must(ParseDuration("1h30m")), 90min);
  EXPECT_EQ(Must(ParseDuration("1.5s")), 1500ms);
  EXPECT_EQ(Must(ParseDuration("250ms")), 250ms);
  EXPECT_EQ(Must(ParseDuration("0")), 0s);
  for (const char* text : {"", "5", "s", "-1s", "+1s", "inf", "1d", "1s ", "1e3s", ".s", "nans", "9999999999999h"})
    EXPECT_FALSE(ParseDuration(text)) << text;
  EXPECT_EQ(FormatDuration(1h + 2s + 3ms), "1h2s3ms");
  EXPECT_EQ(FormatDuration(90s), "1m30s");
  EXPECT_EQ(FormatDuration(250ms), "250ms");
  EXPECT_EQ(FormatDuration(-1s), "0s");
}

TEST(Times, FollowRfc3339) {
  EXPECT_EQ(FormatMicroTime(*ParseTime("2024-02-29T23:30:00.123456789-01:00")), "2024-03-01T00:30:00.123456Z");
  EXPECT_EQ(FormatTime(*ParseTime("9999-12-31T23:59:59Z")), "9999-12-31T23:59:59Z");
  for (const char* text : {"", "2023-02-29T00:00:00Z", "2024-01-01T00:00:00", "2024-01-01", "2024-01-01T24:00:00Z",
                           "infinite-future", "300000000-01-01T00:00:00Z", "-024-01-01T00:00:00Z"})
    EXPECT_FALSE(ParseTime(text)) << text;
}

TEST(Text, Base64RoundTripsEveryPadding) {
  for (const std::string& bytes : {std::string(), std::string("a"), std::string("ab"), std::string("a\0c", 3)}) {
    EXPECT_EQ(Must(DecodeBase64(EncodeBase64(bytes) + "\r\n")), bytes);
  }
  EXPECT_FALSE(DecodeBase64("not*base64"));
}

TEST(Text, IsTrimmedSplitJoinedAndEscaped) {
  EXPECT_EQ(Trim(" \ta b\r\n"), "a b");
  EXPECT_THAT(Split(",a,, b,", ','), testing::ElementsAre("a", " b"));
  EXPECT_THAT(Split({}, ','), testing::IsEmpty());
  EXPECT_EQ(Join({"a", "", "b"}), "a, , b");
  EXPECT_EQ(EncodeUrl("a-_.~/?&=+% é"), "a-_.~%2F%3F%26%3D%2B%25%20%C3%A9");
}

TEST(Json, AnythingAbsentOrOfAnotherTypeReadsAsEmpty) {
  const JsonDocument json = Must(JsonDocument::Parse(R"({"a":{"n":null,"i":7,"list":[{"type":"x","v":true}]}})"));
  EXPECT_EQ(json["a"]["i"].Int(), 7);
  EXPECT_EQ(json["a"]["i"].Text("other"), "other");
  EXPECT_FALSE(json["a"]["n"]);
  EXPECT_FALSE(json["b"]["c"].At(3)["d"]);
  EXPECT_TRUE(json["a"]["list"].Find("type", "x")["v"].IsTrue());
}

TEST(Json, QuotedTextStaysText) {
  const std::string text = "\"},\n\\\x1b[31m\x7f é";
  std::string json;
  AppendQuoted(json, text);
  EXPECT_EQ(Must(JsonDocument::Parse(json)).Root().Text(), text);
  EXPECT_EQ(json.find_first_of("\n\x1b\x7f"), std::string::npos);
}

TEST(Yaml, KeepsQuotedScalarsAsStringsAndRefusesEndlessAliases) {
  EXPECT_EQ(Must(ParseYaml("{a: 1, b: '1', c: true, d: 007, e: null}")).at(0).Root().Dump(),
            R"({"a":1,"b":"1","c":true,"d":"007","e":null})");
  EXPECT_THAT(ParseYaml("&a [*a]").error().message, HasSubstr("never end"));
}

TEST(Yaml, TakesLinesThatEndInACarriageReturn) { EXPECT_EQ(Must(ParseYaml("a: 1\rb: 2\r")).at(0)["b"].Int(), 2); }

TEST(Yaml, HandsOverEachItemOfAnEndlessListAsItComes) {
  std::string_view next = "items:\n";
  int items = 0;
  const Status status = StreamYaml(
      [&](std::span<char> buffer) { return std::exchange(next, "- {a: 1}\n").copy(buffer.data(), buffer.size()); },
      [&](std::string_view json) { return json.ends_with(R"({"a":1})") && ++items == 3 ? Error{"enough"} : Status(); });
  EXPECT_EQ(status.error().message, "enough");
}

TEST(Flags, AnEmptyValueDoesNotSwallowTheNextFlag) {
  std::string name = "default";
  Duration interval{};
  std::vector<std::string> list;
  Flags flags("test", "");
  flags.Add("--name", name, "");
  flags.Add("--interval", interval, "");
  flags.Add("--list", list, "");
  const std::array arguments{"test", "--name=", "--interval", "2s", "--list=a,b", "--list=c"};
  EXPECT_EQ(flags.Parse(arguments.size(), arguments.data()), std::nullopt);
  EXPECT_EQ(name, "");
  EXPECT_EQ(interval, 2s);
  EXPECT_THAT(list, testing::ElementsAre("a", "b", "c"));
}

TEST(WorkQueue, AKeyAddedWhileItRunsRunsOnceMoreAndNeverAlongside) {
  std::atomic<int> runs = 0;
  std::atomic<bool> release = false;
  std::atomic<bool> other_done = false;
  WorkQueue queue("test", [&](const std::string& key) {
    if (key == "other") {
      other_done = true;
    } else if (++runs == 1) {
      release.wait(false);
    }
    return WorkQueue::Done();
  });
  queue.Start(2);
  queue.Add("key");
  lab::Await("the first run", [&] { return runs == 1; });
  for (const char* key : {"key", "key", "other"}) queue.Add(key);
  lab::Await("the idle thread to pass the key over", [&] { return other_done.load(); });
  EXPECT_EQ(runs, 1);
  release = true;
  release.notify_all();
  lab::Await("the second run", [&] { return runs == 2; });
}

TEST(WorkQueue, UsesAllItsThreadsAndNoMoreAlsoWhenStartedAgain) {
  std::atomic<int> started = 0;
  std::atomic<int> running = 0;
  std::atomic<int> ended = 0;
  WorkQueue queue("test", [&](const std::string&) {
    EXPECT_LE(++running, 3);
    ++started;
    lab::Await("three keys at once", [&] { return started >= 3; });
    --running;
    ++ended;
    return WorkQueue::Done();
  });
  for (int term = 0; term < 2; ++term) {
    started = ended = 0;
    for (int key = 0; key < 12; ++key) queue.Add(std::to_string(key));
    queue.Start(3);
    lab::Await("every key", [&] { return ended == 12; });
    queue.Stop();
  }
}

TEST(WorkQueue, RetriesFailuresAndPrefersTheEarlierTime) {
  std::atomic<int> runs = 0;
  WorkQueue queue("test", [&](const std::string&) { return ++runs < 3 ? Error{"conflict", 409} : WorkQueue::Done(); });
  queue.Add("key", 1h);
  queue.Start(1);
  queue.Add("key");
  lab::Await("three runs", [&] { return runs == 3; });
  queue.Stop();
  EXPECT_EQ(runs, 3);
}

TEST(WorkQueue, AHandlerThatThrowsIsRetriedAfterAPause) {
  std::atomic<int> runs = 0;
  WorkQueue queue("test", [&](const std::string&) {
    const int run = ++runs;
    if (run == 1) throw std::runtime_error("broken");
    if (run == 2) throw run;
    return WorkQueue::Done();
  });
  const MonoTime begun = MonoNow();
  queue.Start(1);
  queue.Add("key");
  lab::Await("three runs", [&] { return runs == 3; });
  EXPECT_GE(MonoNow() - begun, 150ms);  // the shortest that the first two pauses can be
}

TEST(InParallel, CallsEachIndexOnce) {
  for (const std::size_t count : {0, 1, 100}) {
    for (const std::size_t width : {0, 1, 8}) {
      std::vector<std::atomic<int>> calls(count);
      InParallel(count, width, [&](std::size_t i) { ++calls.at(i); });
      for (const std::atomic<int>& times : calls) EXPECT_EQ(times, 1) << count << " by " << width;
    }
  }
}

TEST(InParallel, RunsAsManyAtOnceAsItsWidthAndNoMore) {
  std::atomic<int> started = 0;
  std::atomic<int> running = 0;
  InParallel(12, 3, [&](std::size_t) {
    EXPECT_LE(++running, 3);
    ++started;
    lab::Await("three calls at once", [&] { return started >= 3; });
    SleepFor(10ms, {});
    --running;
  });
}

TEST(InParallel, ThrowsAgainOnceTheOtherCallsHaveEnded) {
  const std::thread::id caller = std::this_thread::get_id();
  for (const bool on_caller : {true, false}) {
    std::atomic<int> started = 0;
    std::atomic<bool> other_ended = false;
    const auto work = [&](std::size_t) {
      ++started;
      lab::Await("both calls", [&] { return started == 2; });
      if ((std::this_thread::get_id() == caller) == on_caller) throw std::logic_error("broken");
      SleepFor(50ms, {});
      other_ended = true;
    };
    EXPECT_THROW(InParallel(2, 2, work), std::logic_error);
    EXPECT_TRUE(other_ended);
  }
}

}  // namespace
}  // namespace ballast
