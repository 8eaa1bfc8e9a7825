#include "common/groups/slips.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "common/api/names.h"
#include "common/api/scheduling_class.h"

namespace ballast::rules {
namespace {

constexpr std::size_t kLongestName = 253;

// Without case and punctuation.
std::string Bare(std::string_view text) {
  std::string bare;
  for (const unsigned char c : text.substr(0, kLongestName)) {
    if (std::isalnum(c) != 0) bare += static_cast<char>(std::tolower(c));
  }
  return bare;
}

std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

bool Resembles(std::string_view key, std::string_view meant) {
  if (key.size() > meant.size() + 4) return false;
  const std::string bare = Bare(key);
  return (bare.starts_with("bal") && EditDistance(bare, Bare(meant)) <= 2) ||
         (meant == api::kClassKey && (bare == "schedulingclass" || bare == "ballastdevclass"));
}

// `where` is "the label" and the like. Keys that belong there are only ever reported for their spelling.
void FindKeys(const kube::Labels& entries, std::string_view where, std::string_view meant, std::string_view belongs,
              std::vector<std::string>& slips) {
  for (const auto [key, value] : entries) {
    if (!Resembles(key, meant) && !(meant == api::kClassKey && key == api::kCozystackClassKey)) continue;
    slips.push_back(fmt::format("{} {}={} has no effect. Did you mean {} {}={}?", where, key, value.substr(0, 63),
                                belongs, meant, meant == api::kEnabledLabel ? "true" : value.substr(0, 63)));
  }
}

}  // namespace

std::vector<std::string> SlipsOn(const kube::StatefulSet& set) {
  std::vector<std::string> slips;
  if (!api::ClassNamedBy(set.annotations).empty() || !api::ClassNamedBy(set.pod_annotations).empty()) return slips;
  FindKeys(set.annotations, "the annotation", api::kClassKey, "the annotation", slips);
  FindKeys(set.labels, "the label", api::kClassKey, "the annotation", slips);
  FindKeys(set.pod_annotations, "the pod template's annotation", api::kClassKey, "the annotation", slips);
  FindKeys(set.pod_labels, "the pod template's label", api::kClassKey, "the annotation", slips);
  return slips;
}

std::vector<std::string> SlipsOnNamespace(const kube::Object& ns) {
  std::vector<std::string> slips;
  const auto find = [&](std::string_view meant) {
    FindKeys(ns.annotations, "the namespace's annotation", meant, "the label", slips);
    FindKeys(ns.labels, "the namespace's label", meant, "the label", slips);
  };
  if (api::ClassNamedBy(ns.labels).empty()) find(api::kClassKey);
  const std::string_view enabled = ns.labels.Get(api::kEnabledLabel);
  const std::string bare = Bare(enabled);
  if (enabled != "true" && bare != "false" && bare != "no" && bare != "off" && bare != "0") find(api::kEnabledLabel);
  return slips;
}

Problem SuggestClass(std::string_view name, const std::vector<std::string>& classes) {
  if (classes.empty() || std::ranges::count(classes, name) > 0) return std::nullopt;
  const std::string bare = Bare(name);
  const auto distance = [&](const std::string& each) { return EditDistance(bare, Bare(each)); };
  const std::string& nearest = *std::ranges::min_element(classes, {}, distance);
  if (distance(nearest) > std::max<std::size_t>(2, bare.size() / 4)) return std::nullopt;
  return fmt::format("did you mean {}?", nearest);
}

}  // namespace ballast::rules
