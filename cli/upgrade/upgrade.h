#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/plan/plan.h"
#include "cli/poll.h"
#include "cli/upgrade/schedule.h"

namespace ballast::cli {

struct UpgradeSettings {
  std::string command;  // shell text
  int max_nodes = 0;
  Duration timeout{};  // of each wait
};

// Carries out an upgrade that the user has agreed to: one wave, a new plan, and so on.
class Upgrade {
 public:
  Upgrade(Session& session, UpgradeSettings settings, Remainder left);

  // kFoundFault if only blocked nodes are left, or the time is up. The nodes' marks let a later run go on.
  Result<Exit> Run();

 private:
  struct Wave {
    std::map<std::string, std::string> nodes;  // their UIDs, by name
    NodeStep step = NodeStep::kPending;        // of the node that is least far
    std::set<std::string> disturbed;           // the subjects of the limits that must be at rest afterwards
    std::vector<Outage> down;
  };

  // All of these return what was still in the way when they gave up.
  Result<Obstacles> Begin();
  Result<Obstacles> Choose(Wave& wave);
  Result<Obstacles> Take(const Wave& wave);
  Result<Obstacles> Drain(const Wave& wave);
  Result<Obstacles> RunCommand(const Wave& wave);
  Result<Obstacles> AwaitReady(const Wave& wave);
  Result<Obstacles> AwaitRest(const Wave& wave);
  Result<Obstacles> Mark(const std::map<std::string, std::string>& nodes, NodeStep step);
  Result<Obstacles> End();
  void Say(const std::string& text);

  Session& session_;
  const UpgradeSettings settings_;
  Remainder left_;
  std::size_t done_ = 0;
  std::optional<std::set<std::string>> unsettled_at_first_;
  int waves_ = 0;
};

// Why the shell would not run it with the nodes after it.
Problem CheckCommand(const std::string& command);

}  // namespace ballast::cli
