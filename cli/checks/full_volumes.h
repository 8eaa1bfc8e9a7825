#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

namespace ballast::cli {

// The finding for a claim that is nearly full and will not grow.
std::optional<Finding> VolumeTrouble(const ClaimRow& claim, const std::string& ns, const std::string& name);

// What the agents report of the claims of some groups' members. Without agents there is nothing to find.
class MemberVolumes {
 public:
  MemberVolumes(const ClusterView& cluster, const std::vector<GroupView>& views);

  // The member's claims that are nearly full and will not grow.
  Findings Of(const rules::Group& group, const rules::Member& member) const;
  // Why some claims have no figures.
  const std::vector<std::string>& Errors() const { return errors_; }

 private:
  std::map<std::string, ClaimRow> claims_;  // by namespace/name
  std::vector<std::string> errors_;
};

}  // namespace ballast::cli
