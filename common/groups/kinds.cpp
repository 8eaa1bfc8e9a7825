#include "common/groups/kinds.h"

namespace ballast::groups {

kube::ObjectPtr ParseAs(const kube::Resource& kind, JsonView json, const profiles::Registry& registry) {
  const kube::Resource& listed = kind == api::kCozystackClasses ? kube::kSchedulingClasses : kind;
  kube::ObjectPtr object;
  const auto try_row = [&]<class T>(const TypedKind<T>& row) {
    if (row.resource == listed) object = std::make_shared<const T>(row.parse(json, registry));
  };
  std::apply([&](const auto&... rows) { (try_row(rows), ...); }, kKinds);
  if (object) return object;
  if (registry.ProfileOf(kind) != nullptr) return registry.ParseOperatorObject(kind, json);
  return std::make_shared<const kube::Object>(kube::ParseAnnotated(json));
}

}  // namespace ballast::groups
