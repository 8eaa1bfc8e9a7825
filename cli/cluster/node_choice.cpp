#include "cli/cluster/node_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.h"

namespace ballast::cli {
namespace {

using Operator = kube::Requirement::Operator;

std::optional<kube::Requirement> ParseRequirement(std::string_view text) {
  if (text.starts_with('!')) return kube::Requirement{std::string(Trim(text.substr(1))), Operator::kDoesNotExist};
  const std::string key(text.substr(0, text.find_first_of(" =!<>")));
  const std::string_view rest = Trim(text.substr(key.size()));
  if (rest.empty()) return kube::Requirement{key, Operator::kExists};
  constexpr std::array<std::pair<std::string_view, Operator>, 7> kSigns{{{"==", Operator::kIn},
                                                                         {"=", Operator::kIn},
                                                                         {"!=", Operator::kNotIn},
                                                                         {">", Operator::kGt},
                                                                         {"<", Operator::kLt},
                                                                         {"in", Operator::kIn},
                                                                         {"notin", Operator::kNotIn}}};
  const auto* sign = std::ranges::find_if(kSigns, [&](const auto& each) { return rest.starts_with(each.first); });
  if (sign == kSigns.end()) return std::nullopt;
  const std::string_view value = Trim(rest.substr(sign->first.size()));
  if (!sign->first.ends_with("in")) return kube::Requirement{key, sign->second, {std::string(value)}};
  if (!value.starts_with('(') || !value.ends_with(')')) return std::nullopt;
  kube::Requirement requirement{key, sign->second};
  for (const std::string& each : Split(value.substr(1, value.size() - 2), ','))
    requirement.values.emplace_back(Trim(each));
  return requirement;
}

}  // namespace

void NodeChoice::Declare(Flags& flags, const std::string& help_for_names) {
  flags.Add("node", names, help_for_names);
  flags.Add("--zone", zones, "Every node of these zones");
  flags.Add("-l,--selector", selector, "Every node with these labels");
}

Result<kube::LabelSelector> ParseSelectorText(std::string_view text) {
  kube::LabelSelector selector;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t end = text.find_first_of(",(", start);
    if (end != std::string_view::npos && text[end] == '(') end = text.find(',', text.find(')', end));
    end = std::min(end, text.size());
    const std::string_view part = Trim(text.substr(start, end - start));
    auto requirement = ParseRequirement(part);
    if (!requirement || !kube::IsLabelKey(requirement->key) ||
        !std::ranges::all_of(requirement->values, kube::IsLabelValue))
      return Error{fmt::format("\"{}\" is not a label selector, such as key=value or key in (a,b)", part)};
    selector.requirements.push_back(*std::move(requirement));
    start = end + 1;
  }
  return selector;
}

Result<std::vector<rules::NodeId>> ChooseNodes(const rules::Topology& topology, const NodeChoice& choice) {
  std::set<rules::NodeId> chosen;
  const auto take = [&](const kube::LabelSelector& selector) {
    bool found = false;
    for (rules::NodeId node = 0; node < topology.Nodes().size(); ++node) {
      if (!selector.Matches(topology.At(node).labels)) continue;
      chosen.insert(node);
      found = true;
    }
    return found;
  };
  for (const std::string& name : choice.names) {
    // As `kubectl get -o name` prints it.
    const auto node = topology.Find(name.starts_with("node/") ? name.substr(5) : name);
    if (!node) return Error{"there is no node " + name};
    chosen.insert(*node);
  }
  for (const std::string& zone : choice.zones) {
    if (!take(kube::LabelSelector::Equals({{kube::kZoneLabel, zone}})))
      return Error{fmt::format("no node has the label {}={}", kube::kZoneLabel, zone)};
  }
  if (!choice.selector.empty()) {
    const auto selector = ParseSelectorText(choice.selector);
    if (!selector) return selector.error();
    if (!take(*selector)) return Error{"no node matches " + choice.selector};
  }
  if (choice.Empty()) take({});
  return std::vector(chosen.begin(), chosen.end());
}

std::vector<std::string> NamesOf(const rules::Topology& topology, const std::vector<rules::NodeId>& nodes) {
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), [&](rules::NodeId node) { return topology.At(node).name; });
  return names;
}

}  // namespace ballast::cli
