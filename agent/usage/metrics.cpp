#include "agent/usage/metrics.h"

#include <array>

namespace ballast::agent {
namespace {

using prometheus::MetricType;
using resize::Inodes;
using resize::Usage;
using Value = std::optional<double>;

// A metric with at most one series for each claim.
struct Series {
  std::string_view name;
  std::string_view help;
  Value (*value)(const VolumeReport&);
  MetricType type = MetricType::Gauge;
  std::string_view label;  // a third one, for some
  std::string_view (*label_value)(const VolumeReport&) = nullptr;
};

Value When(bool known, std::int64_t value = 1) { return known ? Value(value) : std::nullopt; }

template <Bytes Usage::* kField>
Value Size(const VolumeReport& report) {
  return report.reading.sample ? Value((report.reading.sample->usage.*kField).count) : std::nullopt;
}

template <std::int64_t (*kCount)(Inodes)>
Value InodeCount(const VolumeReport& report) {
  const auto& sample = report.reading.sample;
  return sample && sample->usage.inodes ? Value(kCount(*sample->usage.inodes)) : std::nullopt;
}
std::int64_t Total(Inodes inodes) { return inodes.total; }
std::int64_t Free(Inodes inodes) { return inodes.free; }
std::int64_t Used(Inodes inodes) { return inodes.total - inodes.free; }

template <std::int64_t ResizeCounts::* kField>
Value Count(const VolumeReport& report) {
  return When(report.state != resize::State::kOff, report.counts.*kField);
}

std::string_view ObstacleName(const VolumeReport& report) {
  const Obstacle obstacle = report.reading.obstacle;
  return obstacle == Obstacle::kHung ? "hung" : obstacle == Obstacle::kHostPath ? "host_path" : "error";
}

constexpr std::array<Series, 16> kSeries{{
    {"ballast_volume_capacity_bytes", "The size of the claim's filesystem.", Size<&Usage::capacity>},
    {"ballast_volume_available_bytes", "Bytes that an ordinary user may still write.", Size<&Usage::available>},
    {"ballast_volume_used_bytes", "Bytes in use.", Size<&Usage::used>},
    {"ballast_volume_inodes", "All inodes of the filesystem.", InodeCount<Total>},
    {"ballast_volume_inodes_free", "Free inodes.", InodeCount<Free>},
    {"ballast_volume_inodes_used", "Inodes in use.", InodeCount<Used>},
    {"ballast_volume_time_until_full_seconds", "Time until no bytes are left, while their use grows steadily.",
     [](const VolumeReport& report) { return report.seconds_until_full; }},
    {"ballast_volume_time_until_inodes_full_seconds", "Time until no inodes are left, while their use grows steadily.",
     [](const VolumeReport& report) { return report.seconds_until_inodes_full; }},
    {"ballast_volume_unmeasurable", "1 for a claim that has no figures, by reason.",
     [](const VolumeReport& report) { return When(report.reading.obstacle != Obstacle::kNone); }, MetricType::Gauge,
     "reason", ObstacleName},
    {"ballast_volume_shared", "1 where the figures are those of a larger filesystem that the claim is a folder of.",
     [](const VolumeReport& report) { return When(report.shared); }},
    {"ballast_volume_limit_bytes", "The size up to which the claim may grow.",
     [](const VolumeReport& report) { return report.limit ? Value(report.limit->count) : std::nullopt; }},
    {"ballast_volume_resize_state", "1 for the present state of a claim that has opted in.",
     [](const VolumeReport& report) { return When(report.state != resize::State::kOff); }, MetricType::Gauge, "state",
     [](const VolumeReport& report) { return resize::NameOf(report.state); }},
    {"ballast_volume_cannot_grow", "1 for a claim that is marked as nearly full and unable to grow.",
     [](const VolumeReport& report) { return When(report.marked); }},
    {"pvcautoresizer_success_resize_total", "Larger requests that this agent has written.",
     Count<&ResizeCounts::resized>, MetricType::Counter},
    {"pvcautoresizer_failed_resize_total", "Requests that failed, and annotations that stopped the claim from growing.",
     Count<&ResizeCounts::failed>, MetricType::Counter},
    {"pvcautoresizer_limit_reached_total", "Rises every 10 s while the claim needs room and is at its limit.",
     Count<&ResizeCounts::limit_reached>, MetricType::Counter},
}};

prometheus::ClientMetric& AddSample(prometheus::MetricFamily& family, double value) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  (family.type == MetricType::Counter ? metric.counter.value : metric.gauge.value) = value;
  return metric;
}

}  // namespace

std::vector<prometheus::MetricFamily> MetricsOf(const Report& report) {
  std::vector<prometheus::MetricFamily> families;
  for (const Series& series : kSeries) {
    prometheus::MetricFamily family{std::string(series.name), std::string(series.help), series.type};
    for (const VolumeReport& entry : report.entries) {
      const Value value = series.value(entry);
      if (!value) continue;
      auto& labels = AddSample(family, *value).label;
      labels = {{"namespace", entry.volume->ns}, {"persistentvolumeclaim", entry.volume->name}};
      if (!series.label.empty()) labels.push_back({std::string(series.label), std::string(series.label_value(entry))});
    }
    if (!family.metric.empty()) families.push_back(std::move(family));
  }

  const auto add = [&families](const char* name, const char* help, MetricType type, auto value) {
    AddSample(families.emplace_back(prometheus::MetricFamily{name, help, type}), static_cast<double>(value));
  };
  add("ballast_agent_claim_watches", "Open watches on claims.", MetricType::Gauge, report.claim_watches);
  add("pvcautoresizer_loop_seconds_total", "Time spent measuring and deciding.", MetricType::Counter,
      report.totals.loop_seconds);
  add("pvcautoresizer_kubernetes_client_fail_total", "Patches of claims that failed.", MetricType::Counter,
      report.totals.failed_writes);
  add("pvcautoresizer_metrics_client_fail_total", "Rounds in which a mounted volume gave no figures.",
      MetricType::Counter, report.totals.failed_samples);
  return families;
}

}  // namespace ballast::agent
