#include "common/http/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "common/base/flags.h"
#include "common/base/text.h"

namespace ballast::http {

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Result<Address> ParseAddress(std::string_view text) {
  const Error invalid{fmt::format("\"{}\" is not an address such as 127.0.0.1:8080, [::1]:8080 or :8080", text)};
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return invalid;
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port = ParseInt(text.substr(colon + 1));
  if (!port || *port < 0 || *port > UINT16_MAX) return invalid;
  if (host.find_first_of(bracketed ? "[]/@?# " : "[]/@?# :") != std::string_view::npos) return invalid;
  return Address{std::string(host), static_cast<std::uint16_t>(*port)};
}

bool IsIpAddress(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

void AddAddressFlag(Flags& flags, const std::string& name, Address& address, const std::string& help) {
  flags.AddParsed(name, address.ToString(), help, [&address](const std::string& text) -> Status {
    const auto parsed = ParseAddress(text);
    if (parsed) address = *parsed;
    return parsed;
  });
}

Result<Url> ParseUrl(std::string_view text) {
  const Error invalid{fmt::format("\"{}\" is not a URL such as https://host:6443", text)};
  const bool tls = text.starts_with("https://");
  if (!tls && !text.starts_with("http://")) return invalid;
  std::string_view rest = text.substr(text.find("//") + 2);
  while (rest.ends_with('/')) rest.remove_suffix(1);

  std::string authority(rest.substr(0, rest.find('/')));
  const std::string_view path = rest.substr(authority.size());
  if (authority.ends_with(']') || authority.find(':') == std::string::npos) authority += tls ? ":443" : ":80";
  const auto address = ParseAddress(authority);
  if (!address || address->host.empty()) return invalid;
  return Url{tls, *address, std::string(path)};
}

}  // namespace ballast::http
