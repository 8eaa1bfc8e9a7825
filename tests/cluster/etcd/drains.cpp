#include "tests/cluster/etcd/drains.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <map>

#include "common/base/text.h"
#include "tests/lab/await.h"

namespace ballast::lab {

Drain::Drain(const Cluster& cluster, const std::string& node)
    : node_(node),
      kubectl_(cluster.KubectlCommand({"drain", node, "--ignore-daemonsets"}),
               cluster.Files().Write("drain-" + node + ".log", "")) {}

bool Drain::Finished() {
  const auto exit_code = kubectl_.Wait(0s);
  if (exit_code.value_or(0) != 0) throw std::runtime_error("kubectl drain failed:\n" + Log());
  return exit_code.has_value();
}

int Drain::Refusals() const {
  return static_cast<int>(std::ranges::count_if(
      Split(Log(), '\n'), [](const std::string& line) { return line.find("will retry after") != std::string::npos; }));
}

int DrainAllAtOnce(const Cluster& cluster, const std::vector<std::string>& nodes, const EtcdWriter& writer,
                   const Maintenance& maintenance) {
  std::list<Drain> running;
  for (const std::string& node : nodes) running.emplace_back(cluster, node);
  int outages = 0;
  while (!running.empty()) {
    std::map<std::string, int> refusals;
    for (const Drain& drain : running) refusals[drain.Node()] = drain.Refusals();
    std::vector<std::string> down;
    Await("a node to be drained, and the other drains to be refused", [&] {
      running.remove_if([&](Drain& drain) {
        if (!drain.Finished()) return false;
        maintenance.power_off(down.emplace_back(drain.Node()));
        for (const Drain& other : running) refusals[other.Node()] = other.Refusals();
        return true;
      });
      return !down.empty() && std::ranges::all_of(running, [&](const Drain& drain) {
        return drain.Refusals() > refusals[drain.Node()];
      });
    });
    if (!writer.Writes(maintenance.write_patience)) ++outages;
    for (const std::string& node : down) {
      maintenance.power_on(node);
      cluster.Kubectl({"uncordon", node});
    }
  }
  return outages;
}

void ExpectNoWriteLost(EtcdWriter& writer) {
  const EtcdWriter::Report report = writer.Finish();
  EXPECT_GT(report.acknowledged, 0);
  EXPECT_EQ(report.missing, 0);
  fmt::print("{} writes acknowledged, {} missing, longest pause {}\n", report.acknowledged, report.missing,
             FormatDuration(report.longest_pause));
}

}  // namespace ballast::lab
