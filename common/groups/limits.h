#pragma once

#include "common/profiles/facts.h"

namespace ballast::groups {

// Adds what the class and the group's spec ask for to the needs of its reading. A class only tightens what the
// application is known to need, unless it says where the copies are. Pure.
void ApplyLimits(const profiles::Facts& facts, rules::Group& group);

}  // namespace ballast::groups
