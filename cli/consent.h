#pragma once

#include <string>

#include "cli/session.h"

namespace ballast::cli {

// The flags of a command that changes the cluster. It shows its plan first.
struct Consent {
  bool yes = false;
  bool dry_run = false;

  void Declare(Flags& flags);
  // Asks on standard error, unless --yes was given. Anything but a yes on standard input is a no.
  bool Given(Session& session, const std::string& question) const;
};

}  // namespace ballast::cli
