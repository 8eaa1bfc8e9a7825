#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/groups/snapshot.h"

// Which StatefulSets run one application together, and so must share one group.
namespace ballast::groups {

struct JoinedSets {
  std::string key;                         // tells this join from the others of its namespace; stored on the group
  std::string name;                        // for a new group
  std::vector<kube::StatefulSetPtr> sets;  // by name
  bool by_annotation = false;
};

// Whether Ballast makes a group for it: it is not ignored, and neither an operator's object nor a written group
// stands for it.
bool StandsForItself(const Snapshot& cluster, const kube::StatefulSet& set);

// Nothing for a StatefulSet that stands alone. The annotation comes first, then a convention, then the member list.
// A cluster's own id also joins what a convention keeps apart.
std::optional<JoinedSets> JoinOf(const Snapshot& cluster, const kube::StatefulSetPtr& set);

// What joins a StatefulSet with others by its labels: its ApplicationProfile, or else the catalogue.
std::optional<profiles::CatalogueEntry> ConventionOf(const Snapshot& cluster, const kube::StatefulSet& set);

// One selector for the pods of them all. It may match others too, which ownership then leaves out.
kube::LabelSelector CommonSelector(const std::vector<kube::StatefulSetPtr>& sets);

}  // namespace ballast::groups
