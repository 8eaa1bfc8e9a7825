#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/api/replica_group.h"
#include "common/api/scheduling_class.h"
#include "common/kube/objects.h"
#include "common/profiles/catalogue.h"
#include "common/profiles/report.h"

namespace ballast::profiles {

class OperatorObject;
class PodSet;
struct Profile;
using OperatorObjectPtr = std::shared_ptr<const OperatorObject>;

// Everything that is known about one group, before any of it is judged. groups::FactsOf gathers it from a snapshot.
struct Facts {
  api::GroupPtr group;
  bool stored = true;                                       // false for a group that Ballast has yet to make
  const Profile* profile = nullptr;                         // null for a name that this version does not know
  api::ClassPtr scheduling_class;                           // null if the group names none, or it does not exist
  std::vector<kube::PodPtr> pods;                           // its members
  std::vector<kube::StatefulSetPtr> sets;                   // those that make them
  std::map<std::string, kube::NodePtr, std::less<>> nodes;  // of the pods; null for a node that does not exist
  std::set<std::string> terminating_claims;                 // of the pods
  OperatorObjectPtr operator_object;                        // null if there is none
  ReportPtr report;                                         // null if the members have not been asked
  std::vector<api::Hold> holds;                             // those that have not lapsed
  bool one_set_at_a_time = false;                           // says the convention of its StatefulSets
  Needs needs = Needs::kUnknown;                            // says the catalogue
  WallTime now;
  std::shared_ptr<const Profile> kept_profile;          // keeps `profile` alive, if a user wrote it
  std::vector<std::shared_ptr<const PodSet>> pod_sets;  // those that make its pods in place of StatefulSets
};

}  // namespace ballast::profiles
