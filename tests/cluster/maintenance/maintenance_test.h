#pragma once

#include "common/base/system/files.h"
#include "common/base/text.h"
#include "tests/support/ballast_test.h"

// For the plugin's two commands that change a cluster. They run as the administrator.
namespace ballast::lab {

inline Command PluginCommand(const Cluster& cluster, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), BinaryPath("kubectl-ballast"));
  return {std::move(arguments), {"KUBECONFIG=" + cluster.Kubeconfig()}};
}

inline CommandOutput RunPlugin(const Cluster& cluster, std::vector<std::string> arguments) {
  return Must(RunCommand(PluginCommand(cluster, std::move(arguments)), 5min));
}

// Runs the plugin until it has printed these words, and kills it there.
inline void InterruptAt(const Cluster& cluster, std::vector<std::string> arguments, const std::string& words) {
  Service plugin(PluginCommand(cluster, std::move(arguments)), cluster.Files().Write("plugin.log", ""));
  Await(words, [&] { return !plugin.Running() || plugin.Log().find(words) != std::string::npos; }, 2min);
  plugin.Stop(SIGKILL);
  EXPECT_THAT(plugin.Log(), testing::HasSubstr(words));
}

inline std::string ClaimUidOf(const kube::Client& api, const kube::Object& pod) {
  return Must(api.Get({kube::kClaims, pod.ns, "data-" + pod.name}))["metadata"]["uid"].String();
}

}  // namespace ballast::lab
