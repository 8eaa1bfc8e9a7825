#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "common/rules/operations/demands.h"
#include "common/rules/quorum/placement/topology.h"

// Whether kube-scheduler would put a pod on a node without preempting anybody. Each doubt counts against the node.
namespace ballast::rules {

// Whether any of these nodes has room for a member's next pod.
struct RoomQuestion {
  std::string uid;  // of the member's pod
  std::vector<NodeId> nodes;
};

struct Room {
  std::optional<std::string> node;  // one that has room
  std::string why_none;
  bool judged = true;  // false if there may be room, and Ballast cannot tell
};

// The rules between a pod and the other pods of the cluster: affinity, anti-affinity either way, and spread.
class Neighbourhood {
 public:
  // Nothing for a namespace that is not known.
  using NamespaceLabels = std::function<std::optional<kube::Labels>(const std::string& ns)>;

  // `pods` are all the others. The topology and the demands must outlive it.
  Neighbourhood(const Topology& topology, const Demands& demands, std::span<const kube::PodPtr> pods,
                NamespaceLabels labels_of);

  // Why the pod's node rules, or those other pods, keep it from the node.
  Problem Check(NodeId node) const;

 private:
  using Counts = std::map<std::string, int, std::less<>>;  // by domain

  void Note(const kube::Pod& pod, const kube::Node& node);
  void NoteRepulsion(const kube::Pod& pod, const kube::Node& node);
  bool Selects(const PodTerm& term, const std::string& ns, const kube::Labels& labels, bool in_doubt) const;
  bool Eligible(const SpreadRule& rule, const kube::Node& node) const;
  Problem CheckAffinity(const kube::Node& node) const;
  Problem CheckSpread(const kube::Node& node) const;

  const Topology& topology_;
  const Demands& demands_;
  const NamespaceLabels labels_of_;
  std::map<std::pair<std::string, std::string>, std::string> closed_;  // by key and domain: the pod that closes it
  std::set<std::pair<std::string, std::string>> attractive_;
  bool any_attracts_ = false;
  std::vector<Counts> spread_;      // in step with the rules
  std::set<std::string> promised_;  // nodes on which a waiting pod has been nominated
};

// Why the node cannot take the pod. `drivers` are the CSI drivers of its volumes.
Problem Lacks(const Capacity& node, const Demands& pod, const std::set<std::string>& drivers);

}  // namespace ballast::rules
