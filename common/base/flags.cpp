#include "common/base/flags.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/base/text.h"
#include "common/base/version.h"

namespace ballast {

Flags::Flags(const std::string& program, const std::string& description)
    : app_(std::make_shared<CLI::App>(description, program)) {
  app_->set_version_flag("--version", fmt::format("{} {}", program, Version()));
  app_->option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app_->get_formatter()->column_width(42);
}

void Flags::Add(const std::string& name, std::string& value, const std::string& help) {
  AddParsed(name, value, help, [&value](const std::string& text) {
    value = text;
    return Status();
  });
}

void Flags::Add(const std::string& name, int& value, const std::string& help) {
  AddParsed(name, std::to_string(value), help, [&value](const std::string& text) -> Status {
    const auto number = ParseInt(text);
    if (!number || *number < 0 || *number > INT32_MAX) {
      return Error{fmt::format("\"{}\" is not a whole number of 0 or more", text)};
    }
    value = static_cast<int>(*number);
    return {};
  });
}

void Flags::Add(const std::string& name, bool& value, const std::string& help) { app_->add_flag(name, value, help); }

void Flags::Add(const std::string& name, Duration& value, const std::string& help) {
  AddParsed(name, FormatDuration(value), help, [&value](const std::string& text) -> Status {
    const auto duration = ParseDuration(text);
    if (duration) value = *duration;
    return duration;
  });
}

void Flags::Add(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  const auto store = [&values](const CLI::results_t& given) {
    values = Split(Join(given, ","), ',');
    return true;
  };
  app_->add_option(name, store, help)
      ->type_name("A,B")
      ->default_str(Join(values, ","))
      ->expected(1, -1)
      ->allow_extra_args(!name.starts_with('-'))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Flags::AddParsed(const std::string& name, const std::string& shown_default, const std::string& help,
                      std::function<Status(const std::string&)> parse) {
  const auto store = [name, parse = std::move(parse)](const CLI::results_t& given) {
    if (const Status status = parse(given.back()); !status) throw CLI::ValidationError(name, status.error().message);
    return true;
  };
  app_->add_option(name, store, help)->type_name("VALUE")->default_str(shown_default);
}

void Flags::AddIndex(const std::string& name, std::size_t shown_default, const std::vector<std::string>& names,
                     const std::string& help, std::function<void(std::size_t)> store) {
  AddParsed(name, names.at(shown_default), help, [names, store = std::move(store)](const std::string& text) -> Status {
    const auto found = std::ranges::find(names, text);
    if (found == names.end()) return Error{fmt::format("\"{}\" is not one of {}", text, Join(names))};
    store(found - names.begin());
    return {};
  });
}

void Flags::AddLogLevel(log::Level& level) {
  AddChoice("--log-level", level, {"debug", "info", "warn", "error"}, "One of debug, info, warn, error");
}

Flags Flags::AddCommand(const std::string& name, const std::string& description) {
  app_->require_subcommand(0, 1);
  return Flags(std::shared_ptr<CLI::App>(app_, app_->add_subcommand(name, description)->fallthrough()));
}

bool Flags::Chosen() const { return app_->parsed(); }

std::optional<int> Flags::Parse(int argc, const char* const* argv) {
  std::vector<std::string> reversed;
  for (int i = argc - 1; i > 0; --i) {
    std::string argument = argv[i];
    // CLI11 would take the word after "--flag=" as the flag's value, and "=json" as that of "-o=json".
    const std::size_t sign = argument.find('=');
    if (argument.starts_with("--") ? sign == argument.size() - 1 : argument.starts_with('-') && sign == 2) {
      reversed.push_back(argument.substr(sign + 1));
      argument.resize(sign);
    }
    reversed.push_back(std::move(argument));
  }
  try {
    app_->parse(reversed);
    return std::nullopt;
  } catch (const CLI::Success& done) {
    return app_->exit(done);
  } catch (const CLI::ParseError& failure) {
    fmt::print(stderr, "{0}: {1}; see {0} --help\n", app_->get_name(), failure.what());
    return 2;
  }
}

}  // namespace ballast
