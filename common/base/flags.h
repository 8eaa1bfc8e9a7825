#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/log.h"
#include "common/base/result.h"
#include "common/base/time.h"

namespace CLI {
class App;
}

namespace ballast {

// A program's command line, with --help and --version. Each variable's value when it is added is the flag's default.
// A name is "--long", "-s,--long", or a bare word for a positional argument.
class Flags {
 public:
  Flags(const std::string& program, const std::string& description);

  void Add(const std::string& name, std::string& value, const std::string& help);
  void Add(const std::string& name, int& value, const std::string& help);
  void Add(const std::string& name, bool& value, const std::string& help);
  void Add(const std::string& name, Duration& value, const std::string& help);
  // Comma-separated or repeated.
  void Add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  // A value of any other type: `parse` stores it, or says what is wrong with it.
  void AddParsed(const std::string& name, const std::string& shown_default, const std::string& help,
                 std::function<Status(const std::string&)> parse);
  void AddLogLevel(log::Level& level);

  // A subcommand; this object's flags may stand before or after it.
  Flags AddCommand(const std::string& name, const std::string& description);
  bool Chosen() const;

  // The exit code when the program should stop: after help, the version, or one line about a bad flag.
  std::optional<int> Parse(int argc, const char* const* argv);

 private:
  explicit Flags(std::shared_ptr<CLI::App> app) : app_(std::move(app)) {}
  std::shared_ptr<CLI::App> app_;
};

}  // namespace ballast
