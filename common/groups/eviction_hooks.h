#pragma once

#include <memory>
#include <vector>

#include "common/kube/object.h"
#include "common/kube/selectors.h"
#include "common/rules/quorum/report.h"

namespace ballast::groups {

// A ValidatingWebhookConfiguration, reduced to the namespaces whose evictions and pod deletes it sends to Ballast.
struct EvictionHooks : kube::Object {
  std::vector<kube::LabelSelector> evictions;
  std::vector<kube::LabelSelector> deletes;
};

EvictionHooks ParseEvictionHooks(JsonView json);
// Whether these send Ballast the evictions and the deletes of a namespace, and if not, why.
rules::Coverage CoverageOf(const std::vector<std::shared_ptr<const EvictionHooks>>& configurations,
                           const kube::Labels& namespace_labels);

}  // namespace ballast::groups
