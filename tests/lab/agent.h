#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/lab/cluster.h"

namespace ballast::lab {

inline constexpr int kAgentPort = 8180;  // agent N listens on this port plus N

struct AgentOptions {
  std::string kubelet_root;
  std::string node = "node";
  int number = 0;
  std::string kubeconfig;  // the administrator's when empty
  std::vector<std::string> flags;
  std::vector<std::string> environment;
};

Command AgentCommand(const Cluster& cluster, const AgentOptions& options);

// A running ballast-agent.
class Agent : public Service {
 public:
  Agent(const Cluster& cluster, const AgentOptions& options);

  void AwaitReady() { AwaitOk(Url("/readyz")); }
  std::string Url(const std::string& path) const;
  std::string Scrape() const;
  // `more_labels` is, for example, state="stuck".
  std::optional<double> Metric(const std::string& name, const std::string& ns, const std::string& claim,
                               const std::string& more_labels = {}) const;

 private:
  int port_;
};

}  // namespace ballast::lab
