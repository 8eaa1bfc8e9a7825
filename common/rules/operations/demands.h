#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/kube/node_rules.h"

// What a pod asks of a node and of its neighbours, and what a node has, as kube-scheduler reads them.
namespace ballast::rules {

// In thousandths, by the resource's name. Each pod takes one of "pods".
using Amounts = std::map<std::string, std::int64_t>;

void Add(Amounts& sum, const Amounts& more);
// Each amount becomes the larger of the two.
void Raise(Amounts& amounts, const Amounts& other);

struct HostPort {
  std::int64_t port = 0;
  std::string protocol;
  std::string address;  // empty for all

  bool Clashes(const HostPort& other) const;
};

// A required term of a pod's affinity or anti-affinity.
struct PodTerm {
  std::string key;
  std::optional<kube::LabelSelector> pods;  // none selects no pod
  std::vector<std::string> namespaces;
  std::optional<kube::LabelSelector> namespace_selector;
};

// A topology spread constraint with DoNotSchedule.
struct SpreadRule {
  PodTerm term;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;
};

struct Demands {
  std::string ns;
  kube::Labels labels;
  Amounts requests;
  std::vector<HostPort> ports;
  int disks = 0;  // its volumes that may count towards a node's limit
  kube::NodeRules node_rules;
  std::vector<PodTerm> affinity;
  std::vector<PodTerm> anti_affinity;
  std::vector<SpreadRule> spread;
  Problem unjudged;  // what else it asks for: "has a hostPath volume"
  // It has an emptyDir and no claim. Beside a claim, an emptyDir is taken to be scratch space.
  bool data_in_empty_dir = false;
};

// From a pod or a pod template. Of a running pod that is being resized, it takes the larger figures.
Demands ParseDemands(JsonView pod);
// From a list of required terms of a pod in that namespace.
Result<std::vector<PodTerm>> ParsePodTerms(JsonView terms, const std::string& ns, const kube::Labels& own_labels);

// A node as the API server has it now, with the pods on it.
struct Capacity {
  Amounts allocatable;
  Amounts requested;
  std::vector<HostPort> ports;
  std::vector<kube::Taint> taints;  // all of them, also those for pressure
  int disks = 0;
  // Its CSI drivers, and how many volumes each can attach. Without a CSINode, the scheduler knows of no limit.
  std::optional<std::map<std::string, std::optional<std::int64_t>>> drivers;

  void AddPod(const Demands& pod);
};

Capacity ParseCapacity(JsonView node);
void ReadDrivers(JsonView csi_node, Capacity& capacity);

}  // namespace ballast::rules
