#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/lab/ballast.h"
#include "tests/lab/cluster.h"

namespace ballast::lab {

// Keeps `threads` calls of `work` under way until it has had each number below `count`.
void InParallel(int count, const std::function<void(int)>& work, int threads = 8);

void AddNamespace(const Cluster& cluster, const std::string& name, bool enabled = true);

// Through the API server, at one try.
Status Evict(const Cluster& cluster, const std::string& ns, const std::string& pod, bool dry_run = false);

// In seconds. The command must succeed, or end with findings.
double TimeCommand(const Command& command);

struct HealthyGroup {
  enum class Shape {
    kWritten,    // a StatefulSet and a ReplicaGroup
    kAutomatic,  // a StatefulSet that names a class
    kJoined,     // one such for each member, as Mimir has one for each zone
    kBudget,     // a StatefulSet and a PodDisruptionBudget, where Ballast is not enabled
  };

  std::string ns;
  std::string name;
  int members = 3;
  Shape shape = Shape::kWritten;
  std::string spec;  // more of a written group's
  bool claims = false;
  int subnet = 0;  // member M has the address 127.1.SUBNET.M+1

  std::string Set(int member) const;
  std::string Pod(int member) const;
};

// A cluster with nodes in the zones a, b and c, the class "spread" and the webhooks. It has no controllers, which would
// still be busy with the set-up during the measurement, and no kubelets, so an evicted pod stays Terminating.
class Stage {
 public:
  explicit Stage(int nodes);

  // Their pods are spread and Ready. Makes their namespaces too.
  void AddGroups(const std::vector<HealthyGroup>& groups) const;
  // Waits for a second in which the two use little of the processor.
  void AwaitRest(const Extender& extender);
  // Waits until every group in the namespace, or in all, has a status.
  void AwaitStatus(const std::string& ns = {}) const;

  const Folder folder;
  Cluster cluster{folder};

 private:
  const int nodes_;
};

}  // namespace ballast::lab
