#include "common/api/scheduling_class.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/json_view.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::api {
namespace {

Status ReadDuration(JsonView policy, std::string_view field, Duration& duration) {
  if (!policy[field]) return {};
  const auto parsed = ParseDuration(policy[field].Text());
  if (!parsed) return parsed.error().Within(field);
  duration = *parsed;
  return {};
}

Status ReadBytes(JsonView policy, std::string_view field, Bytes& bytes) {
  const JsonView value = policy[field];
  if (!value) return {};
  const auto parsed = kube::ParseQuantity(value.IsString() ? value.String() : value.Dump());
  if (!parsed) return parsed.error().Within(field);
  bytes = *parsed;
  return {};
}

Result<PrimaryPolicy> ParsePrimary(JsonView json) {
  auto affinity = kube::ParseNodeAffinity(json["nodeAffinity"]);
  if (!affinity) return affinity.error().Within("nodeAffinity");
  const JsonView policy = json["switchoverPolicy"];
  PrimaryPolicy primary{*std::move(affinity),
                        json["spreadBy"].String(),
                        {.enabled = policy["enabled"].IsTrue(),
                         .before_drain = policy["beforeDrain"].Bool().value_or(true),
                         .required = policy["required"].IsTrue()}};
  SwitchoverPolicy& switchover = primary.switchover;
  for (const Status& read :
       {ReadDuration(policy, "minObservationWindow", switchover.observation_window),
        ReadDuration(policy, "cooldown", switchover.cooldown), ReadDuration(policy, "timeout", switchover.timeout),
        ReadDuration(policy, "maxLagTime", switchover.max_lag_time),
        ReadBytes(policy, "maxLagBytes", switchover.max_lag_bytes)}) {
    if (!read) return read.error();
  }
  return primary;
}

}  // namespace

bool SchedulingClass::Admits(const kube::Object& node) const {
  for (const auto [key, value] : node_labels) {
    if (node.labels.Find(key) != value) return false;
  }
  return std::ranges::all_of(node_selectors,
                             [&](const kube::NodeSelector& each) { return each.Matches(node.name, node.labels); });
}

SchedulingClass ParseSchedulingClass(JsonView json) {
  const JsonView spec = json["spec"];
  SchedulingClass parsed{kube::ParseObject(json, {kPauseAnnotation}), kube::ParseLabels(spec["nodeSelector"])};
  parsed.pod_rules = {spec.Dump()};
  parsed.quorum = ParseQuorumSettings(spec["quorum"]);
  parsed.min_healthy = ParseMinHealthy(spec["minHealthy"]);
  if (const auto affinity = kube::ParseNodeAffinity(spec["nodeAffinity"]); !affinity) {
    parsed.problem = "nodeAffinity: " + affinity.error().message;
  } else if (!affinity->required.terms.empty()) {
    parsed.node_selectors = {affinity->required};
  }
  if (const JsonView rollout = spec["rollout"]) parsed.rollout = {rollout["enabled"].IsTrue()};
  if (const JsonView repair = spec["repair"]) {
    parsed.repair = RepairPolicy{repair["enabled"].IsTrue()};
    if (const Status read = ReadDuration(repair, "minObservationWindow", parsed.repair->observation_window); !read)
      parsed.problem = "repair: " + read.error().message;
  }
  if (!spec["primary"]) return parsed;
  if (auto primary = ParsePrimary(spec["primary"])) {
    parsed.primary = *std::move(primary);
  } else {
    parsed.problem = "primary: " + primary.error().message;
  }
  return parsed;
}

ClassPtr Combine(const ClassPtr& cozystack, const ClassPtr& ballast) {
  if (!cozystack || !ballast) return ballast ? ballast : cozystack;
  SchedulingClass both = *ballast;
  for (const auto [key, value] : cozystack->node_labels) {
    if (!both.node_labels.Has(key)) both.node_labels.Set(key, value);
  }
  both.node_selectors.insert(both.node_selectors.end(), cozystack->node_selectors.begin(),
                             cozystack->node_selectors.end());
  both.pod_rules.insert(both.pod_rules.begin(), cozystack->pod_rules.begin(), cozystack->pod_rules.end());
  if (!both.primary) both.primary = cozystack->primary;
  if (!both.problem) both.problem = cozystack->problem;
  return std::make_shared<const SchedulingClass>(std::move(both));
}

std::string_view ClassNamedBy(const kube::Labels& entries) {
  const std::string_view own = Trim(entries.Get(kClassKey));
  return own.empty() ? Trim(entries.Get(kCozystackClassKey)) : own;
}

}  // namespace ballast::api
