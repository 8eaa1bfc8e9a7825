#pragma once

#include <string>

#include "common/kube/client.h"
#include "tests/lab/await.h"

namespace ballast::lab {

// 34 for Kubernetes 1.34.
inline int KubernetesMinor(const kube::Client& api) {
  return std::stoi(Must(JsonDocument::Parse(Must(api.Send({.target = "/version"}))))["minor"].String());
}

}  // namespace ballast::lab
