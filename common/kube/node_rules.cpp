#include "common/kube/node_rules.h"

#include <algorithm>

#include "common/base/json_view.h"
#include "common/base/text.h"
#include "common/kube/object.h"

namespace ballast::kube {
namespace {

Taint::Effect ParseEffect(std::string_view name) {
  if (name == "PreferNoSchedule") return Taint::Effect::kPreferNoSchedule;
  return name == "NoExecute" ? Taint::Effect::kNoExecute : Taint::Effect::kNoSchedule;
}

bool CoversValue(const Toleration& toleration, const Taint& taint) {
  if (!toleration.value || toleration.op == Toleration::Operator::kEqual)
    return !toleration.value || toleration.value == taint.value;
  const auto value = ParseInt(taint.value);
  const auto bound = ParseInt(*toleration.value);
  return value && bound && (toleration.op == Toleration::Operator::kGt ? value > bound : value < bound);
}

}  // namespace

bool NodeRules::Tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations, [&](const Toleration& each) {
    return (each.key.empty() || each.key == taint.key) && CoversValue(each, taint) &&
           (!each.effect || each.effect == taint.effect);
  });
}

bool NodeRules::ToleratesAll(const std::vector<Taint>& taints) const {
  return std::ranges::all_of(taints, [this](const Taint& taint) {
    return taint.effect == Taint::Effect::kPreferNoSchedule || Tolerates(taint);
  });
}

bool NodeRules::Mentions(std::string_view key) const {
  return std::ranges::any_of(required.terms, [key](const NodeSelectorTerm& term) {
    return std::ranges::find(term.labels, key, &Requirement::key) != term.labels.end();
  });
}

Taint ParseTaint(JsonView json) {
  return {json["key"].String(), json["value"].String(), ParseEffect(json["effect"].Text())};
}

std::vector<Toleration> ParseTolerations(JsonView pod_spec) {
  std::vector<Toleration> tolerations;
  for (const JsonView json : pod_spec["tolerations"].Items()) {
    Toleration& toleration = tolerations.emplace_back(Toleration{json["key"].String()});
    if (json["operator"].Text() != "Exists") toleration.value = json["value"].String();
    if (json["operator"].Text() == "Gt") toleration.op = Toleration::Operator::kGt;
    if (json["operator"].Text() == "Lt") toleration.op = Toleration::Operator::kLt;
    if (!json["effect"].Text().empty()) toleration.effect = ParseEffect(json["effect"].Text());
  }
  return tolerations;
}

NodeRules ParseNodeRules(JsonView pod_spec) {
  NodeRules rules;
  if (auto affinity = ParseNodeAffinity(pod_spec["affinity"]["nodeAffinity"])) rules.required = affinity->required;
  const std::vector<Requirement> labels = LabelSelector::Equals(ParseLabels(pod_spec["nodeSelector"])).requirements;
  if (!labels.empty() && rules.required.terms.empty()) rules.required.terms.emplace_back();
  for (NodeSelectorTerm& term : rules.required.terms)
    term.labels.insert(term.labels.end(), labels.begin(), labels.end());
  rules.tolerations = ParseTolerations(pod_spec);
  return rules;
}

}  // namespace ballast::kube
