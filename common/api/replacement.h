#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kube/object.h"

namespace ballast::api {

// On a StatefulSet, from before `kubectl ballast replace` changes anything until the member has caught up.
inline constexpr std::string_view kReplacingAnnotation = "ballast.dev/replacing";

struct Replacement {
  std::string member;
  std::string leaves;                         // a node that its new volumes must not be on; empty for none
  std::map<std::string, std::string> claims;  // the UIDs of its old ones, by name
  std::string etcd_id;                        // under which etcd must forget it; empty for another application
  std::vector<std::string> peer_urls;         // with which etcd must expect it back
  // Changed to have the members asked again. The group's status.answeredAfter repeats it once they have been.
  std::string asked;
};

// Nothing if the annotation is absent, or is not one that ReplacementJson wrote.
std::optional<Replacement> ReplacementOn(const kube::Object& set);
std::string ReplacementJson(const Replacement& replacement);

}  // namespace ballast::api
