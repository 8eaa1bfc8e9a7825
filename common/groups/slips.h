#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/kube/objects.h"

// Labels and annotations that were meant for Ballast and have no effect as they stand. Without a word about them, their
// owner believes that a workload is protected.
namespace ballast::rules {

inline constexpr std::string_view kSlipReason = "SettingIgnored";

// Each is a sentence that says what is there, and what was probably meant.
std::vector<std::string> SlipsOn(const kube::StatefulSet& set);
std::vector<std::string> SlipsOnNamespace(const kube::Object& ns);

// For the name of a class that does not exist: "did you mean X?", or nothing if none of `classes` is close.
Problem SuggestClass(std::string_view name, const std::vector<std::string>& classes);

}  // namespace ballast::rules
