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
  // One of `names`, which are in the order of the enum's values.
  template <class Enum>
  void AddChoice(const std::string& name, Enum& value, const std::vector<std::string>& names, const std::string& help) {
    AddIndex(name, static_cast<std::size_t>(value), names, help,
             [&value](std::size_t index) { value = static_cast<Enum>(index); });
  }
  void AddLogLevel(log::Level& level);

  // A subcommand; this object's flags may stand before or after it.
  Flags AddCommand(const std::string& name, const std::string& description);
  bool Chosen() const;

  // The exit code when the program should stop: after help, the version, or one line about a bad flag.
  std::optional<int> Parse(int argc, const char* const* argv);

 private:
  explicit Flags(std::shared_ptr<CLI::App> app) : app_(std::move(app)) {}
  void AddIndex(const std::string& name, std::size_t shown_default, const std::vector<std::string>& names,
                const std::string& help, std::function<void(std::size_t)> store);

  std::shared_ptr<CLI::App> app_;
};

}  // namespace ballast
