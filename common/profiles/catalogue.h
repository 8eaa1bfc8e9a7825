#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/application_profile.h"
#include "common/kube/objects.h"

// What is known about applications without asking them. data/catalogue.yaml has the entries, and explains their fields.
namespace ballast::profiles {

// The strictest first. A workload that is not listed is taken to vote, which is the careful side.
enum class Needs { kShards, kMajority, kUnknown, kStandbys, kCopies, kNone };

struct CatalogueEntry {
  std::string name;
  std::string profile;
  Needs needs = Needs::kUnknown;
  std::vector<api::Recognition> ways;
  std::vector<std::string> owners;
  std::vector<std::string> join_by;
  bool one_set_at_a_time = false;

  bool Matches(const kube::StatefulSet& set, bool by_sidecars = true) const;
};

const std::vector<CatalogueEntry>& Catalogue();

bool Recognises(const api::Recognition& way, const kube::StatefulSet& set, bool by_sidecars = true);

}  // namespace ballast::profiles
