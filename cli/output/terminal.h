#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ballast::cli {

// Whoever can write a pod's annotation or status chooses some of what we print. So control characters, marks that
// reorder text, and bytes that are not UTF-8 are shown as escapes.
std::string Printable(std::string_view text);

enum class Tone { kPlain, kStrong, kGood, kDoubtful, kBad };

struct Cell {
  Cell(std::string content, Tone its_tone = Tone::kPlain) : text(std::move(content)), tone(its_tone) {}
  Cell(const char* content) : text(content) {}

  std::string text;
  Tone tone = Tone::kPlain;
};
using Row = std::vector<Cell>;

// Collects output. All text passes through Printable.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  // The cells, one after the other.
  void Line(const Row& cells = {});
  // Aligned as kubectl does it. An empty cell shows as a dash, unless it ends its row.
  void Table(Row header, const std::vector<Row>& rows);
  const std::string& Text() const { return text_; }

 private:
  void Append(const std::string& printable, Tone tone);

  bool colour_;
  std::string text_;
};

}  // namespace ballast::cli
