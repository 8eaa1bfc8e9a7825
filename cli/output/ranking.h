#pragma once

#include "cli/output/reports.h"

// Puts a long list of findings into the order, and the length, in which a person can act on it.
namespace ballast::cli {

// By level. Within one, threats to a quorum come first and routine advice last.
void Rank(Findings& findings);

// Routine advice that many subjects share becomes one finding, in the place of its first.
void Fold(Findings& findings);

}  // namespace ballast::cli
