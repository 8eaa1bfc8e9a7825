#pragma once

#include <string>
#include <vector>

#include "tests/lab/cluster.h"

// Ballast's own parts in the lab, wired as the chart wires them.
namespace ballast::lab {

inline constexpr const char* kSchedulerName = "ballast-scheduler";
inline constexpr int kExtenderPort = 8888;  // replica N listens on each port plus N
inline constexpr int kWebhookPort = 9443;
inline constexpr int kMetricsPort = 8080;

struct ExtenderOptions {
  int replica = 0;
  std::string kubeconfig;  // the administrator's when empty
  std::vector<std::string> flags;
  std::vector<std::string> environment;
};

class Extender : public Service {
 public:
  explicit Extender(const Cluster& cluster, const ExtenderOptions& options = {});

  void AwaitReady() { AwaitOk(MetricsUrl("/readyz")); }
  std::string SchedulerUrl(const std::string& path) const;
  std::string WebhookUrl(const std::string& path) const;
  std::string MetricsUrl(const std::string& path = "/metrics") const;
  std::optional<double> Metric(const std::string& series) const;
  // Whether it allows an eviction, asked directly, so that nothing is evicted.
  bool Allows(const std::string& ns, const std::string& pod, bool dry_run = false) const;

 private:
  int replica_;
};

struct SchedulerOptions {
  std::string name = kSchedulerName;
  int extender_port = kExtenderPort;  // 0 for a stock scheduler
  bool node_cache_capable = true;
  bool leader_election = false;
  int replica = 0;
  int percentage_of_nodes_to_score = 100;  // 0 for the scheduler's default
  bool ignorable = false;                  // it goes on without the extender after an error
};

// A real kube-scheduler.
Service StartScheduler(const Cluster& cluster, const SchedulerOptions& options = {});

// Points the webhooks at a loopback port, and waits until the API server calls them. They match more deletes and
// updates than the chart's do, so that tests see the extender's own answer to those.
void RegisterWebhooks(const Cluster& cluster, int port = kWebhookPort);
// The validating webhooks exactly as the chart renders them by default, but for their address.
void RegisterChartWebhooks(const Cluster& cluster);
void RemoveWebhooks(const Cluster& cluster);

}  // namespace ballast::lab
