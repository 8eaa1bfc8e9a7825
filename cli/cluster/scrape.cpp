#include "cli/cluster/scrape.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/kube/object.h"

namespace ballast::cli {
namespace {

constexpr std::string_view kPrefix = "ballast_volume_";
constexpr std::size_t kScrapesAtOnce = 16;

// The agent's label values are object names and fixed words, which hold no quote or comma.
std::string Label(std::string_view labels, const std::string& name) {
  for (const std::string& pair : Split(labels, ',')) {
    const std::size_t start = name.size() + 2;
    if (pair.starts_with(name + "=\"") && pair.size() > start) return pair.substr(start, pair.size() - start - 1);
  }
  return "";
}

void Store(std::string_view metric, std::string_view labels, double value, ClaimRow& claim) {
  const auto whole = static_cast<std::int64_t>(value);
  const auto note = [&claim](const std::string& text) { claim.note += (claim.note.empty() ? "" : "; ") + text; };
  if (metric == "capacity_bytes") claim.capacity = Bytes{whole};
  if (metric == "used_bytes") claim.used = Bytes{whole};
  if (metric == "available_bytes") claim.available = Bytes{whole};
  if (metric == "limit_bytes") claim.limit = Bytes{whole};
  if (metric == "inodes") claim.inodes = whole;
  if (metric == "inodes_used") claim.inodes_used = whole;
  if (metric == "resize_state") claim.resize_state = Label(labels, "state");
  if (metric == "unmeasurable") note("not measurable (" + Label(labels, "reason") + ")");
  if (metric == "shared") note("figures of a shared filesystem");
  if (metric == "cannot_grow") note("nearly full and cannot grow");
  if (!metric.starts_with("time_until_") || value >= 1e9) return;
  std::optional<Duration>& left = metric == "time_until_limit_seconds" ? claim.until_limit : claim.until_full;
  left = std::min(left.value_or(Duration::max()), Duration(std::chrono::seconds(whole)));
}

}  // namespace

std::map<std::string, ClaimRow> ReadScrape(std::string_view text) {
  std::map<std::string, ClaimRow> claims;
  for (const std::string& whole_line : Split(text, '\n')) {
    const std::string_view line = whole_line;
    const std::size_t open = line.find('{');
    const std::size_t close = line.find("} ", open);
    if (!line.starts_with(kPrefix) || close == std::string_view::npos) continue;
    const char* const figure = whole_line.c_str() + close + 2;
    char* end = nullptr;
    const double value = std::strtod(figure, &end);
    if (const bool fits = end != figure && value >= 0 && value < 9e18; !fits) continue;
    const std::string_view labels = line.substr(open + 1, close - open - 1);
    Store(line.substr(kPrefix.size(), open - kPrefix.size()), labels, value,
          claims[kube::Key(Label(labels, "namespace"), Label(labels, "persistentvolumeclaim"))]);
  }
  return claims;
}

Readings ReadAgents(const kube::Client& api, const std::vector<OwnPod>& agents) {
  std::vector<Result<std::string>> scrapes(agents.size(), std::string());
  InParallel(agents.size(), kScrapesAtOnce, [&](std::size_t i) {
    const std::string pod = kube::PathOf({kube::kPods, agents[i].ns, agents[i].name});
    scrapes[i] = api.Send({.target = fmt::format("{}:{}/proxy/metrics", pod, agents[i].metrics_port)});
  });
  Readings readings;
  for (std::size_t i = 0; i < agents.size(); ++i) {
    const std::string& node = agents[i].node;
    if (!scrapes[i]) {
      readings.errors[node] = fmt::format("cannot read the agent on {}: {}", node, scrapes[i].error().message);
      continue;
    }
    for (auto& [key, claim] : ReadScrape(*scrapes[i])) {
      if (ClaimRow& best = readings.claims[key]; claim.used >= best.used) best = std::move(claim);
    }
  }
  return readings;
}

}  // namespace ballast::cli
