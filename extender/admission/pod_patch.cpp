#include "extender/admission/pod_patch.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/rules/quorum/placement/keep_apart.h"

namespace ballast::extender {
namespace {

constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr const char* kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";
// What the merge changed. Its prefix keeps it out of the extender's cache of pods.
constexpr const char* kMergedAnnotation = "admission.ballast.dev/merged";

// The lists in a pod's spec that a merge changes, by their names in that annotation.
constexpr std::array<std::pair<const char*, const char*>, 7> kLists{{
    {"nodeTerms", "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms"},
    {"nodePreferences", "/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution"},
    {"podTerms", "/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution"},
    {"podPreferences", "/affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution"},
    {"antiTerms", "/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution"},
    {"antiPreferences", "/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution"},
    {"spread", "/topologySpreadConstraints"},
}};

// Skipping what is there already makes a second pass, or a copied pod, harmless.
void Append(Json& list, Json item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

Json WithValue(JsonView requirement, const std::string& value) {
  Json single = ToJson(requirement);
  single["values"] = Json::array({value});
  return single;
}

// A pod's matchFields take one node name each. So In with several becomes several terms, and NotIn several
// requirements.
Json WithSingleFields(const std::vector<JsonView>& terms) {
  Json all = Json::array();
  for (const JsonView term : terms) {
    Json base = ToJson(term);
    base.erase("matchFields");
    std::vector<JsonView> choices;
    for (const JsonView field : term["matchFields"].Items()) {
      if (!field["values"].At(1)) {
        Append(base["matchFields"], ToJson(field));
      } else if (field["operator"].Text() == "In") {
        choices.push_back(field);
      } else {
        for (const std::string& name : field["values"].Strings()) Append(base["matchFields"], WithValue(field, name));
      }
    }
    if (choices.empty()) all.push_back(base);
    for (const std::string& name : choices.empty() ? std::vector<std::string>() : choices[0]["values"].Strings()) {
      const auto offers = [&](JsonView field) { return std::ranges::count(field["values"].Texts(), name) > 0; };
      // A term without requirements matches no node.
      all.push_back(std::ranges::all_of(choices, offers) ? base : Json::object());
      if (std::ranges::all_of(choices, offers)) Append(all.back()["matchFields"], WithValue(choices[0], name));
    }
  }
  return all;
}

// Terms are alternatives, so both lists hold where some pair of their terms does.
Json BothHold(const Json& pod_terms, const Json& class_terms) {
  if (pod_terms.empty()) return class_terms;
  Json terms = Json::array();
  for (const Json& pod_term : pod_terms) {
    for (const Json& class_term : class_terms) {
      const auto requirements = [&](const char* field) { return class_term.value(field, Json::array()); };
      // A term without requirements matches no node, and must not begin to.
      if (pod_term.empty() || (requirements("matchExpressions").empty() && requirements("matchFields").empty()))
        continue;
      Json term = pod_term;
      for (const char* field : {"matchExpressions", "matchFields"}) {
        for (const Json& requirement : requirements(field)) Append(term[field], requirement);
      }
      Append(terms, std::move(term));
    }
  }
  return terms.empty() ? Json::array({Json::object()}) : terms;
}

// An empty selector is left alone: it means every pod.
Json Filled(JsonView term, const Json& siblings) {
  Json filled = ToJson(term);
  if (term["labelSelector"] || siblings.is_null()) return filled;
  Json& selector = filled["labelSelector"] = siblings;
  // The API server adds these keys to the selector, and refuses a pod that has one twice.
  for (const char* list : {"matchLabelKeys", "mismatchLabelKeys"}) {
    for (const std::string& key : term[list].Strings()) {
      if (selector.contains("matchLabels")) selector["matchLabels"].erase(key);
      if (selector.contains("matchExpressions")) {
        std::erase_if(selector["matchExpressions"].get_ref<Json::array_t&>(),
                      [&](const Json& each) { return each.at("key") == key; });
      }
    }
  }
  return filled;
}

// The API server refuses two constraints with the same key and action.
Json::iterator FindClash(Json& list, Json& constraint) {
  return std::find_if(list.begin(), list.end(), [&](Json& other) {
    return other["topologyKey"] == constraint["topologyKey"] &&
           other["whenUnsatisfiable"] == constraint["whenUnsatisfiable"];
  });
}

void MergeSpreadConstraint(Json& list, Json constraint) {
  const auto clash = FindClash(list, constraint);
  if (clash == list.end()) return list.push_back(std::move(constraint));
  *clash = std::move(constraint);
}

// While a cluster has fewer domains than minDomains, maxSkew is the most that one may hold. A pod's own constraint on
// the key stays, since it can have only one.
void AddCap(Json& list, Json constraint, int cap) {
  constexpr int kMoreDomainsThanMembers = 10000;
  // Karpenter would otherwise fill each node up to the cap, and leave Ballast no emptier domain to prefer.
  constraint.update({{"whenUnsatisfiable", "ScheduleAnyway"}, {"maxSkew", 1}});
  if (FindClash(list, constraint) == list.end()) list.push_back(constraint);
  constraint.update(
      {{"whenUnsatisfiable", "DoNotSchedule"}, {"maxSkew", cap}, {"minDomains", kMoreDomainsThanMembers}});
  if (FindClash(list, constraint) == list.end()) list.push_back(std::move(constraint));
}

void MergeClass(Json& spec, JsonView rules, const Json& siblings) {
  for (const auto& [key, value] : rules["nodeSelector"].Fields()) spec["nodeSelector"][std::string(key)] = value.Text();
  if (const JsonView terms = rules["nodeAffinity"][kRequired]["nodeSelectorTerms"]; terms.At(0)) {
    Json& own = spec["affinity"]["nodeAffinity"][kRequired]["nodeSelectorTerms"];
    own = BothHold(own, WithSingleFields(terms.Items()));
  }
  for (const JsonView weighted : rules["nodeAffinity"][kPreferred].Items()) {
    for (const Json& term : WithSingleFields({weighted["preference"]}))
      Append(spec["affinity"]["nodeAffinity"][kPreferred],
             {{"weight", ToJson(weighted["weight"])}, {"preference", term}});
  }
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

// Between two webhooks the API server drops empty fields.
Json Pruned(const Json& json) {  // NOLINT(misc-no-recursion): the parser limits the depth
  if (!json.is_structured()) return json;
  Json pruned;
  for (const auto& field : json.items()) {
    Json value = Pruned(field.value());
    if (json.is_array()) {
      pruned.push_back(std::move(value));
    } else if (!value.is_null() && value != Json("")) {
      pruned[field.key()] = std::move(value);
    }
  }
  return pruned;
}

bool Has(const Json& list, const Json& item) {
  return std::any_of(list.begin(), list.end(), [&](const Json& each) { return Pruned(each) == Pruned(item); });
}

Json Without(const Json& list, const Json& unwanted) {
  Json rest = Json::array();
  for (const Json& item : list) {
    if (!Has(unwanted, item)) rest.push_back(item);
  }
  return rest;
}

Json At(const Json& json, const Json::json_pointer& path) { return json.contains(path) ? json.at(path) : Json(); }

// With the parents that it leaves empty: a node affinity without terms is invalid.
void Erase(Json& spec, Json::json_pointer path) {
  for (; !path.parent_pointer().empty(); path.pop_back()) {
    Json& parent = spec[path.parent_pointer()];
    parent.erase(path.back());
    if (!parent.empty()) return;
  }
  spec[path] = nullptr;
}

Json RecordOfMerge(const Json& own, const Json& merged) {
  Json record;
  for (const auto& [name, pointer] : kLists) {
    const Json was = At(own, Json::json_pointer(pointer));
    const Json is = At(merged, Json::json_pointer(pointer));
    if (Json added = Without(is, was); !added.empty()) record[name]["added"] = std::move(added);
    if (Json removed = Without(was, is); !removed.empty()) record[name]["removed"] = std::move(removed);
  }
  for (const auto& label : merged.at("nodeSelector").items()) {
    const Json was = At(own, Json::json_pointer("/nodeSelector") / label.key());
    if (was != label.value()) record["nodeSelector"][label.key()] = {{"was", was}, {"is", label.value()}};
  }
  return record;
}

// What another webhook has added or changed since stays as it is.
void UndoMerge(Json& spec, JsonView record) {
  for (const auto& [name, pointer] : kLists) {
    const Json::json_pointer path(pointer);
    const Json added = ToJson(record[name]["added"]);
    const Json is = At(spec, path);
    if (is.empty() || !record[name]) continue;
    Json removed = Without(added, is).empty() ? Without(ToJson(record[name]["removed"]), is) : Json::array();
    Json list = Json::array();
    for (const Json& item : is) {
      if (!Has(added, item)) {
        list.push_back(item);
      } else if (!removed.empty()) {
        list.push_back(removed.front());
        removed.erase(0);
      }
    }
    list.insert(list.end(), removed.begin(), removed.end());
    spec[path] = list;
    if (list.empty()) Erase(spec, path);
  }
  for (const auto& [key, change] : record["nodeSelector"].Fields()) {
    const Json::json_pointer path = Json::json_pointer("/nodeSelector") / std::string(key);
    if (At(spec, path) != change["is"].String()) continue;
    spec[path] = change["was"].String();
    if (!change["was"].IsString()) Erase(spec, path);
  }
}

// Replaces those of an earlier pass.
void SetMarks(Json& metadata, const PodChanges& changes, const Json& record) {
  Json annotations{
      {api::kAppliedClassAnnotation, nullptr},
      {api::kAwaitedClassAnnotation, nullptr},
      {rules::kKeptApartAnnotation, changes.keep_apart_by.empty() ? Json() : Json(Join(changes.keep_apart_by, ","))},
      {kMergedAnnotation, record.is_null() ? Json() : Json(Dump(record))}};
  for (const auto [key, value] : changes.annotations) annotations[std::string(key)] = value;
  metadata.merge_patch(
      {{"annotations", annotations}, {"labels", {{rules::kMayShareLabel, changes.may_share ? Json("true") : Json()}}}});
}

std::string MakePatch(JsonView pod, const PodChanges& changes) {
  const Json siblings = changes.siblings ? Json::parse(kube::LabelSelectorJson(*changes.siblings)) : Json();
  Json before = Json::object();
  for (const char* field : {"nodeSelector", "affinity", "topologySpreadConstraints", "schedulerName"})
    before["spec"][field] = ToJson(pod["spec"][field]);
  for (const char* field : {"annotations", "labels"}) before["metadata"][field] = ToJson(pod["metadata"][field]);

  Json after = before;
  Json& spec = after["spec"];
  if (const auto record = JsonDocument::Parse(pod["metadata"]["annotations"][kMergedAnnotation].Text()))
    UndoMerge(spec, record->Root());
  const Json own = spec;
  for (const std::string& rules : changes.class_specs) {
    if (const auto document = JsonDocument::Parse(rules)) MergeClass(spec, document->Root(), siblings);
  }
  for (const std::string& key : changes.keep_apart_by) {
    Json term{{"labelSelector", Json::parse(kube::LabelSelectorJson(changes.rivals))}, {"topologyKey", key}};
    if (changes.most_together == 1) {
      Append(spec["affinity"]["podAntiAffinity"][kRequired], std::move(term));
    } else {
      AddCap(spec["topologySpreadConstraints"], std::move(term), changes.most_together);
    }
  }
  const std::string_view scheduler = pod["spec"]["schedulerName"].Text();
  if (!changes.scheduler_name.empty() && (scheduler.empty() || scheduler == "default-scheduler"))
    spec["schedulerName"] = changes.scheduler_name;
  SetMarks(after["metadata"], changes, RecordOfMerge(own, spec));

  Json patch;
  for (const std::string part : {"metadata", "spec"}) {
    for (const auto& field : after[part].items()) {
      const Json& was = before[part][field.key()];
      // "add" also replaces.
      if (field.value() != was && !(field.value().empty() && was.empty()))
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
