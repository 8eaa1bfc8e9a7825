#pragma once

#include <vector>

#include "common/rules/quorum/group.h"

// A hold stands for an approval until its pod shows the effect.
namespace ballast::rules {

// Whether an approval must be recorded first. One that is already on its way out cannot come back to count.
bool NeedsHold(const Member& member);

// Of the holds in force, those that still stand for something that the pods do not show.
std::vector<api::Hold> OutstandingHolds(const Group& group);

// Adds the hold, or renews the one that its pod has for a like purpose.
void SetHold(std::vector<api::Hold>& holds, api::Hold hold);

}  // namespace ballast::rules
