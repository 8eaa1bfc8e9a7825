#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"
#include "common/base/flags.h"

namespace ballast::cli {

struct DfOptions {
  enum class Order { kName, kUse, kFull, kLimit };

  Order sort_by = Order::kName;
  int limit_within_days = 0;  // 0 for every claim

  void Declare(Flags& flags);
};

// Sorts with the most pressing first. The filter keeps a mounted claim that has no figures, since it may be full.
void Arrange(const DfOptions& options, std::vector<ClaimRow>& claims);

// An empty `ns` means every namespace. It fails if there are no agents.
Result<UsageReport> VolumeUsage(const ClusterView& cluster, const std::string& ns);

}  // namespace ballast::cli
