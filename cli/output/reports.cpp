#include "cli/output/reports.h"

#include <algorithm>
#include <array>

namespace ballast::cli {

bool DrainReport::Clear() const {
  return std::ranges::all_of(evictions,
                             [](const EvictionRow& row) { return row.verdict == EvictionRow::Verdict::kAllowed; });
}

std::string_view Name(Finding::Level level) {
  return std::array{"ok", "info", "warning", "problem"}.at(static_cast<std::size_t>(level));
}

std::string_view Name(EvictionRow::Verdict verdict) {
  return std::array{"allowed", "refused", "unsafe"}.at(static_cast<std::size_t>(verdict));
}

}  // namespace ballast::cli
