#include "extender/admission/pod_patch.h"

#include <algorithm>

#include "common/base/json.h"

namespace ballast::extender {
namespace {

constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr const char* kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

// Skipping what is there already makes a second pass, or a copied pod, harmless.
void Append(Json& list, Json item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

// Terms are alternatives, so both lists hold where some pair of their terms does.
Json BothHold(const Json& pod_terms, JsonView class_terms) {
  if (pod_terms.empty()) return ToJson(class_terms);
  Json terms = Json::array();
  for (const Json& pod_term : pod_terms) {
    for (const JsonView class_term : class_terms.Items()) {
      // A term without requirements matches no node, and must not begin to.
      if (pod_term.empty() || (!class_term["matchExpressions"].At(0) && !class_term["matchFields"].At(0))) continue;
      Json term = pod_term;
      for (const char* field : {"matchExpressions", "matchFields"}) {
        for (const JsonView requirement : class_term[field].Items()) Append(term[field], ToJson(requirement));
      }
      Append(terms, std::move(term));
    }
  }
  return terms.empty() ? Json::array({Json::object()}) : terms;
}

// An empty selector is left alone: it means every pod.
Json Filled(JsonView term, const Json& siblings) {
  Json filled = ToJson(term);
  if (!term["labelSelector"] && !siblings.is_null()) filled["labelSelector"] = siblings;
  return filled;
}

void MergeSpreadConstraint(Json& list, Json constraint) {
  // The API server refuses two constraints with the same key and action.
  const auto clash = std::find_if(list.begin(), list.end(), [&](Json& other) {
    return other["topologyKey"] == constraint["topologyKey"] &&
           other["whenUnsatisfiable"] == constraint["whenUnsatisfiable"];
  });
  if (clash == list.end()) return list.push_back(std::move(constraint));
  *clash = std::move(constraint);
}

void MergeClass(Json& spec, JsonView rules, const Json& siblings) {
  for (const auto& [key, value] : rules["nodeSelector"].Fields()) spec["nodeSelector"][std::string(key)] = value.Text();
  if (const JsonView terms = rules["nodeAffinity"][kRequired]["nodeSelectorTerms"]; terms.At(0)) {
    Json& own = spec["affinity"]["nodeAffinity"][kRequired]["nodeSelectorTerms"];
    own = BothHold(own, terms);
  }
  for (const JsonView preference : rules["nodeAffinity"][kPreferred].Items())
    Append(spec["affinity"]["nodeAffinity"][kPreferred], ToJson(preference));
  for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
    for (const JsonView term : rules[kind][kRequired].Items())
      Append(spec["affinity"][kind][kRequired], Filled(term, siblings));
    for (const JsonView weighted : rules[kind][kPreferred].Items()) {
      Append(spec["affinity"][kind][kPreferred], {{"weight", ToJson(weighted["weight"])},
                                                  {"podAffinityTerm", Filled(weighted["podAffinityTerm"], siblings)}});
    }
  }
  for (const JsonView constraint : rules["topologySpreadConstraints"].Items()) {
    MergeSpreadConstraint(spec["topologySpreadConstraints"], Filled(constraint, siblings));
  }
}

std::string MakePatch(JsonView pod, const PodChanges& changes) {
  const Json siblings = changes.siblings ? Json::parse(kube::LabelSelectorJson(*changes.siblings)) : Json();
  Json before = Json::object();
  for (const char* field : {"nodeSelector", "affinity", "topologySpreadConstraints", "schedulerName"})
    before["spec"][field] = ToJson(pod["spec"][field]);
  before["metadata"]["annotations"] = ToJson(pod["metadata"]["annotations"]);

  Json after = before;
  Json& spec = after["spec"];
  for (const std::string& rules : changes.class_specs) {
    if (const auto document = JsonDocument::Parse(rules)) MergeClass(spec, document->Root(), siblings);
  }
  for (const std::string& key : changes.keep_apart_by) {
    Append(spec["affinity"]["podAntiAffinity"][kRequired], {{"labelSelector", siblings}, {"topologyKey", key}});
  }
  const std::string_view scheduler = pod["spec"]["schedulerName"].Text();
  if (!changes.scheduler_name.empty() && (scheduler.empty() || scheduler == "default-scheduler"))
    spec["schedulerName"] = changes.scheduler_name;
  for (const auto [key, value] : changes.annotations) after["metadata"]["annotations"][std::string(key)] = value;

  Json patch;
  for (const std::string part : {"metadata", "spec"}) {
    for (const auto& field : after[part].items()) {
      // "add" also replaces.
      if (field.value() != before[part][field.key()])
        patch.push_back({{"op", "add"}, {"path", "/" + part + "/" + field.key()}, {"value", field.value()}});
    }
  }
  return patch.is_null() ? "" : Dump(patch);
}

}  // namespace

Result<std::string> PodPatch(JsonView pod, const PodChanges& changes) {
  try {
    return MakePatch(pod, changes);
  } catch (const Json::type_error& failure) {
    return Error{std::string("a field of the pod has the wrong type: ") + failure.what()};
  }
}

}  // namespace ballast::extender
