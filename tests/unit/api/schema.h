#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/kube/resource.h"

// Reads the CRDs in deploy/chart/crds, and makes objects from their schemas.
namespace ballast::schema {

Json Crd(const kube::Resource& kind);
// The schema of the kind's "spec" or "status".
Json Of(const kube::Resource& kind, const std::string& part);

// What surrounds the one value that a test varies.
struct Surroundings {
  enum class Extent { kRequired, kAlsoStringsBesideIt, kEveryProperty };

  Extent extent = Extent::kRequired;
  std::string text;  // for each string
};

// A string, a number or a boolean somewhere in a schema.
struct Leaf {
  std::string path;
  Json schema;
  // A value of the whole schema, with `value` at this leaf.
  std::function<Json(const Json& value, const Surroundings&)> within;
};
std::vector<Leaf> Leaves(const Json& schema);

// A value with every property, in which no two strings or numbers are equal. Successive variants go through all the
// values of each enum, and set each boolean apart from the others.
Json Sample(const Json& schema, int variant);

// Where a merge patch does not fit the schema.
std::vector<std::string> Misfits(const Json& patch, const Json& schema, const std::string& path = {});

}  // namespace ballast::schema
