#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/api/quorum_settings.h"
#include "common/base/bytes.h"
#include "common/kube/object.h"
#include "common/kube/resource.h"
#include "common/kube/selectors.h"

// The SchedulingClass resource, which is Cozystack's with rules for quorum and for the primary added.
namespace ballast::api {

inline constexpr kube::Resource kCozystackClasses{"cozystack.io/v1alpha1", "schedulingclasses", "SchedulingClass"};

struct SwitchoverPolicy {
  bool enabled = false;
  Duration observation_window = 60s;
  Duration cooldown = 5min;
  bool before_drain = true;
  bool required = false;
  Duration timeout = 2min;
  Bytes max_lag_bytes = MiB(16);
  Duration max_lag_time = 10s;

  bool operator==(const SwitchoverPolicy&) const = default;
};

struct PrimaryPolicy {
  kube::NodeAffinity affinity;
  std::string spread_by;
  SwitchoverPolicy switchover;

  bool operator==(const PrimaryPolicy&) const = default;
};

struct RepairPolicy {
  bool enabled = false;
  Duration observation_window = 10min;

  bool operator==(const RepairPolicy&) const = default;
};

struct RolloutPolicy {
  bool enabled = false;

  bool operator==(const RolloutPolicy&) const = default;
};

struct SchedulingClass : kube::Object {
  // Where any member may run: the class's nodeSelector and its required node affinities.
  kube::Labels node_labels;
  std::vector<kube::NodeSelector> node_selectors;
  // The specs whose five rules /admit/pod merges into a pod, in order. They stay JSON, since Ballast only passes them
  // on.
  std::vector<std::string> pod_rules;
  std::optional<PrimaryPolicy> primary;
  QuorumSettings quorum;
  std::optional<MinHealthy> min_healthy;  // a default for its groups
  Problem problem;                        // why the class cannot be used
  std::optional<RepairPolicy> repair;
  std::optional<RolloutPolicy> rollout;

  bool Admits(const kube::Object& node) const;
  bool operator==(const SchedulingClass&) const = default;
};
using ClassPtr = std::shared_ptr<const SchedulingClass>;

// Reads Ballast's class and Cozystack's alike.
SchedulingClass ParseSchedulingClass(JsonView json);

// A Ballast class adds to Cozystack's of the same name. Either may be null.
ClassPtr Combine(const ClassPtr& cozystack, const ClassPtr& ballast);

// The class that these annotations or labels name; empty for none.
std::string_view ClassNamedBy(const kube::Labels& entries);

}  // namespace ballast::api
