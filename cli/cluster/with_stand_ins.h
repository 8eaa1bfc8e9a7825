#pragma once

#include <string>
#include <vector>

#include "common/groups/memory_snapshot.h"

namespace ballast::cli {

// A cluster in which each pod set that has pods exists. Where one cannot be read, its pods tell what they can of it.
class WithStandIns final : public groups::Overlay {
 public:
  // An empty `ns` means every namespace.
  WithStandIns(const groups::Snapshot& cluster, const std::string& ns);

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override;
  groups::Objects List(const kube::Resource& kind, const std::string& ns) const override;

  // Real or not.
  const std::vector<groups::Workload>& PodSets() const { return pod_sets_; }

 private:
  groups::MemorySnapshot stand_ins_;
  std::vector<groups::Workload> pod_sets_;
};

}  // namespace ballast::cli
