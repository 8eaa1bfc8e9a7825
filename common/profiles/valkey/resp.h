#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/profiles/members.h"

// RESP2, the protocol of Valkey and Redis. Debian's hiredis has no TLS, and allocates whatever size a reply claims.
namespace ballast::profiles {

struct RespValue {
  std::string text;  // of a string or an integer
  std::vector<RespValue> items;

  // The value after this key, in an array of keys and values. Empty when there is none.
  std::string_view Field(std::string_view key) const;
};

class RespConnection {
 public:
  explicit RespConnection(std::unique_ptr<Wire> wire) : wire_(std::move(wire)) {}

  // An error that the server sent is declined, in its own words.
  Result<RespValue> Call(const std::vector<std::string>& command);

 private:
  Result<RespValue> ReadValue(int depth);
  Result<std::string> ReadLine();
  Status Receive();

  std::unique_ptr<Wire> wire_;
  std::string received_;
  std::size_t read_ = 0;
  int values_left_ = 0;
};

}  // namespace ballast::profiles
