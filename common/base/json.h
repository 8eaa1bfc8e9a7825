#pragma once

// For building JSON; JsonView reads it. This header is slow to compile, so only source files include it.

#include <nlohmann/json.hpp>
#include <string>

#include "common/base/json_view.h"

namespace ballast {

using Json = nlohmann::json;

// Bytes that are not UTF-8 are replaced, where Json::dump would throw.
inline std::string Dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// An editable copy.
inline Json ToJson(JsonView view) { return Json::parse(view.Dump()); }

}  // namespace ballast
