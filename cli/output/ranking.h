#pragma once

#include "cli/output/reports.h"
#include "common/base/flags.h"

// Puts a long list of findings into the order, and the length, in which a person can act on it.
namespace ballast::cli {

// By level. Within one, the greatest harm comes first, and routine advice and hunches last.
void Rank(Findings& findings);

// Routine advice that many subjects share becomes one finding, in the place of its first.
void Fold(Findings& findings);

// The flags of a command that lists findings.
struct FindingOptions {
  bool strict = false;
  bool unfolded = false;

  void Declare(Flags& flags);
  // Ranks them, and folds them unless asked not to.
  void Arrange(Findings& findings) const;
  bool AnyFault(const Findings& findings) const;
};

}  // namespace ballast::cli
