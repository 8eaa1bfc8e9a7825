#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

// The proofs of a password that MySQL and MariaDB ask for. `nonce` is the server's.
namespace ballast::profiles {

inline constexpr std::string_view kNativePassword = "mysql_native_password";
inline constexpr std::string_view kCachingSha2Password = "caching_sha2_password";

// None for any method but those two. Several others would have the password in clear.
std::optional<std::string> Scramble(std::string_view method, std::string_view password, std::string_view nonce);

// For a server that has not cached the password yet.
Result<std::string> EncryptPassword(std::string_view password, std::string_view nonce, std::string_view public_key);

}  // namespace ballast::profiles
