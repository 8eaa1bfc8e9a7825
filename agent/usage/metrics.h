#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/usage/report.h"

namespace ballast::agent {

// Writes reports in Prometheus's text format. prometheus-cpp takes most of a scrape's time over names and labels,
// which seldom change, so its text is kept until they do and only the values are filled in. Not thread-safe.
class Exposition {
 public:
  void Append(const Report& report, std::string& text);

 private:
  // Identifies a line.
  struct Slot {
    std::size_t series;
    const Volume* volume;  // null for a figure of the whole agent
    std::string_view label_value;

    bool operator==(const Slot&) const = default;
  };

  void LayOut();

  Volumes volumes_;  // keeps the slots' pointers unique
  std::vector<Slot> slots_;
  std::string layout_;                     // the text without its values
  std::vector<std::size_t> value_places_;  // in layout_, one for each slot
};

}  // namespace ballast::agent
