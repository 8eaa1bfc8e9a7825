#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/lab/cluster.h"
#include "tests/lab/etcd.h"

namespace ballast::lab {

// A real `kubectl drain`, in the background.
class Drain {
 public:
  Drain(const Cluster& cluster, const std::string& node);

  const std::string& Node() const { return node_; }
  // Throws if kubectl has failed.
  bool Finished();
  // How often it has been told to wait.
  int Refusals() const;
  std::string Log() const { return kubectl_.Log(); }

 private:
  std::string node_;
  Service kubectl_;
};

struct Maintenance {
  std::function<void(const std::string& node)> power_off = [](const std::string&) {};
  std::function<void(const std::string& node)> power_on = [](const std::string&) {};
  Duration write_patience = 60s;
};

// Starts every drain at once. A drained node stays down until each other drain has finished or has been refused since,
// and a write has been tried. Then it returns and is uncordoned. The result is how often writing was impossible.
int DrainAllAtOnce(const Cluster& cluster, const std::vector<std::string>& nodes, const EtcdWriter& writer,
                   const Maintenance& maintenance);

// Stops the writer, expects every acknowledged write on every voter, and prints the figures.
void ExpectNoWriteLost(EtcdWriter& writer);

}  // namespace ballast::lab
