#pragma once

#include <string>

#include "common/base/result.h"

namespace ballast::agent {

// The kubelet's pods folder as the mount table spells it. It is an error if we see it through a private copy of the
// kubelet's mounts, which would miss new volumes and keep old ones from being detached.
Result<std::string> FindPodsFolder(const std::string& kubelet_root);

}  // namespace ballast::agent
