#pragma once

#include <string>
#include <vector>

#include "agent/rules/resize.h"
#include "common/base/json_view.h"
#include "common/kube/object.h"

// What the agent keeps of API objects.
namespace ballast::agent {

struct Claim : kube::Object {
  std::string volume;
  std::string class_name;
  resize::ClaimState state;
};

struct Pod : kube::Object {
  std::vector<std::string> claims;  // as keys; none once the pod has finished
  std::vector<std::string> inline_volumes;
};

struct Class : kube::Object {
  resize::StorageClass rules;
};

struct PersistentVolume {
  std::string claim;  // a key; empty when it has none
  bool host_path = false;
};

Claim ParseClaim(JsonView json);
Pod ParsePod(JsonView json);
Class ParseClass(JsonView json);
PersistentVolume ParsePersistentVolume(JsonView json);

}  // namespace ballast::agent
