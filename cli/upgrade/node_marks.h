#pragma once

#include <optional>
#include <string>

#include "common/kube/client.h"
#include "common/kube/objects.h"

// An upgrade keeps its progress on the nodes, so that it can be cut off at any moment and go on from any machine.
namespace ballast::cli {

enum class NodeStep {
  kUnmarked,
  kPending,    // tainted as outdated, from here until it is done
  kDraining,   // cordoned, from here until it is done
  kRunning,    // the user's command has been started, and has not succeeded yet
  kReturning,  // it has
  kDone,       // stays until the whole upgrade is over
};

struct NodeMark {
  NodeStep step = NodeStep::kUnmarked;
  std::optional<WallTime> began;  // the upgrade

  bool InWave() const { return step >= NodeStep::kDraining && step <= NodeStep::kReturning; }
};

NodeMark MarkOn(const kube::Node& node);

// Changes the annotations, the taint and the cordon in one write. It lifts only a cordon that it set, and leaves alone
// a node that has gone or been made anew.
Status SetMark(const kube::Client& api, const std::string& node, const std::string& uid, const NodeMark& mark);

}  // namespace ballast::cli
