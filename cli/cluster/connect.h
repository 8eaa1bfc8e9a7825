#pragma once

#include <string>

#include "common/kube/client.h"

namespace ballast::cli {

// A client whose requests kubectl carries, so that it signs in wherever kubectl does. kubectl runs for as long as a
// copy of the client lives. It may ask the user on the terminal, so call this before anything is drawn there.
Result<kube::Client> Connect(const kube::ConfigSource& source, const std::string& program);

}  // namespace ballast::cli
