#pragma once

#include <string>

#include "common/kube/objects.h"

namespace ballast::profiles {

// What the catalogue has for reports to people. No rule reads it.
struct CatalogueNotes {
  std::string application;  // empty if the catalogue does not name it
  bool minor = false;
  bool no_vote = false;
};

// Sidecars do not count.
CatalogueNotes NotesOn(const kube::StatefulSet& set);

}  // namespace ballast::profiles
