#include "cli/output/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

namespace ballast::cli {
namespace {

constexpr std::size_t kGap = 3;

using Utf8 = boost::locale::utf::utf_traits<char>;

bool Acts(std::uint32_t code) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 6> kRanges{
      {{0, 0x1F}, {0x7F, 0x9F}, {0x61C, 0x61C}, {0x200B, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}}};
  return std::ranges::any_of(kRanges, [code](auto range) { return range.first <= code && code <= range.second; });
}

std::size_t Width(std::string_view text) { return std::ranges::count_if(text, Utf8::is_lead); }

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    auto next = text.begin();
    const std::uint32_t code = Utf8::decode(next, text.end());
    const bool valid = boost::locale::utf::is_valid_codepoint(code);
    const std::size_t size = valid ? next - text.begin() : 1;
    if (valid && !Acts(code)) {
      shown += text.substr(0, size);
    } else if (size == 1) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      shown += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(size);
  }
  return shown;
}

void Page::Append(const std::string& printable, Tone tone) {
  constexpr std::array kCodes{0, 1, 32, 33, 31};
  const bool styled = colour_ && tone != Tone::kPlain && !printable.empty();
  text_ += styled ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(tone)), printable) : printable;
}

void Page::Line(const Row& cells) {
  for (const Cell& cell : cells) Append(Printable(cell.text), cell.tone);
  text_ += '\n';
}

void Page::Table(Row header, const std::vector<Row>& rows) {
  for (Cell& cell : header) cell.tone = Tone::kStrong;
  std::vector<std::size_t> widths(header.size());
  std::vector<Row> lines{std::move(header)};
  lines.insert(lines.end(), rows.begin(), rows.end());
  for (Row& line : lines) {
    if (line.back().text.empty()) line.pop_back();
    for (std::size_t column = 0; column < line.size(); ++column) {
      std::string& text = line[column].text;
      text = text.empty() ? "-" : Printable(text);
      widths.at(column) = std::max(widths.at(column), Width(text));
    }
  }
  for (const Row& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      if (column > 0) text_.append(widths[column - 1] - Width(line[column - 1].text) + kGap, ' ');
      Append(line[column].text, line[column].tone);
    }
    text_ += '\n';
  }
}

}  // namespace ballast::cli
