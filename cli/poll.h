#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/session.h"

namespace ballast::cli {

// What is still being waited for, the weightiest first. None means that the wait is over.
using Obstacles = std::vector<std::string>;

// Shows `look` one fresh view after another, and tells the user what it waits for. Returns the last obstacles, so some
// only if the time is up. The API server may be among what is being upgraded, so a failure counts as an obstacle,
// unless its kind is kDeclined.
Result<Obstacles> Poll(Session& session, Duration timeout,
                       const std::function<Result<Obstacles>(const ClusterView&)>& look);

}  // namespace ballast::cli
