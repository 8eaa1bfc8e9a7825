#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"

// Finds Ballast's own parts, whatever the release is called and wherever it is.
namespace ballast::cli {

struct OwnPod : kube::Pod {
  std::string component;  // extender, agent or guard
  int metrics_port = 0;
  int webhook_port = 0;
  std::string guard_state;
  bool released = false;      // a guard that its budget leaves out
  Problem scheduler_trouble;  // of the scheduler that is bundled with an extender
  bool has_scheduler = false;
};

// In `ns`, or in every namespace when that is empty. An empty `component` means all.
std::vector<OwnPod> OwnPods(const ClusterView& cluster, const std::string& ns, const std::string& component);

// Why none of the bundled schedulers is Ready, if there are any.
std::optional<Finding> SchedulerDown(const std::vector<OwnPod>& extenders);

struct Webhook {
  std::string configuration;
  bool fails_closed = false;
  bool sees_updates = false;
  std::string ns;  // of its Service; the manual's if it has none
};

// `name` is such as pod or eviction. Nothing when it is not registered.
Result<std::optional<Webhook>> FindWebhook(const kube::Client& api, const std::string& name);

// Whether the API server gets an answer from the eviction webhook for this namespace. It asks, as a dry run, to evict a
// pod that does not exist. An error with status 403 means that we may not ask. A webhook that fails open always passes.
Status ProbeEvictions(const kube::Client& api, const std::string& ns);

}  // namespace ballast::cli
