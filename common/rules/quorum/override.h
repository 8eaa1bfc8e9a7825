#pragma once

#include <string>

#include "common/kube/objects.h"
#include "common/rules/quorum/verdict.h"

// The annotation by which a person sets a refusal aside, until a time.
namespace ballast::rules {

struct Override {
  bool active = false;
  Problem ignored;  // why an annotation that is there has no effect

  // For the end of a refusal: "annotate the pod or its node with …".
  std::string Advice(std::string_view what_to_annotate) const;
};

// Reads ballast.dev/allow-disruption-until from a pod and its node, which may be null; or from another kind of object.
Override ReadOverride(const kube::Object& pod, const kube::Node* node, WallTime now,
                      const char* kind_of_object = "pod");

// A refusal as the person who is draining sees it: the cause, the way around it, and the reason to look up.
std::string ExplainEviction(const kube::Pod& pod, const Refusal& refusal, const Override& override);

}  // namespace ballast::rules
