#include "cli/output/reports.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ballast::cli {
namespace {

std::optional<int> Percent(double part, double whole) {
  if (whole <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(100 * std::min(part, whole) / whole));
}

}  // namespace

std::optional<int> ClaimRow::PercentOfBytes() const {
  if (!used || !available) return std::nullopt;
  return Percent(static_cast<double>(used->count),
                 static_cast<double>(used->count) + static_cast<double>(available->count));
}

std::optional<int> ClaimRow::PercentOfInodes() const {
  return inodes && inodes_used ? Percent(static_cast<double>(*inodes_used), static_cast<double>(*inodes))
                               : std::nullopt;
}

bool DrainReport::Clear() const {
  return std::ranges::all_of(evictions,
                             [](const EvictionRow& row) { return row.verdict == EvictionRow::Verdict::kAllowed; });
}

std::string_view Name(Level level) {
  return std::array{"ok", "info", "warning", "problem"}.at(static_cast<std::size_t>(level));
}

std::string_view Name(Cover cover) {
  return std::array{"n/a", "unknown", "no", "warns", "budget", "operator", "yes", "ballast"}.at(
      static_cast<std::size_t>(cover));
}

std::string_view Name(EvictionRow::Verdict verdict) {
  return std::array{"allowed", "refused", "unsafe"}.at(static_cast<std::size_t>(verdict));
}

}  // namespace ballast::cli
