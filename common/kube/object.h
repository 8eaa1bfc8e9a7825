#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/time.h"
#include "common/kube/labels.h"

namespace ballast {
class JsonView;
}

namespace ballast::kube {

// The metadata of an API object, and the base of every cached struct.
struct Object {
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  Labels labels;
  Labels annotations;  // only those asked for
  WallTime created;
  std::int64_t generation = 0;
  bool deleting = false;

  std::string Key() const;
  bool operator==(const Object&) const = default;
};

// "namespace/name", or the name alone for a cluster-scoped object.
std::string Key(std::string_view ns, std::string_view name);
std::pair<std::string, std::string> SplitKey(std::string_view key);

// Reads `json.metadata`, keeping the annotations that start with one of the prefixes.
Object ParseObject(JsonView json, std::initializer_list<std::string_view> annotation_prefixes = {});
Labels ParseLabels(JsonView map);

// Whether `json.status.conditions` has this type with status True.
bool ConditionIsTrue(JsonView json, std::string_view type);

}  // namespace ballast::kube
