#pragma once

#include <span>
#include <vector>

#include "cli/checks/drain_limits.h"

// Divides nodes into few waves, each of which can be drained at once. That is graph colouring at heart, so only a small
// cluster is searched in full. The same input always gives the same plan.
namespace ballast::rules {

struct WavePlan {
  // A limit that by itself calls for this many waves.
  struct Demand {
    const DrainLimit* limit = nullptr;
    int taken = 0;  // from it, by all the waves together
    int waves = 0;
  };

  // Each is safe from today's state, provided that the pods of the one before are back where they were.
  std::vector<std::vector<NodeId>> waves;
  std::vector<Blocker> blocked;  // by node; a node may have several
  int lower_bound = 0;           // no plan for the same nodes has fewer waves
  std::vector<Demand> demands;   // the largest, if that is more than one wave, and then the control plane's
};

struct WaveOptions {
  int max_nodes = 0;  // in one wave; 0 for no limit
  // Whether a node stays out of the first wave for the sake of its primary, even if that takes one more wave.
  bool spare_primaries = false;
};

// The control plane's nodes come first, each alone. Then a primary's node is late, until a standby is on a node that
// is not among `nodes`, so that the role moves only once. The result points into `limits`.
WavePlan PlanWaves(const Topology& topology, const DrainLimits& limits, std::span<const NodeId> nodes,
                   const WaveOptions& options);

}  // namespace ballast::rules
