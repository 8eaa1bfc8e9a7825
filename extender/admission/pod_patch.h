#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/json_view.h"
#include "common/kube/labels.h"
#include "common/kube/selectors.h"

namespace ballast::extender {

struct PodChanges {
  std::vector<std::string> class_specs;         // as JSON; a later one wins a clash
  std::optional<kube::LabelSelector> siblings;  // fills in absent label selectors
  std::vector<std::string> keep_apart_by;       // topology keys for a required anti-affinity against `rivals`
  std::string scheduler_name;                   // replaces default-scheduler
  kube::Labels annotations;
  kube::LabelSelector rivals;
  int most_together = 1;   // of the rivals in one domain, the pod included
  bool may_share = false;  // exempts the pod from that anti-affinity of its siblings
};

// The JSON patch that makes the changes; empty if the pod has them already. A class's nodeSelector is a union that
// the class wins, its required node affinity must hold together with the pod's, and its lists are joined to the pod's.
// What an earlier patch did is taken back first, since another webhook may have named another class meanwhile.
Result<std::string> PodPatch(JsonView pod, const PodChanges& changes);

}  // namespace ballast::extender
