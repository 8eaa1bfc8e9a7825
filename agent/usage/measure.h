#pragma once

#include <sys/statfs.h>

#include <optional>

#include "agent/mounts/mount_table.h"
#include "agent/rules/resize.h"

// Asks one filesystem how full it is. A call can hang, so the agent makes it only through a Probe (sampler.h).
namespace ballast::agent {

// By the kubelet's arithmetic. Nothing for a filesystem that states no size.
std::optional<resize::Usage> UsageOf(const struct statfs& figures);

// Nothing when the path no longer leads to this mount. Blocks for as long as the filesystem does.
Result<std::optional<resize::Usage>> Measure(const Mount& mount);

}  // namespace ballast::agent
