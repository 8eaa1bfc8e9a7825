#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/cluster/inventory.h"
#include "cli/output/progress.h"

namespace ballast::cli {

inline constexpr const char* kDumpHelp =
    "Read what kubectl get -o yaml or -o json saved: files, folders, or - for standard input";

// A cluster as `kubectl get -o yaml` or `-o json` saved it.
struct SavedCluster {
  Inventory objects;
  std::set<kube::Resource> kinds;        // those that it has an object of, or a list that says that it is empty
  std::vector<std::string> passed_over;  // the files in folders that gave no object; those with a cause first
};

// A path is a file, a folder with .yaml, .yml and .json files at any depth, or "-" for standard input. Of two objects
// with one name, the later counts. In a folder, a fault is an error only in a file that is seen to hold objects.
Result<SavedCluster> ReadDump(const std::vector<std::string>& paths, const profiles::Registry& registry,
                              Progress& progress);

}  // namespace ballast::cli
