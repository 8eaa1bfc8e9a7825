#pragma once

#include <string>
#include <string_view>

// Commands that the plugin prints for people to paste. A dump can hold any text where a name belongs.
namespace ballast::cli {

// The text as one word of a POSIX shell, quoted if need be.
std::string ShellWord(std::string_view text);

// "kubectl -n shop VERB KIND/NAME".
std::string KubectlOn(std::string_view ns, std::string_view verb, std::string_view kind, std::string_view name);

}  // namespace ballast::cli
