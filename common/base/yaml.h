#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/json_view.h"

// Reads YAML, in UTF-8 or UTF-16, as JSON. Empty documents are left out. Nesting, and what aliases add, are bounded.
namespace ballast {

// Each document of the text.
Result<std::vector<JsonDocument>> ParseYaml(std::string_view text);

// Fills the start of a buffer, and returns how much of it; 0 at the end.
using ByteSource = std::function<Result<std::size_t>(std::span<char> buffer)>;

// Hands the JSON of each document to `write`, in pieces: a list at the top, or in a map at the top, goes item by item,
// so its length does not matter. It stops at the first error from either function, and returns that.
Status StreamYaml(const ByteSource& read, const std::function<Status(std::string_view json)>& write);

}  // namespace ballast
