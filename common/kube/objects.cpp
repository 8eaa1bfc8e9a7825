#include "common/kube/objects.h"

#include <algorithm>
#include <array>

#include "common/base/json_view.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"
#include "common/kube/resource.h"

namespace ballast::kube {
namespace {

constexpr std::string_view kConditionTaints = "node.kubernetes.io/";
constexpr std::string_view kBallast = "ballast.dev/";
constexpr std::string_view kCozystack = "scheduler.cozystack.io/";
constexpr std::string_view kAutoresizer = "resize.topolvm.io/";

int IntOr(JsonView json, int fallback) { return static_cast<int>(json.Int().value_or(fallback)); }

std::string ImageName(std::string_view reference) {
  const std::string_view name = reference.substr(reference.rfind('/') + 1);
  return std::string(name.substr(0, name.find_first_of(":@")));
}

void AddResources(JsonView list, Resources& sum) {
  // Bounded, so that no sum over a node's pods can overflow.
  constexpr std::int64_t kMost = std::int64_t{1} << 48;
  if (const JsonView text = list["cpu"]) {
    if (const auto cpu = ParseMilliQuantity(text.Text()))
      sum.milli_cpu = std::min(kMost, sum.milli_cpu + std::clamp<std::int64_t>(*cpu, 0, kMost));
  }
  if (const JsonView text = list["memory"]) {
    if (const auto memory = ParseQuantity(text.Text()))
      sum.memory.count = std::min(kMost, sum.memory.count + std::clamp<std::int64_t>(memory->count, 0, kMost));
  }
}

// Nothing says which container is the application, so any of them may be. Native sidecars are declared not to be.
bool NoContainerRuns(JsonView json, const Pod& pod) {
  return std::ranges::all_of(json["spec"]["containers"].Items(), [&](JsonView container) {
    const JsonView state = json["status"]["containerStatuses"].Find("name", container["name"].Text())["state"];
    return state["waiting"] || state["terminated"] ||
           (!state["running"] && !pod.ready && pod.phase == Pod::Phase::kPending);
  });
}

bool CannotPull(JsonView container_statuses) {
  constexpr std::array kReasons{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"};
  return std::ranges::any_of(container_statuses.Items(), [&](JsonView container) {
    return std::ranges::find(kReasons, container["state"]["waiting"]["reason"].Text()) != kReasons.end();
  });
}

Pod::Phase ParsePhase(std::string_view phase) {
  if (phase.empty() || phase == "Pending") return Pod::Phase::kPending;
  if (phase == "Running") return Pod::Phase::kRunning;
  return phase == "Succeeded" || phase == "Failed" ? Pod::Phase::kFinished : Pod::Phase::kUnknown;
}

void ReadConditions(JsonView conditions, Pod& pod) {
  for (const JsonView condition : conditions.Items()) {
    const std::string_view type = condition["type"].Text();
    const bool holds = condition["status"].Text() == "True";
    const auto since = [&] { return ParseTime(condition["lastTransitionTime"].Text()).value_or(pod.created); };
    if (type == "Ready" && holds) {
      pod.ready = true;
      pod.ready_since = since();
    } else if (type == "DisruptionTarget" && holds) {
      pod.marked_for_disruption = since();
    } else if (type == "PodScheduled" && !holds) {
      pod.unschedulable = condition["reason"].Text() != "SchedulingGated";
    }
  }
}

void NoteTaint(Taint taint, Node& node) {
  constexpr std::array kLeaving{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption",
                                "medik8s.io/drain"};
  const std::string& key = taint.key;
  // kured's key is the user's choice, and as a rule has its name.
  node.outdated = node.outdated || key == kOutdatedTaint || key == "node.cluster.x-k8s.io/outdated-revision" ||
                  (key == "eks.amazonaws.com/nodegroup" && taint.value == "unschedulable") ||
                  key.find("kured") != std::string::npos;
  if (std::ranges::count(kLeaving, key) > 0 || key.starts_with("aws-node-termination-handler/")) {
    node.leaving = true;
  } else if (key == "node.kubernetes.io/unschedulable") {
    node.draining = true;
  } else if (!key.starts_with(kConditionTaints)) {
    node.taints.push_back(std::move(taint));
  } else if (key.ends_with("-pressure") || key.ends_with("/out-of-service") || key.ends_with("/network-unavailable")) {
    node.under_strain = true;
  }
}

}  // namespace

std::optional<int> Pod::Ordinal() const {
  auto number = ParseInt(labels.Get("apps.kubernetes.io/pod-index"));
  if (!number && owner_kind == "StatefulSet") number = ParseInt(std::string_view(name).substr(name.rfind('-') + 1));
  return number && *number >= 0 && *number <= INT32_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::string_view Pod::Workload() const {
  const std::string_view owner = owner_name.View();
  const std::string hash = "-" + std::string(labels.Get("pod-template-hash"));
  return owner.ends_with(hash) ? owner.substr(0, owner.size() - hash.size()) : owner;
}

bool Pod::BelongsTo(std::string_view stateful_set) const {
  if (!owner_kind.View().empty()) return owner_kind == "StatefulSet" && owner_name == stateful_set;
  const std::size_t dash = name.rfind('-');
  return dash != std::string::npos && name.substr(0, dash) == stateful_set && ParseInt(name.substr(dash + 1));
}

bool StatefulSet::Outdates(const Pod& pod) const {
  return !update_revision.empty() && pod.labels.Get("controller-revision-hash") != update_revision;
}

bool StatefulSet::Runs(std::string_view image) const { return std::ranges::find(images, image) != images.end(); }

// The last is for a class key that lacks its prefix, so that the slip can be reported.
Object ParseAnnotated(JsonView json) { return ParseObject(json, {kBallast, kCozystack, "scheduling"}); }

Pod ParsePod(JsonView json) { return ParsePodKeeping(json, {}); }

Pod ParsePodKeeping(JsonView json, const std::vector<std::string>& annotations) {
  const JsonView spec = json["spec"];
  const JsonView status = json["status"];
  Pod pod{ParseObject(json, {kBallast, kCozystack, "kubernetes.io/config.mirror", kKeepOffAnnotations[0].first,
                             kKeepOffAnnotations[1].first})};
  for (const std::string& key : annotations) {
    if (const JsonView value = json["metadata"]["annotations"][key]) pod.annotations.Set(key, value.Text());
  }
  for (const JsonView owner : json["metadata"]["ownerReferences"].Items()) {
    if (!owner["controller"].IsTrue()) continue;
    std::string kind = owner["kind"].String();
    // Other API groups have kinds named StatefulSet too.
    if (const std::string version = owner["apiVersion"].String(); version != "apps/v1" && version != "batch/v1")
      kind += "." + version;
    pod.owner_kind = kind;
    pod.owner_name = owner["name"].Text();
  }
  pod.node = spec["nodeName"].Text();
  pod.nominated_node = status["nominatedNodeName"].Text();
  pod.ip = status["podIP"].Text();
  pod.scheduler_name = spec["schedulerName"].Text();
  pod.priority = IntOr(spec["priority"], 0);
  for (const JsonView volume : spec["volumes"].Items()) {
    if (const JsonView claim = volume["persistentVolumeClaim"]) pod.claims.push_back(claim["claimName"].String());
    if (!volume["ephemeral"]) continue;
    pod.claims.push_back(pod.name + "-" + volume["name"].String());
    pod.has_ephemeral_volume = true;
  }
  if (pod.node.empty()) {
    pod.node_rules = std::make_shared<const NodeRules>(ParseNodeRules(spec));
  } else if (pod.owner_kind == kStatefulSets.kind) {
    std::vector<Toleration> tolerations = ParseTolerations(spec);
    // Every pod has some of these, and Node::taints has none.
    std::erase_if(tolerations, [](const Toleration& each) { return each.key.starts_with(kConditionTaints); });
    if (!tolerations.empty()) pod.tolerations = std::make_shared<const std::vector<Toleration>>(std::move(tolerations));
  }
  for (const JsonView container : spec["containers"].Items())
    AddResources(container["resources"]["requests"], pod.requests);
  if (const JsonView terms = spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"])
    pod.anti_affinity = terms.Dump();
  pod.phase = ParsePhase(status["phase"].Text());
  ReadConditions(status["conditions"], pod);
  pod.stopped = NoContainerRuns(json, pod);
  pod.cannot_pull =
      !pod.ready && (CannotPull(status["containerStatuses"]) || CannotPull(status["initContainerStatuses"]));
  return pod;
}

Node ParseNode(JsonView json) {
  Node node{ParseObject(json, {kBallast})};
  node.ready = ConditionIsTrue(json, "Ready");
  node.draining = json["spec"]["unschedulable"].IsTrue();
  node.leaving = node.deleting || ConditionIsTrue(json, "DrainInProgress") ||
                 ConditionIsTrue(json, "GracefulNodeShutdownInProgress");
  node.outdated = ConditionIsTrue(json, "MaintenancePlanned");
  for (const JsonView item : json["spec"]["taints"].Items()) NoteTaint(ParseTaint(item), node);
  node.draining = node.draining || node.leaving;
  AddResources(json["status"]["allocatable"], node.allocatable);
  return node;
}

Claim ParseClaim(JsonView json) {
  return {ParseObject(json, {kBallast, kAutoresizer}), json["spec"]["volumeName"].String(),
          json["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].String()};
}

Volume ParseVolume(JsonView json) {
  Volume volume{ParseObject(json)};
  if (auto reach = ParseNodeSelector(json["spec"]["nodeAffinity"]["required"]))
    volume.node_affinity = *std::move(reach);
  return volume;
}

StatefulSet ParseStatefulSet(JsonView json) {
  const JsonView spec = json["spec"];
  StatefulSet set{ParseObject(json, {kBallast, kCozystack, kAutoresizer}), IntOr(spec["replicas"], 1),
                  IntOr(spec["ordinals"]["start"], 0)};
  if (auto selector = ParseLabelSelector(spec["selector"])) set.selector = *std::move(selector);
  Object pod = ParseAnnotated(spec["template"]);
  set.pod_labels = std::move(pod.labels);
  set.pod_annotations = std::move(pod.annotations);
  for (const JsonView claim : spec["volumeClaimTemplates"].Items())
    set.claim_templates.push_back(claim["metadata"]["name"].String());
  set.names_node = !spec["template"]["spec"]["nodeName"].Text().empty();
  set.min_ready = IntOr(spec["minReadySeconds"], 0) * 1s;
  set.update_revision = json["status"]["updateRevision"].Text();
  const JsonView strategy = spec["updateStrategy"];
  set.on_delete = strategy["type"].Text() == "OnDelete";
  set.recreates = strategy["type"].Text() == "Recreate";
  set.ordered = spec["podManagementPolicy"].Text() != "Parallel";
  // Without a rollingUpdate block the controller goes by its count of old pods, which leaves out the one that has gone.
  if (strategy["type"].Text() == "RollingUpdate") {
    set.held_back = strategy["rollingUpdate"] ? IntOr(strategy["rollingUpdate"]["partition"], 0)
                                              : std::max(IntOr(json["status"]["currentReplicas"], 0), 1) - 1;
  }
  set.observed = json["status"]["observedGeneration"].Int().value_or(0) >= set.generation;
  if (const JsonView owner = json["metadata"]["ownerReferences"].At(0))
    set.owner = owner["kind"].String() + " " + owner["name"].String();
  set.node_rules = ParseNodeRules(spec["template"]["spec"]);
  for (const JsonView container : spec["template"]["spec"]["containers"].Items())
    set.images.push_back(ImageName(container["image"].Text()));
  return set;
}

Budget ParseBudget(JsonView json) {
  const JsonView status = json["status"];
  Budget budget{ParseObject(json)};
  if (const JsonView selector = json["spec"]["selector"]) {
    if (auto parsed = ParseLabelSelector(selector)) budget.selector = *std::move(parsed);
  }
  budget.observed = status["observedGeneration"].Int().value_or(0) >= budget.generation;
  budget.disruptions_allowed = IntOr(status["disruptionsAllowed"], 0);
  budget.current_healthy = IntOr(status["currentHealthy"], 0);
  budget.desired_healthy = IntOr(status["desiredHealthy"], 0);
  budget.always_allows_unhealthy = json["spec"]["unhealthyPodEvictionPolicy"].Text() == "AlwaysAllow";
  return budget;
}

}  // namespace ballast::kube
