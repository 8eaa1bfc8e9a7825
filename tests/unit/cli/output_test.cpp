#include "cli/output/output.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/cluster/scrape.h"
#include "cli/df/df.h"

namespace ballast::cli {
namespace {

using testing::HasSubstr;

TEST(Printable, KeepsTextAndDefusesTheRest) {
  EXPECT_EQ(Printable("Zürich 東京 \U0001F600"), "Zürich 東京 \U0001F600");
  EXPECT_EQ(Printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(Printable("\xc2\x9b"), R"(\u009b)");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), R"(\u202e)");
  // A lone byte, an overlong escape, a surrogate, and a character cut short.
  EXPECT_EQ(Printable("\x9b\xc0\x9b\xed\xa0\x80\xe2\x82"), R"(\x9b\xc0\x9b\xed\xa0\x80\xe2\x82)");
}

TEST(Page, AlignsByCharactersWhateverTheColour) {
  const std::vector<Row> rows{{{"Zürich", Tone::kBad}, "x", ""}, {"", "\t", "note"}};
  Page plain(false);
  plain.Table({"A", "B", "C"}, rows);
  EXPECT_EQ(plain.Text(),
            "A        B      C\n"
            "Zürich   x\n"
            "-        \\x09   note\n");
  Page coloured(true);
  coloured.Table({"A", "B", "C"}, rows);
  EXPECT_THAT(coloured.Text(), HasSubstr("\n\x1b[31mZürich\x1b[0m   x\n"));
}

TEST(Json, IsAsciiWhateverItQuotes) {
  EXPECT_THAT(AsJson(Findings{{.message = "\x1b\xc2\x9b\xff"}}), HasSubstr(R"("\u001b\u009b\ufffd")"));
}

TEST(Usage, AnUnknownFigureIsNeverZero) {
  auto claims = ReadScrape(R"(# HELP ballast_volume_used_bytes Bytes in use.
ballast_volume_capacity_bytes{namespace="shop",persistentvolumeclaim="data"} 1.073741824e+10
ballast_volume_used_bytes{namespace="shop",persistentvolumeclaim="data"} 8589934593
ballast_volume_available_bytes{namespace="shop",persistentvolumeclaim="data"} 2147483647
ballast_volume_limit_bytes{namespace="shop",persistentvolumeclaim="data"} NaN
ballast_volume_inodes{namespace="shop",persistentvolumeclaim="data"} words
ballast_volume_time_until_full_seconds{namespace="shop",persistentvolumeclaim="data"} 900000
ballast_volume_time_until_inodes_full_seconds{namespace="shop",persistentvolumeclaim="data"} 5430.5
ballast_volume_time_until_limit_seconds{namespace="shop",persistentvolumeclaim="data"} 432000
ballast_volume_unmeasurable{namespace="shop",persistentvolumeclaim="nfs",reason="hung"} 1
ballast_volume_used_bytes{namespace="shop",persistentvolumeclaim="nfs"
)");
  Page page(false);
  Show(UsageReport{{claims.at("shop/data"), claims.at("shop/nfs")}}, page);
  EXPECT_EQ(page.Text(),
            "NAMESPACE   CLAIM   SIZE   USED    AVAIL   USE%   INODES%   FULL IN   LIMIT   LIMIT IN   RESIZE   NOTE\n"
            "-           -       10Gi   8.0Gi   2.0Gi   81%    -         1h30m     -       5d         -\n"
            "-           -       -      -       -       -      -         -         -       -          -        not "
            "measurable (hung)\n");
}

TEST(Df, ListsTheClaimsNearestTheirLimitFirstAndKeepsThoseThatCannotBeRead) {
  const auto claim = [](const std::string& name, std::optional<Duration> until_limit) {
    return ClaimRow{.name = name, .capacity = GiB(1), .until_limit = until_limit};
  };
  std::vector claims{ClaimRow{.name = "silent", .note = "no agent runs on a"},
                     claim("friday", 120h),
                     claim("steady", {}),
                     claim("next-month", 720h),
                     claim("tomorrow", 24h),
                     ClaimRow{.name = "idle", .measurable = false}};
  Arrange({DfOptions::Order::kLimit, 7}, claims);
  std::vector<std::string> names(claims.size());
  std::ranges::transform(claims, names.begin(), &ClaimRow::name);
  EXPECT_EQ(names, (std::vector<std::string>{"tomorrow", "friday", "silent"}));
}

}  // namespace
}  // namespace ballast::cli
