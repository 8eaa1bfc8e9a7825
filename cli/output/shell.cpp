#include "cli/output/shell.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cli/output/terminal.h"

namespace ballast::cli {

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) ||
           std::string_view("-_./=:").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char c : Printable(text)) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

std::string KubectlOn(std::string_view ns, std::string_view verb, std::string_view kind, std::string_view name) {
  return fmt::format("kubectl {}{} {}", ns.empty() ? "" : "-n " + ShellWord(ns) + " ", verb,
                     ShellWord(fmt::format("{}/{}", kind, name)));
}

}  // namespace ballast::cli
