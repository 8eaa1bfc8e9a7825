#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/lab/provisioner.h"
#include "tests/lab/service.h"
#include "tests/lab/simulated_kubelet.h"

// A rehearsal of the manual's upgrade, for its test and for the benchmark that compares it with one node at a time.
namespace ballast::lab {

// The `sh` blocks of a page of the manual, in order.
std::vector<std::string> ShellBlocksOf(const std::string& page);
// With `sh`, in the lab's folder, as the administrator, and with the plugin and that folder on the PATH.
CommandOutput RunScript(const Cluster& cluster, const std::string& script, Duration timeout);

// Follows every change of a namespace's pods, and notes each moment at which an app has no Ready majority.
class QuorumWatch {
 public:
  // `sizes` is by the pods' app label. All of them must be Ready by now.
  QuorumWatch(const kube::Client& api, const std::string& ns, std::map<std::string, int> sizes);

  std::set<std::string> Lost() const;
  // How often a Ready member stopped being so.
  int Departures() const;

 private:
  mutable std::mutex mutex_;
  const std::map<std::string, int> sizes_;
  std::map<std::string, int> ready_;
  std::set<std::string> lost_;
  int departures_ = 0;
  kube::Cache<kube::Pod> pods_;
};

// 60 nodes in three zones, and 40 groups whose members take a second to become Ready. Ballast must be running. It goes
// on placing the members, but its validating webhooks are removed, so that only the script keeps their quorums.
class RollingUpgrade {
 public:
  static constexpr int kNodes = 60;
  static constexpr int kGroups = 40;

  struct Outcome {
    CommandOutput script;
    int rounds = 0;
    std::multiset<std::string> upgraded;
    std::set<std::string> lost_quorum;
    int departures = 0;
    Duration time{};
  };

  RollingUpgrade(const Cluster& cluster, SimulatedKubelet& kubelet, std::string ns);

  // The script calls upgrade-nodes, which fails if a member is still on one of its nodes.
  Outcome Run(const std::string& script, Duration timeout) const;

 private:
  const Cluster& cluster_;
  const std::string ns_;
  Provisioner local_;
  std::map<std::string, int> sizes_;
};

}  // namespace ballast::lab
