#include <algorithm>

#include "cli/commands.h"
#include "common/base/system/program.h"

namespace ballast::cli {
namespace {

// `command` is null if none was named.
Result<Exit> Execute(const Subcommand* command, const CommonOptions& options) try {
  Session session(options);
  if (command == nullptr)
    return session.Misused(
        "name a command: audit, plan, wait, upgrade, replace, status, explain, drain-check, df, doctor or profile");
  if (options.format == Format::kHtml && !command->writes_html) return session.Misused("only audit takes -o html");
  return command->run(session);
} catch (const std::runtime_error& failure) {
  return Error{failure.what()};
}

Result<int> Run(int argc, char** argv) {
  const std::vector commands{StatusCommand(),  ExplainCommand(), DrainCheckCommand(), DfCommand(),
                             DoctorCommand(),  AuditCommand(),   PlanCommand(),       WaitCommand(),
                             UpgradeCommand(), ReplaceCommand(), ProfileCommand()};
  Flags flags(kProgram,
              "Shows what Ballast sees, and why it decides as it does. Only upgrade and replace change anything.");
  CommonOptions options;
  options.Declare(flags);
  std::vector<Flags> own_flags;
  own_flags.reserve(commands.size());
  for (const Subcommand& command : commands)
    command.declare(own_flags.emplace_back(flags.AddCommand(command.name, command.summary)));
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;

  log::Configure(kProgram, options.log_level, log::Stream::kStderr);
  const auto chosen = std::ranges::find_if(own_flags, &Flags::Chosen);
  const Result<Exit> exit =
      Execute(chosen == own_flags.end() ? nullptr : &commands[chosen - own_flags.begin()], options);
  // An error may quote a server, or a pod behind it.
  if (!exit) return Error{Printable(exit.error().message)};
  return static_cast<int>(*exit);
}

}  // namespace
}  // namespace ballast::cli

int main(int argc, char** argv) { return ballast::RunProgram(ballast::cli::kProgram, argc, argv, ballast::cli::Run); }
