#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ballast {
class JsonView;
}

namespace ballast::api {

enum class Enforcement { kEnforce, kWarn };

// The `quorum` block of a class or a group.
struct QuorumSettings {
  std::optional<std::vector<std::string>> topology_keys;
  std::optional<int> max_unavailable;
  std::optional<int> max_per_domain;
  std::optional<bool> allow_fragile_drain;
  std::optional<bool> native_anti_affinity;
  std::optional<Enforcement> enforcement;

  // These settings, with the gaps filled from `base`.
  QuorumSettings Over(const QuorumSettings& base) const;
  const std::vector<std::string>& TopologyKeys() const;
  bool OnlyWarns() const { return enforcement == Enforcement::kWarn; }
  bool operator==(const QuorumSettings&) const = default;
};

QuorumSettings ParseQuorumSettings(JsonView json);
// A count from a validated field.
std::optional<int> ParseCount(JsonView json);

}  // namespace ballast::api
