#pragma once

#include <string>

#include "common/kube/client.h"

// Signs the plugin in wherever kubectl can sign in.
namespace ballast::cli {

// It may ask the user on the terminal, so call it before anything is drawn there. Where the kubeconfig asks for more
// than kube::Client can do, kubectl carries the requests, for as long as a copy of the client lives.
Result<kube::Client> Connect(const kube::ConfigSource& source, const std::string& program);

}  // namespace ballast::cli
