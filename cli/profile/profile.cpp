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
  for (const profiles::BuiltInSpec& spec : profiles::BuiltInSpecs()) {
    if (spec.name == options.name) {
      return session.Write(fmt::format("apiVersion: {}\nkind: {}\nmetadata:\n  name: my-{}\nspec:{}",
                                       api::kApplicationProfiles.api_version, api::kApplicationProfiles.kind, spec.name,
                                       spec.yaml));
    }
    names.emplace_back(spec.name);
  }
  return Error{fmt::format("\"{}\" is not one of the profiles that can be printed: {}", options.name, Join(names))};
}

}  // namespace

Subcommand ProfileCommand() {
  return MakeCommand("profile", "Prints a built-in profile as an ApplicationProfile, to start your own from",
                     RunProfile);
}

}  // namespace ballast::cli
