#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kube/selectors.h"

// What a pod and a node demand of each other, spare capacity aside: node selectors, taints and tolerations.
namespace ballast::kube {

struct Taint {
  enum class Effect { kNoSchedule, kPreferNoSchedule, kNoExecute };

  std::string key;
  std::string value;
  Effect effect = Effect::kNoSchedule;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;                      // empty for every key
  std::optional<std::string> value;     // none for every value
  std::optional<Taint::Effect> effect;  // none for every effect
  enum class Operator { kEqual, kGt, kLt } op = Operator::kEqual;

  auto operator<=>(const Toleration&) const = default;
};

// A pod's own rules about nodes.
struct NodeRules {
  NodeSelector required;  // its nodeSelector and its required node affinity together
  std::vector<Toleration> tolerations;

  bool Tolerates(const Taint& taint) const;
  // Whether no taint forbids the pod. PreferNoSchedule forbids nothing.
  bool ToleratesAll(const std::vector<Taint>& taints) const;
  // Whether `required` says anything about this node label.
  bool Mentions(std::string_view key) const;
};

Taint ParseTaint(JsonView json);
std::vector<Toleration> ParseTolerations(JsonView pod_spec);
NodeRules ParseNodeRules(JsonView pod_spec);

}  // namespace ballast::kube
