#include "common/kube/object.h"

#include <algorithm>

#include "common/base/json_view.h"

namespace ballast::kube {
namespace {

Labels ParseMap(JsonView map, std::initializer_list<std::string_view> prefixes) {
  std::vector<Labels::Entry> entries;
  for (const auto& field : map.Fields()) {
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return field.first.starts_with(prefix); })) {
      entries.emplace_back(field.first, field.second.Text());
    }
  }
  return Labels(entries);
}

}  // namespace

std::string Object::Key() const { return kube::Key(ns, name); }

std::string Key(std::string_view ns, std::string_view name) {
  std::string key;
  key.reserve(ns.size() + 1 + name.size());
  if (!ns.empty()) key.append(ns).push_back('/');
  return key.append(name);
}

std::pair<std::string, std::string> SplitKey(std::string_view key) {
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos) return {"", std::string(key)};
  return {std::string(key.substr(0, slash)), std::string(key.substr(slash + 1))};
}

Labels ParseLabels(JsonView map) { return ParseMap(map, {""}); }

Object ParseObject(JsonView json, std::initializer_list<std::string_view> annotation_prefixes) {
  const JsonView metadata = json["metadata"];
  return {.ns = metadata["namespace"].String(),
          .name = metadata["name"].String(),
          .uid = metadata["uid"].String(),
          .resource_version = metadata["resourceVersion"].String(),
          .labels = ParseLabels(metadata["labels"]),
          .annotations = ParseMap(metadata["annotations"], annotation_prefixes),
          .created = ParseTime(metadata["creationTimestamp"].Text()).value_or(WallTime()),
          .generation = metadata["generation"].Int().value_or(0),
          .deleting = static_cast<bool>(metadata["deletionTimestamp"])};
}

bool ConditionIsTrue(JsonView json, std::string_view type) {
  return json["status"]["conditions"].Find("type", type)["status"].Text() == "True";
}

}  // namespace ballast::kube
