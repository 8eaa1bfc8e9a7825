#include "agent/claims/objects.h"

#include "common/rules/resize/claim_status.h"

namespace ballast::agent {
namespace {

// The API server does not check a reference to a claim, and one that no claim could match would make reads fail.
bool CouldBeName(std::string_view text) {
  constexpr std::size_t kLongest = 253;
  return !text.empty() && text.size() <= kLongest && text[0] != '.' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

kube::Object WithResizeAnnotations(JsonView json) {
  kube::Object object = kube::ParseObject(json, {resize::kAutoresizerPrefix, resize::kBallastPrefix});
  // Only an operator's are of any use, and a node may watch thousands of claims.
  if (!object.labels.Get("app.kubernetes.io/managed-by").ends_with("-operator")) object.labels = {};
  return object;
}

}  // namespace

Claim ParseClaim(JsonView json) {
  const JsonView spec = json["spec"];
  return {WithResizeAnnotations(json), spec["volumeName"].String(), spec["storageClassName"].String(),
          resize::ParseClaimState(json)};
}

Pod ParsePod(JsonView json) {
  Pod pod{kube::ParseObject(json)};
  pod.labels = {};
  const std::string_view phase = json["status"]["phase"].Text();
  const bool finished = phase == "Succeeded" || phase == "Failed";
  for (const JsonView volume : json["spec"]["volumes"].Items()) {
    const std::string name = volume["name"].String();
    const std::string claim =
        volume["ephemeral"] ? pod.name + "-" + name : volume["persistentVolumeClaim"]["claimName"].String();
    if (claim.empty()) {
      pod.inline_volumes.push_back(name);
    } else if (!finished && CouldBeName(claim)) {
      pod.claims.push_back(kube::Key(pod.ns, claim));
    }
  }
  return pod;
}

Class ParseClass(JsonView json) {
  Class parsed{WithResizeAnnotations(json)};
  parsed.rules = {parsed.name, std::exchange(parsed.annotations, {}), json["allowVolumeExpansion"].IsTrue()};
  return parsed;
}

PersistentVolume ParsePersistentVolume(JsonView json) {
  const JsonView claim = json["spec"]["claimRef"];
  const std::string_view ns = claim["namespace"].Text();
  const std::string_view name = claim["name"].Text();
  return {CouldBeName(ns) && CouldBeName(name) ? kube::Key(ns, name) : "", static_cast<bool>(json["spec"]["hostPath"])};
}

}  // namespace ballast::agent
