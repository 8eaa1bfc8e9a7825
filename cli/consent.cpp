#include "cli/consent.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <iostream>

#include "common/base/text.h"

namespace ballast::cli {

void Consent::Declare(Flags& flags) {
  flags.Add("-y,--yes", yes, "Do not ask first");
  flags.Add("--dry-run", dry_run, "Show the plan, and change nothing");
}

bool Consent::Given(Session& session, const std::string& question) const {
  if (yes) return true;
  fmt::print(stderr, "\n{} [y/N] ", Printable(question));
  std::string line;
  if (!std::getline(std::cin, line)) fmt::print(stderr, "\n");
  const std::string answer = absl::AsciiStrToLower(std::string(Trim(line)));
  if (answer == "y" || answer == "yes") return true;
  session.Note("nothing was changed. Answer y, or pass --yes");
  return false;
}

}  // namespace ballast::cli
