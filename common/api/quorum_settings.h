#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"

namespace ballast {
class JsonView;
}

// The settings that a SchedulingClass and a ReplicaGroup have in common.
namespace ballast::api {

// A number of voters, or a majority of them.
struct MinHealthy {
  std::optional<int> count;  // none for a majority
  int at_least = 0;

  int Of(int voters) const { return std::max(at_least, count.value_or(voters / 2 + 1)); }
  // For any number of voters, the larger of the two.
  MinHealthy AndAlso(const MinHealthy& other) const;
  bool operator==(const MinHealthy&) const = default;
};

enum class Enforcement { kEnforce, kWarn };
enum class Deletes { kAllow, kWarn, kRefuse };
enum class WhenUnsatisfiable { kDoNotSchedule, kScheduleAnyway };

// The `quorum` block of a class or a group.
struct QuorumSettings {
  std::optional<std::vector<std::string>> topology_keys;
  std::optional<int> max_unavailable;
  std::optional<int> max_per_domain;
  std::optional<bool> allow_fragile_drain;
  std::optional<bool> native_anti_affinity;
  std::optional<Enforcement> enforcement;
  std::optional<std::string> one_domain_at_a_time;  // a topology key; empty turns it off
  std::optional<WhenUnsatisfiable> when_unsatisfiable;
  std::optional<Deletes> deletes;
  std::optional<Duration> settle_time;
  std::optional<bool> signal_autoscalers;
  std::optional<std::string> shard_by;  // a pod label; empty turns it off

  // These settings, with the gaps filled from `base`.
  QuorumSettings Over(const QuorumSettings& base) const;
  const std::vector<std::string>& TopologyKeys() const;
  bool OnlyWarns() const { return enforcement == Enforcement::kWarn; }
  // For deletes of pods and claims, restarts, rollouts and scale-downs. A group that only warns refuses none of them.
  Deletes OnDelete() const {
    return std::min(deletes.value_or(Deletes::kRefuse), OnlyWarns() ? Deletes::kWarn : Deletes::kRefuse);
  }
  bool operator==(const QuorumSettings&) const = default;
};

QuorumSettings ParseQuorumSettings(JsonView json);
// Nothing when the field is absent.
std::optional<MinHealthy> ParseMinHealthy(JsonView json);
// A count from a validated field.
std::optional<int> ParseCount(JsonView json);

}  // namespace ballast::api
