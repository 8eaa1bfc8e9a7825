#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/kube/resource.h"

namespace ballast::lab {

// Objects that go straight into the lab's etcd, a hundred at a time, since the API server would need minutes for them.
// It gives them their defaults as it reads them, but neither validates nor admits them. They are kept as JSON, which is
// slower to read than a built-in kind's protobuf, until their first write through it.
class Seed {
 public:
  // Returns the object's UID. `more` is merged into it.
  std::string Add(const kube::Resource& kind, const std::string& ns, const std::string& yaml,
                  const Json& more = Json::object());
  // Objects of one batch share a resourceVersion, so a watch that resumes in the middle of a batch misses the rest. Use
  // batches of one for a burst that a running program must see.
  void Store(std::ptrdiff_t batch = 100);  // etcd takes 128

 private:
  std::vector<std::string> puts_;
};

// Adds a claim named USE-POD, bound to a volume that every node can reach. Returns the entry for the pod's volumes.
std::string AddBoundClaim(Seed& seed, const std::string& ns, const std::string& use, const std::string& pod);

// Removes a namespace's pods, StatefulSets and groups in the same way.
void EraseWorkloads(const std::string& ns);

}  // namespace ballast::lab
