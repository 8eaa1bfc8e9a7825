#include "common/kube/selectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/base/json.h"
#include "common/base/text.h"

namespace ballast::kube {
namespace {

using Operator = Requirement::Operator;
constexpr std::array<std::string_view, 6> kOperatorNames{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};

bool AllMatch(const std::vector<Requirement>& requirements, const Labels& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& each) { return each.Matches(labels); });
}

bool IsEquality(const Requirement& requirement) {
  return requirement.op == Operator::kIn && requirement.values.size() == 1;
}

bool IsName(std::string_view text, std::size_t longest) {
  const auto alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !text.empty() && text.size() <= longest && alphanumeric(text.front()) && alphanumeric(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; });
}

Status CheckValues(const Requirement& requirement, std::string_view name) {
  const std::vector<std::string>& values = requirement.values;
  const auto wrong = [&](std::string_view need) {
    return Error{fmt::format("{} on {} {}", name, requirement.key, need)};
  };
  if (requirement.op == Operator::kExists || requirement.op == Operator::kDoesNotExist) {
    return values.empty() ? Status() : wrong("takes no values");
  }
  if (requirement.op == Operator::kGt || requirement.op == Operator::kLt) {
    return values.size() == 1 && ParseInt(values[0]) ? Status() : wrong("takes one whole number");
  }
  return values.empty() ? wrong("needs a value") : Status();
}

Status AppendRequirements(JsonView list, std::vector<Requirement>& requirements) {
  for (const JsonView json : list.Items()) {
    const std::string_view name = json["operator"].Text();
    const auto* known = std::ranges::find(kOperatorNames, name);
    if (known == kOperatorNames.end()) return Error{fmt::format("\"{}\" is not a selector operator", name)};
    requirements.push_back(
        {json["key"].String(), static_cast<Operator>(known - kOperatorNames.begin()), json["values"].Strings()});
    if (Status status = CheckValues(requirements.back(), name); !status) return status;
  }
  return {};
}

Result<NodeSelectorTerm> ParseTerm(JsonView json) {
  NodeSelectorTerm term;
  if (const Status status = AppendRequirements(json["matchExpressions"], term.labels); !status) return status.error();
  if (const Status status = AppendRequirements(json["matchFields"], term.fields); !status) return status.error();
  return term;
}

}  // namespace

bool Requirement::Matches(const Labels& labels) const {
  const auto value = labels.Find(key);
  if (!value) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  if (op == Operator::kIn || op == Operator::kNotIn) {
    return (std::ranges::find(values, *value) != values.end()) == (op == Operator::kIn);
  }
  if (op == Operator::kGt || op == Operator::kLt) {
    const auto actual = ParseInt(*value);
    const auto bound = ParseInt(values.at(0));
    return actual && bound && (op == Operator::kGt ? *actual > *bound : *actual < *bound);
  }
  return op == Operator::kExists;
}

LabelSelector LabelSelector::Equals(const Labels& labels) {
  LabelSelector selector;
  for (const auto [key, value] : labels)
    selector.requirements.push_back({std::string(key), Operator::kIn, {std::string(value)}});
  return selector;
}

bool LabelSelector::Matches(const Labels& labels) const { return AllMatch(requirements, labels); }

std::string LabelSelector::ToString() const {
  std::vector<std::string> parts;
  for (const Requirement& each : requirements) {
    if (IsEquality(each)) {
      parts.push_back(each.key + "=" + each.values[0]);
    } else if (each.values.empty()) {
      parts.push_back(each.op == Operator::kExists ? each.key : "!" + each.key);
    } else {
      parts.push_back(
          fmt::format("{} {} ({})", each.key, each.op == Operator::kIn ? "in" : "notin", Join(each.values, ",")));
    }
  }
  return Join(parts, ",");
}

bool NodeSelectorTerm::Matches(std::string_view node_name, const Labels& node_labels) const {
  if (fields.empty()) return !labels.empty() && AllMatch(labels, node_labels);
  return AllMatch(labels, node_labels) && AllMatch(fields, {{"metadata.name", node_name}});
}

bool NodeSelector::Matches(std::string_view node_name, const Labels& node_labels) const {
  return terms.empty() ||
         std::ranges::any_of(terms, [&](const NodeSelectorTerm& term) { return term.Matches(node_name, node_labels); });
}

int NodeAffinity::Weight(std::string_view node_name, const Labels& node_labels) const {
  int sum = 0;
  for (const Preference& preference : preferred) {
    if (preference.term.Matches(node_name, node_labels)) sum += preference.weight;
  }
  return sum;
}

bool IsLabelKey(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return IsName(text, 63);
  return IsName(text.substr(0, slash), 253) && IsName(text.substr(slash + 1), 63);
}

bool IsLabelValue(std::string_view text) { return text.empty() || IsName(text, 63); }

Result<LabelSelector> ParseLabelSelector(JsonView json) {
  LabelSelector selector;
  for (const auto& [key, value] : json["matchLabels"].Fields()) {
    selector.requirements.push_back({std::string(key), Operator::kIn, {value.String()}});
  }
  if (const Status status = AppendRequirements(json["matchExpressions"], selector.requirements); !status)
    return status.error();
  for (const Requirement& each : selector.requirements) {
    if (each.op == Operator::kGt || each.op == Operator::kLt) return Error{"Gt and Lt select nodes only"};
    if (!IsLabelKey(each.key)) return Error{fmt::format("\"{}\" is not a label key", each.key)};
    if (const auto bad = std::ranges::find_if_not(each.values, IsLabelValue); bad != each.values.end()) {
      return Error{fmt::format("\"{}\" is not a label value", *bad)};
    }
  }
  return selector;
}

Result<NodeSelector> ParseNodeSelector(JsonView json) {
  NodeSelector selector;
  for (const JsonView item : json["nodeSelectorTerms"].Items()) {
    auto term = ParseTerm(item);
    if (!term) return term.error();
    selector.terms.push_back(*std::move(term));
  }
  return selector;
}

Result<NodeAffinity> ParseNodeAffinity(JsonView json) {
  auto required = ParseNodeSelector(json["requiredDuringSchedulingIgnoredDuringExecution"]);
  if (!required) return required.error();
  NodeAffinity affinity{*std::move(required)};
  for (const JsonView item : json["preferredDuringSchedulingIgnoredDuringExecution"].Items()) {
    auto term = ParseTerm(item["preference"]);
    if (!term) return term.error();
    const auto weight = std::clamp<std::int64_t>(item["weight"].Int().value_or(1), 1, 100);
    affinity.preferred.push_back({static_cast<int>(weight), *std::move(term)});
  }
  return affinity;
}

std::string LabelSelectorJson(const LabelSelector& selector) {
  Json json = Json::object();
  for (const Requirement& each : selector.requirements) {
    if (IsEquality(each) && !(json.contains("matchLabels") && json["matchLabels"].contains(each.key))) {
      json["matchLabels"][each.key] = each.values[0];
      continue;
    }
    Json expression{{"key", each.key}, {"operator", kOperatorNames.at(static_cast<int>(each.op))}};
    if (!each.values.empty()) expression["values"] = each.values;
    json["matchExpressions"].push_back(std::move(expression));
  }
  return Dump(json);
}

}  // namespace ballast::kube
