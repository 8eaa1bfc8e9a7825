#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/base/result.h"

// Finds the API server and our credentials, in kubeconfigs or the pod's service account. It makes no network call.
namespace ballast::kube {

// Text that is given in place, or kept in a file that may be replaced while we run.
struct Material {
  std::string text;
  std::string file;

  bool empty() const { return text.empty() && file.empty(); }
  Result<std::string> Read() const;
};

// How to reach the API server, and as whom.
struct Config {
  std::string server;
  std::string server_name;
  bool skip_verification = false;
  Material ca;
  Material certificate;
  Material key;
  Material token;
  std::string ns = "default";
  std::set<std::string> unsupported;  // the fields that kubectl can follow and Client cannot
};

struct ConfigSource {
  std::string kubeconfig;  // else $KUBECONFIG, else the pod's service account
  std::string context;     // else the current one
  bool try_home = false;   // ~/.kube/config comes before the service account, as for kubectl
};

// The kubeconfigs to merge; none means the service account.
std::vector<std::string> KubeconfigPaths(const ConfigSource& source);
Result<Config> LoadConfig(const ConfigSource& source);

// Merges the files as kubectl does: the first to define a name wins.
Result<Config> LoadKubeconfigs(const std::vector<std::string>& paths, const std::string& context);
Result<Config> InClusterConfig(const std::string& host, const std::string& port, const std::string& account_folder);

}  // namespace ballast::kube
