#include "tests/lab/agent.h"

#include <fmt/core.h>

#include "tests/lab/await.h"

namespace ballast::lab {

Command AgentCommand(const Cluster& cluster, const AgentOptions& options) {
  Command command{{BinaryPath("ballast-agent"),
                   "--kubeconfig=" + (options.kubeconfig.empty() ? cluster.Kubeconfig() : options.kubeconfig),
                   "--node-name=" + options.node, "--kubelet-root=" + options.kubelet_root,
                   fmt::format("--metrics-listen=127.0.0.1:{}", kAgentPort + options.number)}};
  command.arguments.insert(command.arguments.end(), options.flags.begin(), options.flags.end());
  command.environment = options.environment;
  return command;
}

Agent::Agent(const Cluster& cluster, const AgentOptions& options)
    : Service(AgentCommand(cluster, options), cluster.Files().Write(fmt::format("agent-{}.log", options.number), "")),
      port_(kAgentPort + options.number) {}

std::string Agent::Url(const std::string& path) const { return fmt::format("http://127.0.0.1:{}{}", port_, path); }

std::string Agent::Scrape() const { return Must(Fetch(Url("/metrics"))).body; }

std::optional<double> Agent::Metric(const std::string& name, const std::string& ns, const std::string& claim,
                                    const std::string& more_labels) const {
  return MetricValue(Scrape(), fmt::format(R"({}{{namespace="{}",persistentvolumeclaim="{}"{}{}}})", name, ns, claim,
                                           more_labels.empty() ? "" : ",", more_labels));
}

}  // namespace ballast::lab
