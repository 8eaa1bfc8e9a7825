#include "tests/unit/api/schema.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/system/files.h"
#include "common/base/yaml.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::schema {
namespace {

using Extent = Surroundings::Extent;
using Properties = Json::object_t;

const Properties& PropertiesOf(const Json& schema) {
  static const Properties kNone;
  return schema.contains("properties") ? schema["properties"].get_ref<const Properties&>() : kNone;
}

bool Lists(const Json& schema, const char* list, const Json& value) {
  return std::ranges::count(schema.value(list, Json::array_t()), value) > 0;
}

Json Filled(const Json& schema, const Surroundings& around) {
  const std::string type = schema.value("type", "integer");
  if (schema.contains("enum")) return schema["enum"][0];
  if (type == "string") return around.text;
  if (type == "boolean") return true;
  if (type == "array") return Json::array({Filled(schema["items"], around)});
  if (type != "object") return schema.value("minimum", 1);
  if (schema.contains("additionalProperties")) return {{around.text, Filled(schema["additionalProperties"], around)}};
  Json object = Json::object();
  for (const auto& [name, property] : PropertiesOf(schema)) {
    if (around.extent == Extent::kEveryProperty || Lists(schema, "required", name))
      object[name] = Filled(property, around);
  }
  return object;
}

struct Sampler {
  Json Of(const Json& schema) {
    const std::string type = schema.value("type", "integer");
    if (schema.contains("enum")) return schema["enum"][(variant + ++serial) % schema["enum"].size()];
    if (schema.value("format", "") == "date-time") return FormatTime(WallTime(++serial * 1h));
    if (type == "string") return fmt::format("text-{}", ++serial);
    if (type == "boolean") return (++booleans >> variant) % 2 == 1;
    if (type == "array") return Json::array({Of(schema["items"])});
    if (type != "object") return ++serial;
    if (schema.contains("additionalProperties")) return {{"key", Of(schema["additionalProperties"])}};
    Json object = Json::object();
    for (const auto& [name, property] : PropertiesOf(schema)) object[name] = Of(property);
    return object;
  }

  int variant = 0;
  int serial = 0;
  int booleans = 0;
};

bool HasItsType(const Json& value, const Json& schema) {
  if (schema.value("x-kubernetes-int-or-string", false)) return value.is_number_integer() || value.is_string();
  if (schema.contains("enum")) return Lists(schema, "enum", value);
  if (schema.value("format", "") == "date-time") return value.is_string() && ParseTime(value.get<std::string>());
  return schema["type"] == "integer" ? value.is_number_integer() : schema["type"] == value.type_name();
}

}  // namespace

Json Crd(const kube::Resource& kind) {
  const std::string path = lab::SourcePath(fmt::format("deploy/chart/crds/{}.yaml", kind.plural));
  return ToJson(lab::Must(ParseYaml(lab::Must(ReadFile(path)))).at(0).Root());
}

Json Of(const kube::Resource& kind, const std::string& part) {
  return Crd(kind).at(Json::json_pointer("/spec/versions/0/schema/openAPIV3Schema/properties") / part);
}

std::vector<Leaf> Leaves(const Json& schema) {
  using Place = std::function<Json(Json part, const Surroundings&)>;
  std::vector<Leaf> leaves;
  const auto descend = [&leaves](const std::string& step, const Json& child, const Place& place) {
    for (const Leaf& leaf : Leaves(child)) {
      leaves.push_back(
          {step + leaf.path, leaf.schema, [place, inner = leaf.within](const Json& value, const Surroundings& around) {
             return place(inner(value, around), around);
           }});
    }
  };
  if (schema.contains("items"))
    descend("[]", schema["items"], [](Json item, const Surroundings&) { return Json::array({std::move(item)}); });
  if (schema.contains("additionalProperties")) {
    descend(".*", schema["additionalProperties"],
            [](Json entry, const Surroundings& around) { return Json{{around.text, std::move(entry)}}; });
  }
  for (const auto& property : PropertiesOf(schema)) {
    descend(
        "." + property.first, property.second,
        [whole = std::make_shared<const Json>(schema), name = property.first](Json part, const Surroundings& around) {
          Json object = Filled(*whole, around);
          for (const auto& [key, sibling] : PropertiesOf(*whole)) {
            if (around.extent == Extent::kAlsoStringsBesideIt && !part.is_structured() &&
                sibling.value("type", "") == "string")
              object[key] = Filled(sibling, around);
          }
          object[name] = std::move(part);
          return object;
        });
  }
  if (leaves.empty()) leaves.push_back({"", schema, [](const Json& value, const Surroundings&) { return value; }});
  return leaves;
}

Json Sample(const Json& schema, int variant) { return Sampler{variant}.Of(schema); }

std::vector<std::string> Misfits(const Json& patch, const Json& schema, const std::string& path) {
  if (schema.is_null()) return {path + " is not in the schema"};
  if (patch.is_null()) return {};
  if (!HasItsType(patch, schema)) return {path + " may not be " + patch.dump()};
  std::vector<std::string> misfits;
  for (const Json& name : schema.value("required", Json::array())) {
    if (patch.value(name.get<std::string>(), Json()).is_null()) misfits.push_back(path + " lacks " + name.dump());
  }
  if (!patch.is_structured()) return misfits;
  const Json any_child = schema.value(patch.is_array() ? "items" : "additionalProperties", Json());
  for (const auto& child : patch.items()) {
    const Json wanted = schema.value("properties", Json::object()).value(child.key(), any_child);
    std::ranges::move(Misfits(child.value(), wanted, path + "." + child.key()), std::back_inserter(misfits));
  }
  return misfits;
}

}  // namespace ballast::schema
