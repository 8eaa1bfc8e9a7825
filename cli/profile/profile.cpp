#include <fmt/core.h>

#include "cli/commands.h"
#include "common/base/text.h"
#include "common/profiles/application.h"

namespace ballast::cli {
namespace {

struct ProfileOptions {
  std::string name;

  void Declare(Flags& flags) { flags.Add("name", name, "Such as zookeeper"); }
};

Result<Exit> RunProfile(const ProfileOptions& options, Session& session) {
  if (session.Options().format != Format::kTable) return session.Misused("profile prints YAML, and takes no -o");
  std::vector<std::string> names;
  for (const auto& [name, manifest] : profiles::BuiltInManifests()) {
    // A user's profile cannot have a built-in one's name.
    if (name == options.name) return session.Write(std::string(manifest).insert(manifest.find(name), "my-"));
    names.emplace_back(name);
  }
  return Error{fmt::format("\"{}\" is not one of the profiles that can be printed: {}", options.name, Join(names))};
}

}  // namespace

Subcommand ProfileCommand() {
  return MakeCommand("profile", "Prints a built-in profile as an ApplicationProfile, to start your own from",
                     RunProfile);
}

}  // namespace ballast::cli
