#pragma once

#include "cli/checks/drain_limits.h"
#include "cli/cluster/survey.h"

namespace ballast::cli {

// kubeadm's etcd runs in static pods, which no drain evicts and no budget covers. They stop with their nodes.
rules::Group StaticEtcd(const ClusterView& cluster, const std::string& ns);

// Everything that has a say in a drain.
class DrainRules {
 public:
  DrainRules(const ClusterView& cluster, const Survey& survey, const std::string& ns);
  DrainRules(const DrainRules&) = delete;
  DrainRules& operator=(const DrainRules&) = delete;

  const rules::DrainLimits& Limits() const { return limits_; }

 private:
  const rules::Group etcd_;
  rules::DrainLimits limits_;
};

}  // namespace ballast::cli
