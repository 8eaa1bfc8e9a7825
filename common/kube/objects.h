#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/kube/node_rules.h"
#include "common/kube/object.h"
#include "common/kube/selectors.h"

// What the quorum and primary rules need of Kubernetes' own objects, and no more.
namespace ballast::kube {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
// On a node that is to be replaced, and should get no primary.
inline constexpr const char* kOutdatedTaint = "ballast.dev/outdated";

// The annotations, with their values, that keep cluster-autoscaler and Karpenter from removing a pod's node.
inline constexpr std::array<Labels::Entry, 2> kKeepOffAnnotations{
    {{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}, {"karpenter.sh/do-not-disrupt", "true"}}};

// The two resources by which the scheduler balances nodes.
struct Resources {
  std::int64_t milli_cpu = 0;
  Bytes memory;
};

struct Pod : Object {
  enum class Phase { kPending, kRunning, kFinished, kUnknown };

  SharedText owner_kind;  // of its controller; a kind outside apps/v1 and batch/v1 is followed by its API version
  SharedText owner_name;
  std::string node;
  std::string nominated_node;
  std::string ip;
  SharedText scheduler_name;
  std::vector<std::string> claims;
  std::shared_ptr<const NodeRules> node_rules;  // kept only while it has no node
  // Of a StatefulSet's pod that has a node. Admission may have added some that its template lacks.
  std::shared_ptr<const std::vector<Toleration>> tolerations;
  // Its required anti-affinity terms, as JSON. Only a repair reads them, and replicas share the one text.
  SharedText anti_affinity;
  Resources requests;
  WallTime ready_since;
  std::optional<WallTime> marked_for_disruption;  // the DisruptionTarget condition, which can be stale
  std::int32_t priority = 0;
  Phase phase = Phase::kPending;
  bool has_ephemeral_volume = false;  // whose claim has the pod's name in front, and goes with it
  bool ready = false;
  bool stopped = false;        // none of its containers runs
  bool cannot_pull = false;    // the image of one of them
  bool unschedulable = false;  // a scheduler has tried it, and found no node

  // Its place in a StatefulSet.
  std::optional<int> Ordinal() const;
  // Whether that StatefulSet controls it, or would adopt it by its name.
  bool BelongsTo(std::string_view stateful_set) const;
  // Its controller's name, with a ReplicaSet's Deployment in the ReplicaSet's place.
  std::string_view Workload() const;
  bool IsEphemeral(const std::string& claim) const { return has_ephemeral_volume && claim.starts_with(name + "-"); }
  bool AwaitsNode() const { return node.empty() && !deleting && phase == Phase::kPending; }
};

struct Node : Object {
  bool ready = false;
  bool draining = false;      // cordoned or leaving. Tools cordon whole pools, so a cordon alone is no drain
  bool leaving = false;       // a tool is removing it now
  bool outdated = false;      // a tool means to replace it
  bool under_strain = false;  // out of service, or short of something, so that it takes no new pod
  std::vector<Taint> taints;  // but for those that come and go with a cordon, a drain or the node's conditions
  Resources allocatable;
};

struct Claim : Object {
  std::string volume;
  std::string selected_node;
};

struct Volume : Object {
  NodeSelector node_affinity;
};

struct StatefulSet : Object {
  int replicas = 1;
  int first_ordinal = 0;
  LabelSelector selector;
  Labels pod_labels;
  Labels pod_annotations;
  std::vector<std::string> claim_templates;
  NodeRules node_rules;
  bool names_node = false;  // so no scheduler places its pods
  Duration min_ready{};
  std::string update_revision;
  std::vector<std::string> images;  // of its containers, without registry, path, tag and digest: "postgres"
  bool on_delete = false;           // its updateStrategy
  bool recreates = false;           // that too: it stops every pod before it makes a new one
  bool ordered = true;              // it makes a pod only once all before it are Ready
  int held_back = 0;                // so many of its first pods come back from the old template
  bool observed = true;             // update_revision belongs to the current template
  std::string owner;                // "Kind name"; empty for none

  // Whether its pod was made from an earlier template.
  bool Outdates(const Pod& pod) const;
  // Whether that pod would be made from the earlier template again.
  bool HoldsBack(const Pod& pod) const {
    return Outdates(pod) && pod.Ordinal().value_or(0) - first_ordinal < held_back;
  }
  bool Runs(std::string_view image) const;
  bool ManagedByOperator() const {
    return labels.Get("app.kubernetes.io/managed-by").find("operator") != std::string_view::npos;
  }
};

struct Budget : Object {
  std::optional<LabelSelector> selector;  // none selects no pod
  bool observed = false;                  // the status belongs to the current spec
  int disruptions_allowed = 0;
  int current_healthy = 0;
  int desired_healthy = 0;
  bool always_allows_unhealthy = false;
};

using ObjectPtr = std::shared_ptr<const Object>;
using PodPtr = std::shared_ptr<const Pod>;
using NodePtr = std::shared_ptr<const Node>;
using StatefulSetPtr = std::shared_ptr<const StatefulSet>;
using BudgetPtr = std::shared_ptr<const Budget>;

Pod ParsePod(JsonView json);
// Also keeps the annotations with these keys.
Pod ParsePodKeeping(JsonView json, const std::vector<std::string>& annotations);
Node ParseNode(JsonView json);
Claim ParseClaim(JsonView json);
Volume ParseVolume(JsonView json);
StatefulSet ParseStatefulSet(JsonView json);
Budget ParseBudget(JsonView json);
// Metadata with Ballast's and Cozystack's annotations.
Object ParseAnnotated(JsonView json);

}  // namespace ballast::kube
