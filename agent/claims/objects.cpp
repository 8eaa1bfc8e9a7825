#include "agent/claims/objects.h"

#include "common/kube/quantity.h"

namespace ballast::agent {
namespace {

Bytes StorageOf(JsonView resources) {
  const auto size = kube::ParseQuantity(resources["storage"].Text());
  return size ? *size : Bytes();
}

// The API server does not check a reference to a claim, and one that no claim could match would make reads fail.
bool CouldBeName(std::string_view text) {
  constexpr std::size_t kLongest = 253;
  return !text.empty() && text.size() <= kLongest && text[0] != '.' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

kube::Object WithResizeAnnotations(JsonView json) {
  kube::Object object = kube::ParseObject(json, {resize::kAutoresizerPrefix, resize::kBallastPrefix});
  object.labels = {};
  return object;
}

void ReadExpansion(JsonView status, resize::ClaimState& state) {
  using enum resize::ClaimState::Trouble;
  for (const JsonView condition : status["conditions"].Items()) {
    if (condition["status"].Text() != "True") continue;
    const std::string_view type = condition["type"].Text();
    if (type == "ControllerResizeError" || type == "NodeResizeError") {
      state.trouble = kFailing;
      state.driver_message = condition["message"].Text(type);
    } else if (type == "FileSystemResizePending" && state.trouble == kNone) {
      state.driver_message = condition["message"].Text(type);
    }
  }
  // Before Kubernetes 1.31 these ended in "Failed".
  if (const std::string_view phase = status["allocatedResourceStatuses"]["storage"].Text();
      phase.ends_with("Infeasible") || phase.ends_with("Failed")) {
    state.trouble = kInfeasible;
    if (state.driver_message.empty()) state.driver_message = phase;
  }
}

}  // namespace

Claim ParseClaim(JsonView json) {
  const JsonView spec = json["spec"];
  const JsonView status = json["status"];
  Claim claim{WithResizeAnnotations(json),
              spec["volumeName"].String(),
              spec["storageClassName"].String(),
              {.bound = status["phase"].Text() == "Bound",
               .block = spec["volumeMode"].Text() == "Block",
               .request = StorageOf(spec["resources"]["requests"]),
               .capacity = StorageOf(status["capacity"])}};
  ReadExpansion(status, claim.state);
  return claim;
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
