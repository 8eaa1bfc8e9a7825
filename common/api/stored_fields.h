#pragma once

#include <algorithm>
#include <array>

#include "common/base/json_view.h"
#include "common/base/time.h"

// Reading the names and times that a controller keeps in a group's status.
namespace ballast::api {

// A name that a later version added reads as `fallback`.
template <class Enum, std::size_t kSize>
Enum ParseName(const std::array<std::string_view, kSize>& names, JsonView json, Enum fallback) {
  const auto* found = std::ranges::find(names, json.Text());
  return found == names.end() ? fallback : static_cast<Enum>(found - names.begin());
}

inline WallTime TimeOf(JsonView json) { return ParseTime(json.Text()).value_or(WallTime()); }

}  // namespace ballast::api
