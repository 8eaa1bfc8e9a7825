#pragma once

#include <map>
#include <string_view>

namespace ballast::profiles {

// The files in common/profiles/data, by their names without ".yaml". The build makes this function.
const std::map<std::string_view, std::string_view>& DataFiles();

}  // namespace ballast::profiles
