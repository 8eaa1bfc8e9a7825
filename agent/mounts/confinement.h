#pragma once

#include <filesystem>
#include <vector>

#include "common/base/result.h"

namespace ballast::agent {

// Gives up for good, with Landlock, the right to open, list, run or change anything under these folders. statfs needs
// no such right. It binds the calling thread and those that it starts later, so call it before there are others. It
// succeeds only if the folders then really cannot be opened.
Status GiveUpAccessTo(const std::vector<std::filesystem::path>& folders);

}  // namespace ballast::agent
