#pragma once

#include <string_view>
#include <vector>

#include "common/base/json_view.h"

namespace ballast {

// Each document of a YAML (or JSON) stream, as JSON. Empty documents are left out.
Result<std::vector<JsonDocument>> ParseYaml(std::string_view text);

}  // namespace ballast
