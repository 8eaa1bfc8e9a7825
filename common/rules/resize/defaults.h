#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kube/objects.h"

// How a StatefulSet's annotations become those of its claims. Pure.
namespace ballast::resize {

// On a claim: the settings that were copied to it, as KEY=VALUE with commas between. Any other value is a person's.
inline constexpr std::string_view kInheritedKey = "ballast.dev/inherited";

using Settings = std::map<std::string, std::string, std::less<>>;
// No value removes the annotation.
using AnnotationChanges = std::map<std::string, std::optional<std::string>>;

struct Defaults {
  Settings settings;
  bool usable = true;  // false after one bad value, since the others may make sense only together with it
  Problem warning;     // all that is wrong, in one message
};

Defaults ReadDefaults(const kube::StatefulSet& set);

// What a claim has inherited, and nobody has changed since.
Settings InheritedBy(const kube::Labels& annotations);
// What makes a claim follow these settings, apart from the values that a person gave it. Empty if it already does.
AnnotationChanges Inherit(const Settings& settings, const kube::Labels& annotations);

// A StatefulSet names a claim TEMPLATE-SET-ORDINAL. Its stem is that name without the ordinal; empty if it has none.
std::string_view StemOf(std::string_view claim_name);
std::vector<std::string> StemsOf(const kube::StatefulSet& set);
// The names that a StatefulSet with this claim could have, longest first.
std::vector<std::string> PossibleSets(std::string_view claim_name);
// Whether one of the set's members uses the claim, or did before a scale-down.
bool IsClaimOf(const kube::StatefulSet& set, const kube::Object& claim);
// Whether one did, and none does.
bool IsLeftBy(const kube::StatefulSet& set, const kube::Object& claim);

}  // namespace ballast::resize
