#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/session.h"

namespace ballast::cli {

struct Subcommand {
  std::string name;
  std::string summary;
  std::function<void(Flags&)> declare;
  std::function<Result<Exit>(Session&)> run;
  bool writes_html = false;
};

// `Options` has a Declare(Flags&), and `run` gets it as the command line has filled it in.
template <class Options>
Subcommand MakeCommand(std::string name, std::string summary, Result<Exit> (*run)(const Options&, Session&)) {
  const auto options = std::make_shared<Options>();
  return {std::move(name), std::move(summary), [options](Flags& flags) { options->Declare(flags); },
          [options, run](Session& session) { return run(*options, session); }};
}

// Each is defined in the folder of its name.
Subcommand AuditCommand();
Subcommand PlanCommand();
Subcommand WaitCommand();
Subcommand UpgradeCommand();
Subcommand ReplaceCommand();
Subcommand StatusCommand();
Subcommand ExplainCommand();
Subcommand DrainCheckCommand();
Subcommand DfCommand();
Subcommand DoctorCommand();
Subcommand ProfileCommand();

}  // namespace ballast::cli
