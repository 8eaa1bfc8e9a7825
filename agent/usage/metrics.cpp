#include "agent/usage/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <charconv>
#include <cmath>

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

constexpr std::array<Series, 17> kSeries{{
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
    {"ballast_volume_time_until_limit_seconds", "Time until the claim is full at its limit, by the last days' peaks.",
     [](const VolumeReport& report) { return report.seconds_until_limit; }},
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

struct AgentSeries {
  std::string_view name;
  std::string_view help;
  double (*value)(const Report&);
  MetricType type = MetricType::Counter;
};

constexpr std::array<AgentSeries, 4> kAgentSeries{{
    {"ballast_agent_claim_watches", "Open watches on claims.",
     [](const Report& report) { return static_cast<double>(report.claim_watches); }, MetricType::Gauge},
    {"pvcautoresizer_loop_seconds_total", "Time spent measuring and deciding.",
     [](const Report& report) { return report.totals.loop_seconds; }},
    {"pvcautoresizer_kubernetes_client_fail_total", "Patches of claims that failed.",
     [](const Report& report) { return static_cast<double>(report.totals.failed_writes); }},
    {"pvcautoresizer_metrics_client_fail_total", "Rounds in which a mounted volume gave no figures.",
     [](const Report& report) { return static_cast<double>(report.totals.failed_samples); }},
}};

void AppendValue(std::string& text, double value) {
  std::array<char, 32> digits;
  const bool whole = std::abs(value) < 1e18 && value == static_cast<double>(static_cast<std::int64_t>(value));
  const auto written = whole ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(value))
                             : std::to_chars(digits.begin(), digits.end(), value);
  text.append(digits.data(), written.ptr);
}

}  // namespace

void Exposition::LayOut() {
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&families](const auto& series) -> prometheus::ClientMetric& {
    if (families.empty() || families.back().name != series.name) {
      families.push_back({std::string(series.name), std::string(series.help), series.type});
    }
    return families.back().metric.emplace_back();
  };
  for (const Slot& slot : slots_) {
    if (slot.volume == nullptr) {
      add(kAgentSeries[slot.series]);
      continue;
    }
    const Series& series = kSeries[slot.series];
    auto& labels = add(series).label;
    labels = {{"namespace", slot.volume->ns}, {"persistentvolumeclaim", slot.volume->name}};
    if (!series.label.empty()) labels.push_back({std::string(series.label), std::string(slot.label_value)});
  }

  layout_.clear();
  value_places_.clear();
  for (const std::string& line : Split(prometheus::TextSerializer().Serialize(families), '\n')) {
    const bool comment = line.starts_with('#');
    layout_.append(line, 0, comment ? line.size() : line.rfind(' ') + 1);
    if (!comment) value_places_.push_back(layout_.size());
    layout_ += '\n';
  }
}

void Exposition::Append(const Report& report, std::string& text) {
  std::vector<Slot> slots;
  std::vector<double> values;
  slots.reserve(slots_.size());
  values.reserve(slots_.size());
  for (std::size_t index = 0; index < kSeries.size(); ++index) {
    const Series& series = kSeries[index];
    for (const VolumeReport& entry : report.entries) {
      const Value value = series.value(entry);
      if (!value) continue;
      slots.push_back({index, entry.volume, series.label.empty() ? std::string_view() : series.label_value(entry)});
      values.push_back(*value);
    }
  }
  for (std::size_t index = 0; index < kAgentSeries.size(); ++index) {
    slots.push_back({index, nullptr});
    values.push_back(kAgentSeries[index].value(report));
  }
  if (slots != slots_) {
    volumes_ = report.volumes;
    slots_ = std::move(slots);
    LayOut();
  }

  constexpr std::size_t kUsualDigits = 12;
  text.reserve(text.size() + layout_.size() + values.size() * kUsualDigits);
  std::size_t copied = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text.append(layout_, copied, value_places_[i] - copied);
    copied = value_places_[i];
    AppendValue(text, values[i]);
  }
  text.append(layout_, copied);
}

}  // namespace ballast::agent
