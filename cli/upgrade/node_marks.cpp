#include "cli/upgrade/node_marks.h"

#include <algorithm>
#include <array>

#include "common/base/json.h"

namespace ballast::cli {
namespace {

constexpr const char* kStepAnnotation = "ballast.dev/upgrade";
constexpr const char* kBeganAnnotation = "ballast.dev/upgrade-began";
constexpr const char* kOwnCordonAnnotation = "ballast.dev/upgrade-cordoned";
// In the order of NodeStep.
constexpr auto kNodeStepNames =
    std::to_array<std::string_view>({"", "pending", "draining", "running", "returning", "done"});

std::string MarkPatch(JsonView node, const NodeMark& mark) {
  Json annotations{{kStepAnnotation, nullptr}, {kBeganAnnotation, nullptr}};
  if (mark.step != NodeStep::kUnmarked) {
    annotations[kStepAnnotation] = kNodeStepNames.at(static_cast<std::size_t>(mark.step));
    if (mark.began) annotations[kBeganAnnotation] = FormatTime(*mark.began);
  }
  Json spec{{"taints", Json::array()}};
  for (const JsonView taint : node["spec"]["taints"].Items()) {
    if (taint["key"].Text() != kube::kOutdatedTaint) spec["taints"].push_back(ToJson(taint));
  }
  if (mark.step == NodeStep::kPending || mark.InWave())
    spec["taints"].push_back({{"key", kube::kOutdatedTaint}, {"effect", "PreferNoSchedule"}});
  if (mark.InWave() && !node["spec"]["unschedulable"].IsTrue()) {
    spec["unschedulable"] = true;
    annotations[kOwnCordonAnnotation] = "true";
  } else if (!mark.InWave() && node["metadata"]["annotations"][kOwnCordonAnnotation]) {
    spec["unschedulable"] = nullptr;
    annotations[kOwnCordonAnnotation] = nullptr;
  }
  return Dump(
      {{"metadata", {{"resourceVersion", node["metadata"]["resourceVersion"].Text()}, {"annotations", annotations}}},
       {"spec", spec}});
}

}  // namespace

NodeMark MarkOn(const kube::Node& node) {
  const auto* name = std::ranges::find(kNodeStepNames, node.annotations.Get(kStepAnnotation));
  if (name == kNodeStepNames.end()) return {};
  return {static_cast<NodeStep>(name - kNodeStepNames.begin()), ParseTime(node.annotations.Get(kBeganAnnotation))};
}

Status SetMark(const kube::Client& api, const std::string& node, const std::string& uid, const NodeMark& mark) {
  // Kubernetes writes the node too, just after a cordon above all.
  constexpr int kAttempts = 10;
  Status written;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto json = api.Get({kube::kNodes, "", node});
    if (json && (*json)["metadata"]["uid"].Text() != uid) return {};
    written = json ? Status(api.Patch({kube::kNodes, "", node}, MarkPatch(json->Root(), mark))) : Status(json);
    if (written || written.error().NotFound()) return {};
    if (!written.error().Conflict()) break;
  }
  return written.error().Within("cannot mark node " + node);
}

}  // namespace ballast::cli
