#include "cli/output/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace ballast::cli {
namespace {

constexpr std::size_t kGap = 3;

bool Continues(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Character {
  std::uint32_t code = 0;
  std::size_t size = 0;  // 0 when the bytes are not UTF-8
};

Character Decode(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  std::uint32_t code = lead & (0x7FU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!Continues(byte)) return {};
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const bool valid = code >= kLeast.at(size) && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return {code, valid ? size : 0};
}

bool Acts(std::uint32_t code) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 6> kRanges{
      {{0, 0x1F}, {0x7F, 0x9F}, {0x61C, 0x61C}, {0x200B, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}}};
  return std::ranges::any_of(kRanges, [code](auto range) { return range.first <= code && code <= range.second; });
}

std::size_t Width(std::string_view text) { return text.size() - std::ranges::count_if(text, Continues); }

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character next = Decode(text);
    if (next.size == 0 || (next.size == 1 && Acts(next.code))) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (Acts(next.code)) {
      shown += fmt::format("\\u{:04x}", next.code);
    } else {
      shown += text.substr(0, next.size);
    }
    text.remove_prefix(std::max<std::size_t>(next.size, 1));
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
