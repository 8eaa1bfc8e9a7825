#pragma once

#include <string>

#include "common/http/client.h"

namespace ballast::cli {

// One call to a trusted server on a Unix socket, which cpprestsdk cannot reach. Of the call's limits, it keeps
// `timeout` and `reply_limit`.
Result<http::Response> SendOverUnixSocket(const std::string& path, const http::Call& call);

}  // namespace ballast::cli
