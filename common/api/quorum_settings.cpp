#include "common/api/quorum_settings.h"

#include <algorithm>

#include "common/base/json_view.h"
#include "common/kube/objects.h"

namespace ballast::api {

MinHealthy MinHealthy::AndAlso(const MinHealthy& other) const {
  const int most = std::max({at_least, other.at_least, count.value_or(0), other.count.value_or(0)});
  return count && other.count ? MinHealthy{most} : MinHealthy{std::nullopt, most};
}

QuorumSettings QuorumSettings::Over(const QuorumSettings& base) const {
  const auto pick = [&](auto field) { return this->*field ? this->*field : base.*field; };
  return {pick(&QuorumSettings::topology_keys),
          pick(&QuorumSettings::max_unavailable),
          pick(&QuorumSettings::max_per_domain),
          pick(&QuorumSettings::allow_fragile_drain),
          pick(&QuorumSettings::native_anti_affinity),
          pick(&QuorumSettings::enforcement),
          pick(&QuorumSettings::one_domain_at_a_time),
          pick(&QuorumSettings::when_unsatisfiable),
          pick(&QuorumSettings::deletes),
          pick(&QuorumSettings::settle_time),
          pick(&QuorumSettings::signal_autoscalers),
          pick(&QuorumSettings::shard_by)};
}

const std::vector<std::string>& QuorumSettings::TopologyKeys() const {
  static const std::vector<std::string> kDefault{std::string(kube::kHostnameLabel)};
  return topology_keys ? *topology_keys : kDefault;
}

std::optional<int> ParseCount(JsonView json) {
  const auto count = json.Int();
  return count ? std::optional(static_cast<int>(std::clamp<std::int64_t>(*count, 0, 1'000'000))) : std::nullopt;
}

std::optional<MinHealthy> ParseMinHealthy(JsonView json) {
  return json ? std::optional(MinHealthy{ParseCount(json)}) : std::nullopt;
}

QuorumSettings ParseQuorumSettings(JsonView json) {
  QuorumSettings settings{.max_unavailable = ParseCount(json["maxUnavailable"]),
                          .max_per_domain = ParseCount(json["maxPerDomain"]),
                          .allow_fragile_drain = json["allowFragileDrain"].Bool(),
                          .native_anti_affinity = json["nativeAntiAffinity"].Bool()};
  if (json["topologyKeys"]) settings.topology_keys = json["topologyKeys"].Strings();
  if (json["enforcement"])
    settings.enforcement = json["enforcement"].Text() == "Warn" ? Enforcement::kWarn : Enforcement::kEnforce;
  if (json["oneDomainAtATime"]) settings.one_domain_at_a_time = json["oneDomainAtATime"].String();
  if (const JsonView when = json["whenUnsatisfiable"]) {
    settings.when_unsatisfiable =
        when.Text() == "ScheduleAnyway" ? WhenUnsatisfiable::kScheduleAnyway : WhenUnsatisfiable::kDoNotSchedule;
  }
  if (const std::string_view mode = json["deletes"].Text(); !mode.empty())
    settings.deletes = mode == "Refuse" ? Deletes::kRefuse : mode == "Allow" ? Deletes::kAllow : Deletes::kWarn;
  if (const auto time = ParseDuration(json["settleTime"].Text())) settings.settle_time = *time;
  settings.signal_autoscalers = json["signalAutoscalers"].Bool();
  if (json["shardBy"]) settings.shard_by = json["shardBy"].String();
  return settings;
}

}  // namespace ballast::api
