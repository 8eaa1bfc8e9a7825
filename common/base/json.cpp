#include "common/base/json.h"

namespace ballast {

std::string Dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json ToJson(JsonView view) { return Json::parse(view.Dump()); }

}  // namespace ballast
