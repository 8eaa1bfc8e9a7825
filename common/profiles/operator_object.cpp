#include "common/profiles/operator_object.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/profiles/profile.h"

namespace ballast::profiles {

OperatorObject::OperatorObject(const kube::Resource& resource, JsonView json, std::string_view prefix)
    : kube::Object(kube::ParseObject(json, {"ballast.dev/", "scheduler.cozystack.io/", prefix})), kind(resource) {}

std::vector<Draft> OperatorObject::Drafts() const { return {{name, {.target_name = name}}}; }

OperatorPatch OperatorObject::MergePatch(const std::string& patch, std::string_view subresource) const {
  Json locked = Json::parse(patch);
  locked["metadata"]["resourceVersion"] = resource_version;
  return {Dump(locked), kube::PatchType::kMerge, subresource};
}

void DescribeByOperator(const Facts& facts, rules::Reading& reading) {
  if (facts.operator_object) return facts.operator_object->Describe(facts, reading);
  reading.unknown = fmt::format("{} {} does not exist", facts.profile->recognise.operators.at(0).resource.kind,
                                facts.group->spec.target_name);
}

int PrimaryAndStandbys(int synchronous, bool strict, int members) {
  return std::max(1, std::min(1 + synchronous, strict ? members : members - 1));
}

}  // namespace ballast::profiles
